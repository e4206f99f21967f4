"""Workloads that can only wait cost nothing meanwhile, and miss no chance."""

import pytest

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
    assert "and 22 more waits" in world.condition("all").message
    assert world.run(12).plan.statuses[NAMESPACE, "all"].placed == "40/40"


def test_a_flood_goes_no_faster_than_karmada_schedules_it(monkeypatch):
    monkeypatch.setattr("smartprop.planner.constrain.rationing._IN_KARMADAS_QUEUE", 3)
    world = flooded(40, max_new_workloads=4)
    monkeypatch.setattr(world.karmada, "scheduler", lambda: None)
    assert len(world.run(10).generated) == 4
    monkeypatch.undo()
    assert world.run(20).plan.statuses[NAMESPACE, "all"].placed == "40/40"


@pytest.mark.parametrize("cycle_seconds", [1, 5])
def test_a_quick_karmada_is_given_more_at_a_time(monkeypatch, cycle_seconds):
    monkeypatch.setattr("smartprop.planner.constrain.rationing._IN_KARMADAS_QUEUE", 2)
    world = flooded(40, max_new_workloads=6)
    assert len(world.run(4 * cycle_seconds, every=cycle_seconds).generated) == 24


def test_one_that_waits_for_its_release_keeps_its_place_in_line(monkeypatch):
    monkeypatch.setattr("smartprop.planner.place.placing.turns_to_release", lambda *_: ())
    world, taken_on = flooded(40, max_new_workloads=4), []
    for _ in range(4):
        taken_on.append({each.ref.name for each in world.run(1).plan.active if each.waits_for_turn})
    assert len(taken_on[0]) == 4 and taken_on == taken_on[:1] * 4

    world.settings = Settings(max_new_workloads=1)
    world.run(2).settings = Settings(max_new_workloads=4)
    assert {each.ref.name for each in world.run(1).plan.active if each.waits_for_turn} == taken_on[0]


def test_prices_clear_the_status():
    world = World(a=[8], b=[8])
    world.deploy("api", 2, objective="Cost")
    world.run(15).annotations = {name: {"smartprop.io/prices": "cpu=1,memory=1"} for name in "ab"}
    assert world.run(120, 5).condition("api", "Degraded").status == "False"


def test_a_job_duration_survives_a_failed_status_write():
    def learned(dropped):
        world = World(a=[8])
        world.job_policy()
        world.submit("x", seconds=5)
        for _ in range(25):
            before = world.policies["batch"]
            world.run(1)
            if dropped and "jobHistory" in world.policies["batch"].status:
                world.policies["batch"], dropped = before, dropped - 1
        return "jobHistory" in world.policies["batch"].status

    assert [learned(n) for n in range(5)] == [True] * 5


def test_a_new_node_pool_wakes_what_does_not_fit():
    world = World(a=[4], cloud=[1])
    world.deploy("api", 4, 2)
    assert active(world.run(20)) == set()
    pools = '[{"allocatable": {"cpu": "16", "memory": "64Gi"}, "maxNodes": 4}]'
    world.annotations["cloud"] = {"smartprop.io/node-pools": pools}
    assert world.run(3).split("api") == {"a": 2, "cloud": 2}
