"""smartprop plan --rebalance, when a workload does not fit."""

import json

import pytest

from tests.cli.running import smartprop, web

pytestmark = pytest.mark.usefixtures("untrained")


def node(name, cpu):
    status = {"allocatable": {"cpu": cpu, "memory": "64Gi", "pods": 110}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status}


def pod(number, node="core-1", **annotations):
    metadata = {"name": f"web-{number}", "namespace": "default", "labels": {"pod-template-hash": "h"}}
    metadata["annotations"] = annotations
    metadata["ownerReferences"] = [{"kind": "ReplicaSet", "name": "web-h"}]
    spec = web(cpu="1")["spec"]["template"]["spec"] | {"nodeName": node}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": spec,
        "status": {"phase": "Running"},
    }


def listed(*items):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items})


@pytest.fixture
def plan(tmp_path):
    (tmp_path / "core").write_text(listed(node("core-1", 8), *map(pod, range(4))))
    (tmp_path / "edge").write_text(listed(node("edge-1", 2), node("edge-2", 2)))
    fleet = [f"--cluster={name}={tmp_path / name}" for name in ("core", "edge")]
    workloads = web(4, "1"), web(1, "6") | {"metadata": {"name": "db"}}
    return lambda *flags, more=(): smartprop(
        "plan", "--rebalance", *flags, text=listed(*workloads, *more), fleet=fleet
    )


def test_it_shows_the_moves_and_the_room_that_they_make(plan):
    *_, move, summary = plan().stdout.splitlines()
    assert move.split() == ["default/Deployment/web", "core=4", "core=2", "edge=2", "2"]
    assert summary == "Moving 2 running pods makes room for 1 of default/Deployment/db in core."
    assert json.loads(plan("-o", "json").stdout)["room"]["name"] == "db"


def test_it_says_when_no_policy_opted_in(plan):
    policy = {
        "apiVersion": "smartprop.io/v1alpha1",
        "kind": "SmartPropagationPolicy",
        "metadata": {"name": "all"},
        "spec": {"resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment"}]},
    }
    assert "sets spec.rebalance.enabled" in plan(more=[policy]).stdout


@pytest.mark.parametrize(("cost", "moved"), [("0", 4), ("-1", 1)])
def test_a_low_deletion_cost_makes_one_pod_certain_to_go(plan, tmp_path, cost, moved):
    cheap = pod(0, **{"controller.kubernetes.io/pod-deletion-cost": cost})
    small = [*(node(f"small-{number}", 1), pod(number, f"small-{number}")) for number in (1, 2, 3)]
    (tmp_path / "core").write_text(listed(node("core-1", 6), cheap, *small))
    assert f"Moving {moved} running pods makes room" in plan().stdout
