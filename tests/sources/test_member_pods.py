import pytest

from smartprop.workloads.workload import Ref
from tests.controller.fake_member import node, pod
from tests.fitting import member

ONE = node("one") | {"kind": "Node"}
REFUSED = [{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]
FAILED = [{"type": "PodScheduled", "status": "False"}]


def held(cpu):
    return {"resources": {"requests": {"cpu": cpu, "memory": "1Gi"}}, "allocatedResources": {"cpu": cpu}}


@pytest.mark.parametrize(
    ("status", "cores"),
    [({}, 3), (held("5"), 5), (held("2"), 3), (held("2") | {"conditions": REFUSED}, 2)],
)
def test_a_pod_level_resize_counts_the_larger_size_unless_it_was_refused(status, cores):
    resized = pod("web", **status) | {"kind": "Pod"}
    resized["spec"]["resources"] = {"requests": {"cpu": "3"}}
    assert member([ONE, resized]).nodes[0].requested == {"cpu": 1000 * cores, "pods": 1}


@pytest.mark.parametrize(
    ("status", "metadata", "cores", "bound", "unschedulable"),
    [
        ({"conditions": FAILED}, {}, 2, 0, 1),
        ({}, {}, 2, 1, 0),
        ({"nominatedNodeName": ""}, {}, 0, 0, 0),
        ({}, {"deletionTimestamp": "2026-01-01T00:00:00Z"}, 0, 0, 0),
    ],
)
def test_a_nominated_pod_holds_its_node(status, metadata, cores, bound, unschedulable):
    waiting = pod("db-0", 2, **{"phase": "Pending", "nominatedNodeName": "one"} | status) | {"kind": "Pod"}
    waiting["spec"]["nodeName"] = ""
    waiting["metadata"] |= metadata | {"ownerReferences": [{"kind": "StatefulSet", "name": "db"}]}
    seen = member([ONE, waiting])
    (group,) = seen.pods[Ref("shop", "StatefulSet", "db")]
    assert seen.nodes[0].requested.get("cpu", 0) == 1000 * cores
    assert (group.bound.total(), group.unschedulable) == (bound, unschedulable)
