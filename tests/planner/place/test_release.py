import numpy as np
import pytest

from smartprop.cluster.nodes import BASE_RESOURCES, Nodes, ReplicaRequirements
from smartprop.cluster.prices import ANNOTATION
from smartprop.cluster.usage.hourly import Profile, Usage
from smartprop.planner.observe.assumed import Arrival
from smartprop.planner.place.release import safe_to_release, turns_to_release
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.request import PlacementRequest
from tests.planner.disruption.test_defragmentation import only
from tests.scheduling.builders import fleet, pod
from tests.world import JobWorld


class NoResidents:
    beyond_requests = np.zeros((2, 4, 24), np.float32)


@pytest.mark.parametrize(("disk", "all_at_once"), [(10, True), (60, False)])
def test_a_burst_goes_in_turns_only_if_another_order_would_crowd_a_node(disk, all_at_once):
    allocatable = np.array([[8000.0] * 2, [2.0**35] * 2, [110] * 2])
    usage = Usage.of(np.full((2, 1), 100.0), NoResidents(), 2)
    start = nodes = Nodes(
        ("a",), BASE_RESOURCES, np.zeros(2, int), allocatable, 0 * allocatable, np.zeros((2, 1)), usage=usage
    )
    planned = []
    for uses in ([0, 0, disk, 0], [0, 0, disk, 0], [0, 0, 0, disk], [0, 0, 0, disk]):
        replica = ReplicaRequirements(
            np.array([[1000.0], [2**30], [1]]), profile=Profile(np.outer(uses, np.ones(24, np.float32)))
        )
        planned.append(Arrival(replica, np.array([1]), bind(nodes, replica, np.array([1]))))
        nodes = nodes.with_pods(replica, planned[-1].per_node)
    assert (safe_to_release([], planned, start) == [0, 1, 2, 3]) == all_at_once


@pytest.mark.parametrize(("spare_nodes", "going"), [(0, [0]), (3, [1, 2])])
def test_a_workload_that_could_be_crowded_out_goes_first_unless_it_has_ample_room_elsewhere(
    spare_nodes, going
):
    start = nodes = fleet({"a": [(4000, 4000), (2000, 2000)], "b": [(4000, 4000)] * spare_nodes})
    planned, requests = [], [PlacementRequest(pod(size, size), 1) for size in (4000, 1000, 1000)]
    for request in requests:
        planned.append(
            Arrival(request.replica, np.array([1, 0]), bind(nodes, request.replica, np.array([1, 0])))
        )
        nodes = nodes.with_pods(request.replica, planned[-1].per_node)
    assert sorted(turns_to_release([], planned, requests, start)) == going


def planned_on(nodes, *wishes):
    planned = []
    for size, counts in wishes:
        replica, counts = pod(size, size), np.array(counts)
        planned.append(Arrival(replica, counts, bind(nodes, replica, counts)))
        nodes = nodes.with_pods(replica, planned[-1].per_node)
    return planned


@pytest.mark.parametrize(
    ("wishes", "going"),
    [
        ([(4000, [1, 0, 0]), (1000, [1, 0, 0]), (4000, [0, 1, 0]), (1000, [0, 0, 1])], [0, 2, 3]),
        ([(4000, [1, 0, 0]), (2000, [1, 1, 0]), (1000, [0, 0, 1])], [0, 2]),
    ],
)
def test_a_contest_for_one_cluster_holds_up_no_other(wishes, going):
    nodes = fleet({name: [(4000, 4000), (2000, 2000)] for name in "abc"})
    assert safe_to_release([], planned_on(nodes, *wishes), nodes) == going


def test_nobody_overtakes_a_workload_that_waits_for_another_cluster():
    nodes = fleet({"a": [(4000, 4000), (3000, 3000)], "b": [(3000, 3000), (1000, 1000)]})
    planned = planned_on(nodes, (4000, [1, 0]), (3000, [1, 1]), (1000, [0, 1]))
    assert safe_to_release([], planned, nodes) == [0]


def priced_fleet():
    world = JobWorld(e=[], a=[4, 2], b=[4, 4], c=[4, 4], d=[4, 4])
    world.annotations = {name: {ANNOTATION: f"cpu={1 + rank},memory=0"} for rank, name in enumerate("eabcd")}
    return world


@pytest.mark.parametrize(
    ("held", "other"),
    [
        ({"replicas": 10}, {"cpu": 4, "objective": "Cost", "priority": 10}),
        ({"replicas": 3, "cpu": 4}, {"placement": only("a")}),
    ],
)
def test_nobody_waits_for_a_workload_that_headroom_holds_back(held, other):
    world = priced_fleet()
    world.deploy("held", placement=only("a") | {"headroomPercent": 10}, **held)
    world.run(5).deploy("other", 1, **other)
    world.submit("job")
    world.run(30)
    assert (sum(world.ready("other").values()), len(world.jobs["job"].runs)) == (1, 1)


def test_a_newcomer_waits_for_a_failover_that_it_could_crowd_out():
    world = priced_fleet()
    world.add_node("e", 4)
    world.deploy("big", 1, cpu=4, objective="Cost", priority=10, failoverAfterSeconds=5)
    world.run(5).set_up("e", False)
    world.run(4).deploy("small", 1, placement=only("a"))
    assert (world.run(1).weights("big"), world.condition("small").reason) == ({"a": 1}, "WaitingForTurn")
