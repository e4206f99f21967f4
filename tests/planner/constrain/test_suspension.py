"""spec.suspension, with Karmada's meaning."""

import pytest

from tests.world import World

HOLD_A = {"dispatchingOnClusters": {"clusterNames": ["a"]}}


@pytest.fixture
def world():
    world = World(a=[16], b=[16])
    world.deploy("web", 4)
    world.run(5).policy("web", suspension=HOLD_A)
    return world.run(2)


def in_a(world):
    return set(world.members["a"].live(world.apps["web"].ref))


def test_a_held_cluster_keeps_its_pods_through_scales_an_image_and_a_drain(world):
    pods = in_a(world)
    for replicas in (10, 3, 2, 6):
        world.change("web", replicas, start_seconds=replicas / 10)
        assert (len(world.run(10).running("web")), in_a(world)) == (replicas, pods)
    world.taints["a"] = [{"key": "drain", "effect": "NoExecute"}]
    assert in_a(world.run(10)) == pods
    assert "spec.suspension holds a" in world.condition("web").message


def test_it_keeps_its_copy_when_the_count_falls_below_its_own(world):
    pods = in_a(world)
    world.change("web", 1)
    assert world.run(10).running("web") == pods


def test_no_replica_is_sent_to_it_once_karmada_has_deleted_its_copy(world):
    world.change("web", 9)
    world.run(10).change("web", 1)
    assert min(len(world.run(1).running("web")) for _ in range(10)) == 1
    world.change("web", 4)
    assert world.run(10).ready("web") == {"b": 4}


def test_the_same_holds_if_its_copy_went_while_the_operator_was_down(world):
    world.change("web", 9)
    world.run(10)
    for replicas in (1, 9):
        world.change("web", replicas)
        world.advance(3)
    assert world.run(10).ready("web") == {"b": 9}


def test_once_released_it_catches_up(world):
    world.change("web", 8, start_seconds=2)
    world.run(10).policy("web")
    assert world.run(20).ready("web") == {"a": 2, "b": 6}
    assert {pod.template.start_seconds for pod in world.running("web")} == {2}
    assert "suspension" not in world.apps["web"].spec


def test_the_others_still_move_around_it(world):
    world.members["c"] = type(world.members["b"])("c", [16])
    world.run(1).taints["b"] = [{"key": "drain", "effect": "NoExecute"}]
    assert min(len(world.run(1).running("web")) for _ in range(30)) == 4
    assert (world.ready("web"), world.apps["web"].spec["suspension"]) == ({"a": 2, "c": 2}, HOLD_A)


def test_a_new_workload_is_placed_in_the_others(world):
    world.deploy("api", 4, suspension=HOLD_A)
    assert world.run(5).ready("api") == {"b": 4}


def test_a_move_into_it_waits_until_its_hold_is_lifted(world):
    world.deploy("api", 4, suspension=HOLD_A)
    world.run(5).policy("api", placement={"clusterAffinity": {"clusterNames": ["a"]}})
    assert min(len(world.run(1).running("api")) for _ in range(40)) == 4
    assert world.ready("api") == {"a": 4}


def test_dispatching_holds_every_cluster_and_every_object(world):
    world.add_config()
    world.config_policy(suspension={"dispatching": True})
    world.policy("web", suspension={"dispatching": True})
    pods = world.run(2).running("web")
    world.change("web", 8, start_seconds=2)
    assert (world.run(20).running("web"), world.members["a"].objects) == (pods, set())
    assert world.condition("web").reason == "Suspended"
    world.policy("web")
    assert len(world.run(30).running("web")) == 8


def test_replicas_that_only_a_held_cluster_could_take_are_reported():
    world = World(a=[16])
    world.deploy("web", 2)
    world.run(5).policy("web", suspension=HOLD_A)
    world.run(2).change("web", 5)
    condition = world.run(10).condition("web")
    assert (condition.status, condition.reason) == ("False", "Suspended")
    assert "(a=3)" in condition.message
