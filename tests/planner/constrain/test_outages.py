"""Clusters and monitoring that fail."""

from datetime import UTC, datetime

import pytest

from tests.world import World


@pytest.fixture
def world():
    world = World(a=[16], b=[16], c=[16])
    world.deploy("web", 6, failoverAfterSeconds=60, rebalance={"stableSeconds": 30})
    assert world.run(5).ready("web") == {"a": 2, "b": 2, "c": 2}
    world.writes.clear()
    return world


def test_replicas_leave_a_lost_cluster_after_the_wait_and_stay_away(world):
    world.set_up("a", False)
    assert world.run(55).writes == []
    assert world.run(10).ready("web") == {"b": 3, "c": 3}
    world.set_up("a", True)
    assert world.run(200).ready("web") == {"b": 3, "c": 3}


def test_they_return_if_the_policy_rebalances_once_the_cluster_is_steady(world):
    world.policy(
        "web", failoverAfterSeconds=60, rebalance={"enabled": True, "stableSeconds": 30, "minGainPoints": 100}
    )
    world.set_up("a", False)
    world.run(65).set_up("a", True)
    assert world.run(25).ready("web") == {"b": 3, "c": 3}
    for _ in range(30):
        assert len(world.run(1).running("web")) >= 4
    assert world.ready("web") == {"a": 2, "b": 2, "c": 2}


def test_a_return_that_fails_is_tried_again(world):
    rebalance = {"enabled": True, "stableSeconds": 5, "minGainPoints": 100}
    moves = {"readyTimeoutSeconds": 10, "cooldownSeconds": 20}
    world.policy("web", failoverAfterSeconds=5, rebalance=rebalance, moves=moves)
    world.set_up("a", False)
    world.run(10).set_up("a", True)
    world.members["a"].crashing = True
    assert world.run(25).weights("web") == {"b": 3, "c": 3}
    world.members["a"].crashing = False
    assert world.run(60).ready("web") == {"a": 2, "b": 2, "c": 2}


def test_a_scale_up_sends_nothing_to_a_dead_cluster(world):
    world.set_up("a", False)
    world.change("web", 12)
    assert world.run(3).apps["web"].split == {"a": 2, "b": 5, "c": 5}


def test_scaling_from_zero_avoids_a_dead_cluster(world):
    world.change("web", 0)
    world.run(5).set_up("a", False)
    world.run(1).change("web", 6)
    assert world.run(3).ready("web") == {"b": 3, "c": 3}


def test_a_reservations_split_is_not_adopted_because_an_old_copy_reports():
    world = World(a=[8], b=[1], c=[0])
    world.deploy("web", 2, cpu=2)
    world.run(5).set_up("a", False)
    world.change("web", 0)
    assert world.run(3).apps["web"].spec["suspension"]
    world.change("web", 3)
    world.set_up("a", True)
    assert world.run(1).weights("web") == {"a": 3}


def test_a_no_execute_taint_that_outlives_a_short_outage_drains_nothing(world):
    world.set_up("a", False)
    added = datetime.fromtimestamp(world.now, UTC)
    world.taints["a"] = [{"key": "down", "effect": "NoExecute", "timeAdded": added}]
    world.run(20).set_up("a", True)
    running, split = world.running("web"), world.split("web")
    assert (world.run(30).running("web"), world.split("web")) == (running, split)


def test_flapping_causes_no_write(world):
    for turn in range(20):
        world.set_up("a", bool(turn % 2))
        world.run(40, every=5)
    assert world.writes == []


def test_most_clusters_lost_at_once_holds_still_even_as_they_return_one_by_one(world):
    world.set_up("a", False)
    world.run(5).set_up("b", False)
    world.run(200, every=5)
    assert world.condition("web").reason == "MostClustersLost"
    world.set_up("a", True)
    world.run(30).set_up("b", True)
    assert world.run(100).writes == []


def test_failover_fills_every_cluster_that_has_room():
    world = World(a=[15], b=[10], c=[5])
    for number in range(15):
        world.deploy(f"app{number}", 1, placement={"clusterAffinity": {"clusterNames": ["a"]}})
    for name in world.run(5).apps:
        world.policy(name, failoverAfterSeconds=10)
    world.set_up("a", False)
    world.run(15)
    assert [len(world.members[name].pods) for name in "bc"] == [10, 5]


