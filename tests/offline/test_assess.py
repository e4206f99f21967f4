"""`assess` against what the operator's planner then delivers in a fleet that it does not model."""

from collections import Counter
from dataclasses import replace

import pytest

from smartprop.api.errors import InputError
from smartprop.cluster.load import imbalance
from smartprop.cluster.members import Member, Node, PodGroup
from smartprop.offline.assess.assessment import assess
from smartprop.offline.assess.members import with_pods
from smartprop.workloads.pod.quotas import Bill, Quota
from smartprop.workloads.workload import Ref
from tests.offline.fleets import SEEDS, adopt, by_weights, opt_in, random_fleet
from tests.world import World

pytestmark = pytest.mark.usefixtures("untrained")
EVEN = {"small": 1, "large": 1}


def assessed(world):
    return assess(world._snapshot(), None, 120)


def running(world):
    return sum(len(world.running(name)) for name in world.apps)


@pytest.fixture
def world():
    return World(small=[2, 2], large=[8, 8])


@pytest.mark.parametrize("seed", SEEDS)
def test_the_operator_delivers_at_least_what_was_promised(seed):
    world = random_fleet(seed, load=0.8)
    result = assessed(world)
    assert not result.left_out and result.now.running == running(world)
    assert result.adopted.running <= running(adopt(world))
    assert result.rebalanced.running <= running(opt_in(world, stable_seconds=40).run(160, 8))
    assert result.rebalanced.running > result.now.running or seed > 1


def test_room_is_made_by_the_moves_that_are_listed():
    world = World(core=[8], edge=[2, 2])
    by_weights(world, "web", 4, 1, {"core": 100, "edge": 1})
    by_weights(world, "db", 1, 6, {"core": 100, "edge": 1})
    result = assessed(world)
    assert [each.pending for each in (result.now, result.adopted, result.rebalanced)] == [1, 1, 0]
    assert result.adopted.pods_moved == 0

    before = world.running("web")
    opt_in(adopt(world), stable_seconds=0).run(120, 3)
    assert {each.name: each.after for each in result.rebalanced.changes} == {
        name: world.ready(name) for name in world.apps
    }
    assert result.rebalanced.pods_moved == len(before - world.running("web"))
    assert result.rebalanced.imbalance_points == round(imbalance(world.plan.cycle.layout.nodes), 1)


def test_a_workload_keeps_to_the_clusters_of_its_policy(world):
    by_weights(world, "free", 2, 3, EVEN)
    by_weights(world, "bound", 1, 3, {"small": 1})
    result = assessed(world)
    assert [(each.name, each.started) for each in result.adopted.changes] == [("free", 1)]
    assert result.rebalanced.pending == 1


def test_replicas_that_karmada_never_sent_count_as_pending(world):
    by_weights(world, "web", 4, 3, EVEN)
    app = world.apps["web"]
    app.split, app.reports = {}, {}
    for member in world.members.values():
        member.pods.clear()
    world._history[0] = {name: member.observe(world.now) for name, member in world.members.items()}
    result = assessed(world)
    assert (result.undispatched, result.now.pending, result.adopted.pending) == (4, 4, 0)


def test_a_drain_that_adoption_would_begin_counts_as_moves(world):
    by_weights(world, "web", 8, 1, EVEN)
    world.taints["small"] = [{"key": "maintenance", "effect": "NoExecute"}]
    (change,) = assessed(world).adopted.changes
    assert (change.after, change.moved, change.started) == ({"large": 8}, 4, 0)


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (lambda world: setattr(world.members["large"], "crashing", True), "with a node that are not ready"),
        (lambda world: world.members["large"].rejects.add("web"), "seem to fit large"),
        (lambda world: setattr(world.members["large"], "quota", 0), "large does not have the pods"),
        (lambda world: world.members["large"].refuses.add("web"), "large refuses it"),
        (lambda world: world.blind.add("small"), "small, whose nodes are not known"),
    ],
)
def test_nothing_is_promised_where_a_node_may_not_be_all_that_is_missing(world, mishap, cause):
    mishap(world)
    by_weights(world, "web", 2, 3, EVEN)
    result = assessed(world)
    assert (result.workloads, result.rebalanced.running) == (0, 0)
    assert cause in result.left_out[0].cause


def test_a_workload_that_is_left_out_still_competes_for_nodes():
    world = World(small=[2], large=[9])
    world.members["large"].crashing = True
    by_weights(world, "broken", 2, 3, EVEN, priority=9)
    world.members["large"].crashing = False
    by_weights(world, "web", 2, 3, EVEN)
    result = assessed(world)
    assert [each.name for each in result.left_out] == ["broken"]
    assert (result.now.pending, result.adopted.pending) == (1, 1)


def test_a_policy_that_cannot_be_converted_keeps_its_workloads(world):
    by_weights(world, "web", 1, 3, EVEN, placement={"clusterAffinity": {"clusterNames": list(EVEN)}})
    assert "PropagationPolicy web cannot keep its meaning" in assessed(world).left_out[0].cause


def test_a_fleet_that_cannot_be_read_is_an_error(world):
    by_weights(world, "web", 2, 1, EVEN)
    world.blind |= set(EVEN)
    with pytest.raises(InputError, match="large: Prometheus cannot be reached"):
        assessed(world)


def test_rehearsed_pods_count_for_nodes_rules_and_quotas():
    ref, size = Ref("shop", "Deployment", "web"), {"cpu": 1000, "pods": 1}
    bill = Bill({"requests.cpu": 1000}, frozenset(), frozenset())
    group = PodGroup(size, Counter(x=3), traits="web", bill=bill, deletion_costs=(("x", -1), ("x", 5)))
    member = Member(
        nodes=[Node("x", requested={"cpu": 3500, "pods": 4}), Node("y")],
        pods={ref: [group]},
        occupants={"web": ["x"] * 3},
        quotas={"shop": [Quota("shop", "all", {"requests.cpu": 9000}, {"requests.cpu": 3500})]},
    )
    after = with_pods(member, ref, group, Counter(x=2, y=1), pending=2)
    assert [node.requested["cpu"] for node in after.nodes] == [2500, 1000]
    assert after.occupants == {"web": ["x", "x", "y"]}
    assert after.quotas["shop"][0].used == {"requests.cpu": 5500}
    assert after.pods[ref] == [replace(group, bound=Counter(x=2, y=1), unschedulable=2)]
    assert after.pods[ref][0].deletion_costs == (("x", 5),)
