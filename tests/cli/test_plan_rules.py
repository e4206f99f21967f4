"""Pod rules between waiting workloads, through the whole planner."""

import json

import pytest

from tests.cli.test_plan import plan, splits
from tests.cluster.test_filters import NODES, apart, near, pod, quota
from tests.combinations import HOST

pytestmark = pytest.mark.usefixtures("untrained")


def deployment(template, replicas):
    spec = {"replicas": replicas, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": template["metadata"], "spec": spec}


def planned(folder, workloads, objects=()):
    dump = folder / "dump.json"
    dump.write_text(json.dumps({"kind": "List", "items": [*NODES, *objects]}))
    fleet = [f"--cluster={name}={dump}" for name in ("east", "west")]
    return plan("-o", "json", text=json.dumps({"kind": "List", "items": workloads}), fleet=fleet)


@pytest.mark.parametrize(
    ("db", "web", "objects", "cause"),
    [
        (pod("db", port=80), pod("web", port=80), [], "host port 80/TCP"),
        (pod("db"), pod("web"), [quota({"pods": 3})], "ResourceQuota team"),
    ],
)
def test_two_workloads_share_six_places(tmp_path, db, web, objects, cause):
    result = planned(tmp_path, [deployment(db, 3), deployment(web, 3)], objects)
    assert result.exit_code == 0
    assert sum(split.get("east", 0) for split in splits(result).values()) == 3
    crowded = planned(tmp_path, [deployment(db, 3), deployment(web, 4)], objects)
    assert crowded.exit_code == 1
    assert cause in crowded.stderr


def test_a_workload_follows_one_that_waits_with_it(tmp_path):
    app, db = pod("app", affinity=near("db", HOST)), pod("db", affinity=apart("db", HOST))
    result = planned(tmp_path, [deployment(app, 2), deployment(db, 1)])
    assert result.exit_code == 0, result.stderr
    first, second = splits(result).values()
    assert (list(first.values()), list(second.values())) == ([1], [2])
    assert first.keys() == second.keys()