def test_a_stateful_set_stays_with_a_lost_cluster_unless_the_policy_says_so():
    world = World(a=[16], b=[8], c=[1])
    world.deploy("db", 3, kind="StatefulSet", failoverAfterSeconds=10)
    ((home, count),) = world.run(5).ready("db").items()
    world.set_up(home, False)
    assert world.run(60).weights("db") == {home: count}
    assert "spec.stateful.move" in world.condition("db").message
    world.policy("db", failoverAfterSeconds=10, stateful={"move": True})
    assert list(world.run(5).ready("db").values()) == [3]


def test_a_cluster_that_leaves_is_dropped_and_what_then_lacks_room_is_redirected():
    world = World(a=[4], b=[4], c=[0])
    world.deploy("web", 8)
    world.run(5).add_node("c", 8)
    world.left.add("a")
    world.set_up("a", False)
    assert world.run(8).ready("web") == {"b": 4, "c": 4}


def test_taints_close_a_cluster_and_no_execute_drains_it_unless_tolerated(world):
    world.taints["a"] = [{"key": "repair", "effect": "NoSchedule"}]
    world.deploy("new", 4)
    world.deploy("tolerant", 3, placement={"clusterTolerations": [{"key": "repair", "operator": "Exists"}]})
    assert "a" not in world.run(10).ready("new")
    assert world.ready("web")["a"] == 2
    kept = world.ready("tolerant")["a"]
    world.taints["a"] = [{"key": "repair", "effect": "NoExecute"}]
    assert "a" not in world.run(20).ready("web")
    assert world.ready("tolerant")["a"] == kept


@pytest.mark.parametrize("fault", ["blind", "stale"])
def test_without_data_splits_stand_and_new_workloads_go_by_summaries(world, fault):
    world.blind, world.lag = (set("abc"), 0) if fault == "blind" else (set(), 1000)
    assert world.run(130, every=10).writes == []
    world.deploy("new", 30)
    assert world.run(3).ready("new") == {"a": 10, "b": 10, "c": 10}
    assert world.condition("new", "Degraded").reason == "NoMetrics"
    world.blind, world.lag = set(), 0
    assert world.run(2).condition("new", "Degraded").status == "False"


def test_a_burst_placed_by_summaries_fills_the_fleet_exactly():
    world = World(a=[4], b=[4], c=[4])
    world.blind = set("abc")
    for number in range(6):
        world.deploy(f"app{number}", 2)
        world.run(2)
    assert [len(member.pods) for member in world.run(60).members.values()] == [4, 4, 4]


def test_a_cluster_with_no_data_keeps_its_share_and_gets_no_more(world):
    world.blind = {"a"}
    world.deploy("new", 4)
    world.run(30)
    assert (world.ready("web")["a"], world.ready("new")) == (2, {"b": 2, "c": 2})


def test_displaced_replicas_return_only_when_all_have_room():
    world = World(a=[4], b=[8])
    rebalance = {"enabled": True, "stableSeconds": 5, "minGainPoints": 100}
    world.deploy("web", 6, failoverAfterSeconds=5, rebalance=rebalance)
    assert world.run(5).ready("web") == {"a": 2, "b": 4}
    world.set_up("a", False)
    world.run(20).members["a"].cores = {"a-0": 1}
    world.set_up("a", True)
    # The one that fits goes back for the default spread, and no failback begins.
    assert world.run(100, every=5).ready("web") == {"a": 1, "b": 5}
    assert world.generated["smartprop-deployment-web"].record.failback == {"a": 2, "b": 4}
    world.add_node("a", 1)
    assert world.run(100, every=5).ready("web") == {"a": 2, "b": 4}


@pytest.mark.parametrize(
    ("spec", "outlook"),
    [({}, "Failover starts at 1970-01-12T13:51:45Z"), ({"suspend": True}, "They stay there")],
)
def test_ready_is_false_from_the_moment_that_replicas_are_in_a_dead_cluster(spec, outlook):
    world = World(a=[4], b=[0])
    world.deploy("web", 4)
    world.run(5).set_up("a", False)
    world.policy("web", **spec)
    ready = world.run(2).condition("web")
    assert (ready.status, ready.reason, world.plan.statuses["shop", "web"].placed) == (
        "False",
        "WaitingForFailover",
        "0/4",
    )
    assert outlook in ready.message
    assert not world.run(100, every=10).plan.outdated
