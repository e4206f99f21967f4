"""Workloads that opted in move so that one that waits can run."""

import pytest

from tests.world import World
from tests.world.member import Template

OPTED_IN = {"enabled": True}


def only(*clusters):
    return {"clusterAffinity": {"clusterNames": list(clusters)}}


def crowded(rebalance=OPTED_IN, replicas=4, **spec):
    """Small pods share the only node that a 6-core pod fits on."""
    world = World(a=[8], b=[2, 2, 2, 2])
    world.deploy("small", replicas, template=Template(1, 5), placement=only("a"))
    world.run(10).policy("small", rebalance=rebalance, **spec)
    return world


def until(world, done, seconds=100):
    assert any(done(world.run(1)) for _ in range(seconds))


def test_the_fewest_pods_move_with_no_dip_and_without_waiting():
    world = crowded()
    world.deploy("big", 1, cpu=6)
    assert min(len(world.run(1).running("small")) for _ in range(45)) == 4
    assert (world.ready("big"), world.ready("small")) == ({"a": 1}, {"a": 2, "b": 2})
    assert world.condition("big", "Moving").reason == "Settled"
    world.writes.clear()
    assert world.run(200, every=20).writes == []


@pytest.mark.parametrize(
    "spec",
    [
        {"rebalance": {}},
        {"mode": "Recommend"},
        {"moves": {"maxSurge": 0, "maxUnavailable": 0}},
        {"placement": only("a")},
        {"placement": {"headroomPercent": 90}},
    ],
)
def test_nothing_moves_against_its_policy(spec):
    world = crowded(**spec)
    world.deploy("big", 1, cpu=6)
    assert world.run(40, every=4).ready("small") == {"a": 4}
    assert world.condition("big").reason == "DoesNotFit"


def test_a_minimum_per_cluster_is_kept():
    world = World(a=[8], b=[2] * 4)
    world.deploy("small", 6, rebalance=OPTED_IN, placement={"minReplicasPerCluster": 3})
    world.run(5).deploy("big", 1, cpu=6)
    assert world.run(40, every=4).ready("small") == {"a": 3, "b": 3}


def test_the_room_is_kept_from_a_newcomer_and_neither_side_is_named():
    world = crowded(replicas=6)
    world.deploy("big", 1, cpu=6)
    until(world, lambda world: world.ready("small").get("b"))
    assert "make room in a" in world.condition("big", "Moving").message
    assert "make room for another workload" in world.condition("small", "Moving").message
    assert "small" not in str(world.plan.statuses["shop", "big"]).replace("too small", "")
    assert "big" not in str(world.plan.statuses["shop", "small"])
    world.deploy("late", 2)
    world.state = None
    assert world.run(60).ready("big") == {"a": 1}
    assert world.ready("late") == {"b": 2}


def test_kept_room_delays_no_workload_that_has_no_other_cluster():
    world = crowded(replicas=6)
    world.deploy("big", 1, cpu=6)
    until(world, lambda world: world.ready("small").get("b"))
    world.deploy("pinned", 2, placement=only("a"))
    assert world.run(5).ready("pinned") == {"a": 2}


def test_replicas_are_redirected_to_room_made_in_another_cluster():
    world = World(a=[8], b=[2, 2], c=[6])
    world.deploy("fixed", 1, cpu=8)
    world.deploy("small", 2, placement=only("c"))
    world.run(5).policy("small", rebalance=OPTED_IN)
    world.deploy("big", 1, cpu=6)
    assert world.run(2).weights("big") == {"a": 1}
    assert world.run(40).ready("big") == {"c": 1}


def test_moves_stop_when_one_frees_less_than_predicted():
    world = World(a=[8], b=[2] * 4)
    for name in ("one", "two"):
        world.deploy(name, 2, cpu=2, placement=only("a"))
        world.run(3).policy(name, rebalance=OPTED_IN)
    world.deploy("big", 1, cpu=8)
    until(world, lambda world: world.apps["one"].split.get("b") or world.apps["two"].split.get("b"))
    # What was freed turns out not to be there.
    world.members["a"].cores["a-0"] = 7
    world.run(60, every=2)
    assert {"a": 2} in (world.ready("one"), world.ready("two"))
    assert "did not get the room" in world.condition("big", "Moving").message
    assert not world.plan.cycle.disruptions.kept


def test_moves_stop_when_the_waiting_workload_is_deleted():
    world = crowded(replicas=8, moves={"maxSurge": 1})
    world.deploy("big", 1, cpu=8)
    until(world, lambda world: world.apps["small"].split.get("b"))
    del world.apps["big"], world.policies["big"], world.generated["smartprop-deployment-big"]
    assert world.run(60, every=2).ready("small") == {"a": 7, "b": 1}


def test_a_proposal_is_checked_against_the_current_snapshot():
    world = crowded()
    world.deploy("big", 1, cpu=6)
    until(world, lambda world: any(proposal.beneficiary for proposal in world.proposals))
    world.members["b"].cores = {"b-0": 1}
    assert world.run(20, every=2).ready("small") == {"a": 4}
