"""Karmada scales by the old ratio. What it adds is placed as new replicas would be."""

import random
from collections import Counter

import pytest

from smartprop.scheduling.model.division import divide
from smartprop.scheduling.model.weights import leaning, reversible
from tests.world import World
from tests.world.member import Template

CORDON = [{"key": "cordon", "effect": "NoSchedule"}]
OVERFLOW = {
    "clusterAffinities": [
        {
            "affinityName": "own",
            "clusterNames": ["own"],
            "overflowAffinities": [{"affinityName": "rented", "clusterNames": ["rented"]}],
        }
    ]
}


def running(world, replicas, **spec):
    world.deploy("web", replicas, template=Template(1, 10), **spec)
    return world.run(15)


def test_one_replica_grows_into_every_cluster_and_shrinks_back_to_the_same_pod():
    world = running(World(a=[16], b=[16], c=[16]), 1)
    first = world.running("web")
    world.change("web", 15)
    assert world.run(1).split("web") == {"a": 5, "b": 5, "c": 5}
    world.change("web", 1)
    world.advance()
    assert world.running("web") == first


@pytest.mark.parametrize("replicas", [1, 4])
def test_a_cordoned_cluster_keeps_what_it_has_and_gets_no_more(replicas):
    world = running(World(a=[16], b=[16]), replicas)
    before, pods = world.split("web"), world.running("web")
    cordoned = min(before)
    world.taints[cordoned] = CORDON
    world.change("web", 10)
    assert world.run(20).ready("web")[cordoned] == before[cordoned]
    assert pods <= world.running("web") and len(world.running("web")) == 10


@pytest.mark.parametrize(("replicas", "scaled", "most"), [(1, 2, 1), (4, 6, 2), (4, 12, 5)])
def test_the_weights_lean_away_from_a_cordon_while_the_operator_is_down(replicas, scaled, most):
    world = running(World(a=[16], b=[16]), replicas)
    cordoned = min(world.split("web"))
    world.taints[cordoned] = CORDON
    world.run(2).change("web", scaled)
    world.advance()
    assert world.split("web")[cordoned] == most


def test_a_scale_up_fills_the_first_choice_before_overflow():
    world = running(World(own=[4], rented=[16]), 8, placement=OVERFLOW)
    world.add_node("own", 8)
    world.change("web", 12)
    assert world.run(20).ready("web") == {"own": 8, "rented": 4}


def test_overflow_is_emptied_after_a_scale_down_and_not_before():
    world = running(World(own=[4], rented=[16]), 8, placement=OVERFLOW)
    world.add_node("own", 1)
    assert world.run(100, every=5).ready("web") == {"own": 4, "rented": 4}
    world.change("web", 4)
    assert min(len(world.run(1).running("web")) for _ in range(70)) == 4
    assert world.ready("web") == {"own": 4}


@pytest.mark.parametrize("replicas", [10, 13])
def test_a_scale_down_to_what_runs_stops_only_pending_pods_even_without_the_operator(replicas):
    world = running(World(a=[5], b=[3]), replicas)
    pods = world.running("web")
    world.change("web", 8)
    world.advance()
    assert len(pods) == 8 and world.running("web") == pods


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("cordon", [[], CORDON])
def test_a_restless_autoscaler_stops_no_ready_pod_that_it_still_wants(seed, cordon):
    world, rng = World(a=[16], b=[0], c=[0]), random.Random(seed)
    running(world, 4)
    world.add_node("b", 16)
    world.add_node("c", 24)
    world.taints["a"] = cordon
    for _ in range(30):
        before, replicas = world.running("web"), rng.randint(4, 16)
        world.change("web", replicas)
        for _ in range(rng.randint(2, 4)):
            assert len(world.run(1).running("web")) >= min(len(before), replicas)
    assert "suspension" not in world.run(20).apps["web"].spec


NOT_YET_HELD = pytest.mark.xfail(
    reason="the hold is written after the new split", raises=AssertionError, strict=True
)


@pytest.mark.parametrize("cycles", [0, pytest.param(1, marks=NOT_YET_HELD), 2, 3])
def test_a_scale_back_down_at_any_moment_stops_only_the_added_pods(cycles):
    world = running(World(a=[16], b=[0], c=[0]), 4)
    world.add_node("b", 16)
    world.add_node("c", 16)
    pods = world.run(2).running("web")
    world.change("web", 12)
    world.run(cycles).change("web", 4)
    assert all(world.run(1).running("web") == pods for _ in range(5))


def test_reversible_weights_give_both_splits():
    rng, found = random.Random(0), 0
    for _ in range(300):
        earlier = +Counter({name: rng.randint(0, 4) for name in "abc"}) or Counter(a=1)
        split = earlier + Counter({name: rng.randint(0, 9) for name in "abcd"})
        if weights := reversible(dict(split), dict(earlier), "uid"):
            found += 1
            assert [divide(each.total(), weights, "uid") for each in (earlier, split)] == [earlier, split]
        assert divide(split.total(), leaning(split, toward="ab", spare="e"), "uid") == split
    assert found > 10


def test_what_is_added_in_mid_rollout_is_placed_once_that_ends():
    world = running(World(a=[32], b=[32], c=[32]), 1)
    world.change("web", start_seconds=11)
    world.run(2).change("web", 15)
    assert sum(world.run(28).ready("web").values()) == 15
    assert min(sum(world.run(1).ready("web").values()) for _ in range(90)) == 15
    assert (world.ready("web"), world.condition("web").status) == ({"a": 5, "b": 5, "c": 5}, "True")
    world.writes.clear()
    assert world.run(600, every=20).writes == []


def test_a_cordoned_cluster_gives_up_what_it_got_in_mid_rollout():
    world = running(World(a=[32], b=[32]), 4)
    world.taints["a"] = CORDON
    world.run(3).change("web", 12, start_seconds=11)
    assert world.run(150).ready("web") == {"a": 2, "b": 10}


@pytest.mark.parametrize("replicas", [1, 4])
def test_pods_that_must_stop_first_are_left_in_overflow(replicas):
    world = World(own=[2], rented=[16])
    world.deploy("web", 12, template=Template(1, 1, strategy="Recreate"), placement=OVERFLOW)
    world.run(15).change("web", replicas)
    pods = world.run(5).running("web")
    assert (world.run(120, every=2).running("web"), world.condition("web").status) == (pods, "True")


def test_a_failover_does_not_wait_behind_a_scale():
    world = running(World(a=[16], b=[16], c=[16]), 6, failoverAfterSeconds=10)
    world.set_up("c", False)
    world.run(2).advance(20)
    world.change("web", 8)
    assert world.run(1).split("web") == {"a": 4, "b": 4}
