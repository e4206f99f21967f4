"""Consolidate and Cost, from the policy to the pods."""

import pytest

from smartprop.cluster.prices import ANNOTATION
from tests.world import World

SOON = {"enabled": True, "stableSeconds": 20}


def priced(**prices):
    world = World(**{name: [8] for name in prices})
    world.annotations = {name: {ANNOTATION: text} for name, text in prices.items() if text is not None}
    return world


def test_cost_fills_the_cheapest_cluster_first():
    world = priced(a="cpu=0.05,memory=0.01", b="cpu=0.01, memory=0.04", c="cpu=0.03,memory=0.01")
    world.deploy("web", 10, objective="Cost")
    assert world.run(3).ready("web") == {"b": 2, "c": 8}
    assert world.condition("web", "Degraded").status == "False"


@pytest.mark.parametrize("text", [None, "", "cheap", "cpu=-1,memory=0", "cpu=nan", "memory=0", "cpu=0,cpu=0"])
@pytest.mark.parametrize("known", ["cpu=9,memory=1", "cpu=0,memory=0"])
def test_an_unknown_price_is_reported_and_is_never_the_cheapest(text, known):
    world = priced(a=text, b=known)
    world.deploy("web", 9, objective="Cost")
    assert world.run(3).ready("web") == {"a": 1, "b": 8}
    assert world.condition("web", "Degraded").reason == "InvalidAnnotation"


def test_without_any_prices_load_stays_even():
    world = priced(a=None, b=None)
    world.deploy("web", 8, objective="Cost")
    world.deploy("other", 2)
    assert world.run(3).ready("web") == {"a": 4, "b": 4}
    assert [world.condition(name, "Degraded").status for name in ("web", "other")] == ["True", "False"]


def test_replicas_follow_a_lasting_change_of_price():
    world = priced(a="cpu=1,memory=0", b="cpu=2,memory=0")
    world.deploy("web", 4, objective="Cost", rebalance=SOON)
    world.run(4, every=2).annotations["a"] = {ANNOTATION: "cpu=3,memory=0"}
    assert world.run(20, every=2).ready("web") == {"a": 4}
    assert world.run(80, every=2).ready("web") == {"b": 4}


def test_consolidate_uses_few_large_nodes():
    world = World(a=[2] * 8, b=[8, 8], c=[4] * 4)
    for name in ("one", "two", "three"):
        world.deploy(name, 4, objective="Consolidate")
        assert world.run(3).ready(name) == {"b": 4}


def test_a_burst_is_judged_by_its_own_objective():
    world = World(a=[8, 8], b=[8, 8], c=[8, 8])
    for name in ("one", "two", "three"):
        world.deploy(name, 4, objective="Consolidate")
    assert sum(bool(member.pods) for member in world.run(5).members.values()) == 1


def test_several_workloads_leave_a_cluster_that_none_could_empty_alone():
    world = World(a=[16], b=[16])
    for name in ("one", "two", "three"):
        world.deploy(name, 4)
        world.run(2).policy(name, objective="Consolidate", rebalance=SOON)
    world.run(150, every=3)
    assert sorted(len(member.pods) for member in world.members.values()) == [0, 12]


def test_balance_and_consolidate_do_not_chase_each_other():
    world, quick = World(a=[16], b=[16]), {"rebalance": SOON, "moves": {"cooldownSeconds": 30}}
    world.deploy("packed", 4, objective="Consolidate", **quick)
    world.run(3).deploy("even", 4, **quick)
    world.run(200, every=5).writes.clear()
    assert world.run(300, every=15).writes == []
