"""Applications that stay together, and workloads that stay apart, judged by the members' pods."""

import yaml

from e2e.lows import Lows
from e2e.test_moves import in_transit, slow_down, taint
from e2e.testbed import Node, deployment, wait_for
from e2e.user import User, cores, selector
from tests.shared import shared

LABEL = "app.kubernetes.io/part-of"
TOGETHER = {"workloadAffinity": {"affinity": {"groupByLabelKey": LABEL}}}


def labelled(item):
    item["metadata"]["labels"] = item["metadata"].get("labels", {}) | {LABEL: "shop"}
    return item


def test_online_boutique_starts_in_one_cluster_and_drains_as_one(bed, start):
    text = shared("data/manifests/online-boutique/kubernetes-manifests.yaml").read_text()
    objects = [labelled(item) for item in yaml.safe_load_all(text) if item]
    wanted = {item["metadata"]["name"]: 1 for item in objects if item["kind"] == "Deployment"}
    # member1 has the most capacity, on nodes too small for the load generator.
    fleet = {"member1": [Node("250m", 4)] * 30, "member2": [Node(2, 4)], "member3": [Node(2, 4)]}
    start(fleet, source="api")
    user = User(bed, bed.namespace())
    user.policy(
        "all",
        selector(),
        *(selector(None, kind, "v1") for kind in ("Service", "ServiceAccount")),
        placement=TOGETHER,
    )
    user.apply(*objects)
    (home,) = wait_for(lambda: user.ready(None), until=lambda ready: sum(ready.values()) == len(wanted))
    (other,) = {"member2", "member3"} - {home}
    slow_down(bed)
    with Lows(bed, user.namespace) as lows:
        taint(bed, home, "NoExecute")
        wait_for(lambda: (user.ready(None), in_transit(user)), equals=({other: len(wanted)}, []))
    assert lows.fewest == wanted


def test_a_group_fails_over_as_one(bed, user, start):
    start(cores(8, 2, 0), source="api")
    user.policy("all", selector(), placement=TOGETHER, failoverAfterSeconds=1)
    user.apply(*(labelled(deployment(name, 1, 1)) for name in ("api", "cart", "db")))
    user.wait_ready({"member1": 3}, None)
    bed.set_fleet(cores(8, 2, 3))
    bed.take_down("member1")
    wait_for(lambda: sum(pod.ready for pod in bed.members["member3"].pods(user.namespace)), equals=3)
    assert not bed.members["member2"].pods(user.namespace)


def test_workloads_that_repel_get_a_cluster_each(bed, user, start):
    start(cores(32, 2, 2), source="api")
    user.policy(
        "all", selector(), placement={"workloadAffinity": {"antiAffinity": {"groupByLabelKey": LABEL}}}
    )
    user.apply(*(labelled(deployment(name, 2, 1)) for name in ("one", "two", "three")))
    user.wait_ready(dict.fromkeys(bed.members, 2), None)
    assert all(len(user.ready(name)) == 1 for name in ("one", "two", "three"))
