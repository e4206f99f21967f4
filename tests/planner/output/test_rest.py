"""Workloads that can only wait cost nothing meanwhile, and miss no chance."""

from smartprop.planner.observe.cycle import Settings
from smartprop.workloads.workload import Ref
from tests.world import World
from tests.world.member import Template
from tests.world.resources import NAMESPACE, App


def active(world):
    return {each.ref.name for each in world.plan.active}


def overfull():
    world = World(a=[4], b=[4])
    world.deploy("old", 2, cpu=3)
    world.run(5).deploy("big", 1, cpu=4)
    assert active(world.run(10)) == set() and world.condition("big").reason == "DoesNotFit"
    return world


def test_one_without_capacity_rests_until_a_node_is_free_enough():
    world = overfull()
    world.deploy("small", 1)
    assert "big" not in active(world.run(5))
    (waits_in,) = world.split("big")
    world.policy("old", placement={"clusterAffinity": {"clusterNames": [waits_in]}})
    del world.apps["small"]
    world.change("old", 1)
    assert len(world.run(20).running("big")) == 1


def test_a_new_node_in_another_cluster_is_used_at_once():
    world = overfull()
    (other,) = {"a", "b"} - set(world.split("big"))
    world.add_node(other, 4)
    assert world.run(1).weights("big") == {other: 1}


def test_the_optimiser_still_makes_room_for_one_that_rests():
    world = World(a=[4], b=[2, 2])
    world.deploy("old", 1, cpu=2, placement={"clusterAffinity": {"clusterNames": ["a"]}})
    world.run(5).deploy("big", 1, cpu=4)
    assert active(world.run(10)) == set()
    world.policy("old", rebalance={"enabled": True})
    assert world.run(60).ready("big") == {"a": 1}


def flooded(count, **settings):
    world = World(a=[1000])
    world.settings = Settings(**settings)
    world.policy("all", resourceSelectors=[{"apiVersion": "apps/v1", "kind": "Deployment"}])
    world.apps = {f"w{n}": App(Ref(NAMESPACE, "Deployment", f"w{n}"), 1, Template(1)) for n in range(count)}
    return world


def test_those_beyond_the_ration_rest_until_their_turn():
    world = flooded(40, max_new_workloads=4)
    assert len(active(world.run(2))) <= 2 * 4 + 1
    assert "And 31 more" in world.condition("all").message
    assert world.run(12).plan.statuses[NAMESPACE, "all"].placed == "40/40"


def test_a_flood_goes_no_faster_than_karmada_schedules_it(monkeypatch):
    monkeypatch.setattr("smartprop.planner.constrain.rationing._IN_KARMADAS_QUEUE", 3)
    world = flooded(40, max_new_workloads=4)
    monkeypatch.setattr(world.karmada, "scheduler", lambda: None)
    assert len(world.run(10).generated) == 4
    monkeypatch.undo()
    assert world.run(20).plan.statuses[NAMESPACE, "all"].placed == "40/40"
