"""Running replicas that move: a changed policy, and rebalancing."""

import random
from dataclasses import replace

import pytest

from smartprop.kube.resources import PROPAGATION, WATCHED
from smartprop.planner.disruption.availability import ready_loss
from smartprop.scheduling.model.division import divide
from smartprop.workloads.report import Report
from tests.world import World
from tests.world.member import NEVER, Template

BUDGET = next(kind for kind in WATCHED if kind.name == "PodDisruptionBudget")
STOP_FIRST = {"maxSurge": 0}
NOT_A = {"clusterAffinity": {"exclude": ["a"]}}


def all_in_a(replicas=8, names=("web",), cores=16):
    world = World(a=[cores], b=[cores], c=[cores])
    for name in names:
        world.deploy(
            name, replicas, template=Template(1, 5), placement={"clusterAffinity": {"clusterNames": ["a"]}}
        )
    world.run(10).writes.clear()
    return world


def least_ready(world, seconds):
    return min(len(world.run(1).running("web")) for _ in range(seconds))


@pytest.mark.parametrize(("max_unavailable", "least"), [("25%", 6), (1, 7), ("100%", 0)])
def test_a_removed_cluster_is_emptied_in_steps(max_unavailable, least):
    world = all_in_a()
    world.policy("web", placement=NOT_A, moves=STOP_FIRST | {"maxUnavailable": max_unavailable})
    assert least_ready(world, 80) == least
    assert world.ready("web") == {"b": 4, "c": 4}
    assert world.condition("web").status == "True"


@pytest.mark.parametrize(("replicas", "max_unavailable"), [(1, "100%"), (8, "25%")])
@pytest.mark.parametrize("lag", [0, 7])
def test_a_workload_that_must_not_run_twice_starts_no_pod_beside_one_that_is_ending(
    replicas, max_unavailable, lag
):
    world = all_in_a(replicas)
    world.lag = lag
    world.policy("web", placement=NOT_A, moves=STOP_FIRST | {"maxUnavailable": max_unavailable})
    pods = [sum(len(each.pods) for each in world.run(1).members.values()) for _ in range(140)]
    assert max(pods) == replicas
    assert "a" not in world.ready("web") and world.condition("web").status == "True"


def test_a_pod_that_never_ends_holds_up_a_move_only_until_its_timeout(monkeypatch):
    world = all_in_a(1)
    monkeypatch.setattr("tests.world.member._stop", lambda pod, now: setattr(pod, "gone_at", now + 1000))
    moves = STOP_FIRST | {"maxUnavailable": "100%", "readyTimeoutSeconds": 30}
    world.policy("web", placement=NOT_A, moves=moves)
    assert world.run(20).ready("web") == {} and "its old pods to end" in world.condition("web").message
    assert sum(world.run(25).ready("web").values()) == 1


def test_a_move_is_undone_if_a_pod_that_must_not_run_twice_is_never_told_to_stop(monkeypatch):
    world = all_in_a(1)
    (old,) = world.members["a"].pods
    monkeypatch.setattr("tests.world.member._stop", lambda pod, now: None)
    moves = STOP_FIRST | {"maxUnavailable": "100%", "readyTimeoutSeconds": 30}
    world.policy("web", placement=NOT_A, moves=moves)
    assert {*member.pods for _ in range(60) for member in world.run(1).members.values()} == {old}
    assert "did not stop in a within 30 s" in world.condition("web").message
    assert world.split("web") == {"a": 1} and not world.generated["smartprop-deployment-web"].record.avoid


def test_a_new_limit_is_reached_within_the_disruption_budget():
    world = all_in_a()
    budget = {"minAvailable": 7, "selector": {"matchLabels": {"app": "web"}}}
    world.extras.append(BUDGET.parse({"metadata": {"name": "web", "namespace": "shop"}, "spec": budget}))
    world.policy("web", placement={"maxReplicasPerCluster": 3}, moves=STOP_FIRST)
    assert least_ready(world, 60) == 7
    assert sorted(world.ready("web").values()) == [2, 3, 3]


def test_unready_pods_use_up_the_budget():
    world = World(a=[16], b=[16])
    world.deploy("web", 8)
    for pod in world.run(5).members["b"].pods[:2]:
        pod.ready_at = NEVER
    world.policy("web", placement=NOT_A, moves=STOP_FIRST)
    assert world.run(30).ready("web") == {"a": 4, "b": 2}
    assert world.condition("web").reason == "MoveBlocked"


def test_a_single_replica_that_must_stop_first_is_not_moved():
    world = all_in_a(replicas=1)
    world.policy("web", placement=NOT_A, moves=STOP_FIRST)
    assert world.run(30).writes == []
    assert world.condition("web").reason == "MoveBlocked"
    assert "1 of its 1 replicas must stay ready" in world.condition("web").message


def test_a_single_replica_is_not_moved_in_the_middle_of_a_rollout_either():
    world = World(a=[2], b=[0])
    world.deploy("db", 1, kind="StatefulSet", stateful={"move": True})
    world.run(5).add_node("b", 8)
    world.change("db", cpu=4)
    assert world.run(30).ready("db") == {"a": 1}


def test_a_step_that_does_not_become_ready_is_undone():
    world = all_in_a()
    world.members["b"].crashing = world.members["c"].crashing = True
    world.policy("web", placement=NOT_A, moves=STOP_FIRST | {"readyTimeoutSeconds": 20})
    assert least_ready(world, 100) == 6
    assert world.ready("web") == {"a": 8}
    assert len(world.writes) == 3
    assert "It was undone" in world.condition("web").message


def test_moves_are_capped_across_the_fleet():
    names = [f"app{number}" for number in range(4)]
    world = all_in_a(4, names)
    world.settings = replace(world.settings, max_stops=2)
    for name in names:
        world.policy(name, placement=NOT_A, moves=STOP_FIRST)
    assert max(sum(len(world.running(name)) < 4 for name in world.run(1).apps) for _ in range(100)) == 2
    assert world.members["a"].pods == []


def test_rebalancing_is_opt_in_and_waits_for_a_lasting_gain():
    world = all_in_a(9)
    world.policy("web")
    assert world.run(400, every=10).writes == []
    world.policy("web", rebalance={"enabled": True, "stableSeconds": 300})
    assert world.run(280, every=10).writes == []
    assert least_ready(world, 120) == 9
    assert world.ready("web") == {"a": 3, "b": 3, "c": 3}


def test_a_constant_load_with_noise_causes_no_move_in_a_day():
    world, noise = World(a=[16], b=[16], c=[16]), random.Random(0)
    world.deploy("web", 12, rebalance={"enabled": True})
    world.run(5).writes.clear()
    # A reading lasts as long as the window of its rate, so noise does not average out between cycles.
    for _ in range(24 * 12):
        for member in world.members.values():
            member.busy = 0.75 * noise.gauss(1, 0.1) - 0.25
        world.run(300, every=150)
    assert world.writes == []


def test_recommend_shows_the_split_writes_nothing_and_takes_no_room():
    world = World(a=[4], b=[4])
    world.deploy("dream", 8, mode="Recommend", priority=10)
    assert world.run(3).plan.statuses["shop", "dream"].split == "a=4 b=4"
    assert (world.condition("dream").reason, world.writes) == ("Recommended", [])
    world.deploy("web", 8)
    assert len(world.run(3).running("web")) == 8


def test_recommend_shows_a_rebalance():
    world = all_in_a(9)
    world.policy("web", mode="Recommend", rebalance={"enabled": True, "stableSeconds": 60})
    world.run(100)
    for _ in range(40):
        assert world.run(1).plan.statuses["shop", "web"].workloads[0].target == {"a": 3, "b": 3, "c": 3}
    assert world.writes == []


def test_suspend_freezes_the_policy():
    world = all_in_a()
    world.policy("web", placement=NOT_A, suspend=True)
    world.change("web", 30)
    assert world.run(30).writes == []


def test_the_incumbent_keeps_a_workload_and_hands_it_over_in_place():
    world = all_in_a()
    running = world.running("web")
    world.policy("rival", "web", priority=100)
    assert "belongs to SmartPropagationPolicy web" in world.run(3).condition("rival").message
    world.policy("web", "something-else")
    assert world.run(3).generated["smartprop-deployment-web"].owner == "rival"
    assert all(write.body for write in world.writes)
    assert world.running("web") == running


def test_a_disruption_budget_over_two_workloads_is_spent_once():
    world = all_in_a(4, ["web", "api"])
    budget = {"maxUnavailable": 1, "selector": {"matchLabels": {"team": "shop"}}}
    world.extras.append(BUDGET.parse({"metadata": {"name": "shop", "namespace": "shop"}, "spec": budget}))
    for name in ("web", "api"):
        world.policy(name, placement=NOT_A, moves=STOP_FIRST)
    assert min(len(world.run(1).running("web") | world.running("api")) for _ in range(100)) == 7
    assert world.members["a"].pods == []


def test_a_stateful_set_is_divided_and_moved_only_if_the_policy_says_so():
    world = World(a=[8], b=[8])
    world.deploy("db", 4, kind="StatefulSet", stateful={"divide": True})
    assert world.run(5).ready("db") == {"a": 2, "b": 2}
    world.policy("db", stateful={"divide": True}, placement=NOT_A)
    assert "spec.stateful.move" in world.run(10).condition("db").message
    world.policy("db", stateful={"divide": True, "move": True}, placement=NOT_A)
    assert world.run(20).ready("db") == {"b": 4}


def test_a_recommendation_stands_through_noise():
    world, noise = World(a=[16], b=[16], c=[16]), random.Random(0)
    world.deploy("web", 7, mode="Recommend")
    splits = set()
    for _ in range(20):
        for member in world.members.values():
            member.busy = noise.gauss(0.4, 0.05)
        splits.add(world.run(1).plan.statuses["shop", "web"].split)
    assert len(splits) == 1


@pytest.mark.parametrize(("priority", "winner"), [(0, "rival"), (1, "web")])
def test_a_new_workload_goes_to_the_higher_priority_and_then_to_the_first_name(priority, winner):
    world = World(a=[8])
    world.deploy("web", 1, priority=priority)
    world.policy("rival", "web")
    assert world.run(2).generated["smartprop-deployment-web"].owner == winner


def test_a_hand_written_policy_with_our_name_is_never_written():
    world = World(a=[8])
    theirs = {"metadata": {"name": "smartprop-deployment-web", "namespace": "shop"}, "spec": {}}
    world.extras.append(PROPAGATION.parse(theirs))
    world.deploy("web", 1)
    assert "smartprop-deployment-web" not in [write.key[1] for write in world.run(3).writes]
    assert world.condition("web").reason == "NameTaken"


def test_the_way_home_is_forgotten_if_it_would_break_a_minimum():
    world = World(a=[16], b=[16], c=[16])
    world.taints["c"] = [{"key": "new", "effect": "NoSchedule"}]
    rules = {"placement": {"minReplicasPerCluster": 1}, "failoverAfterSeconds": 5}
    world.deploy("web", 6, rebalance={"enabled": True, "stableSeconds": 100}, **rules)
    world.run(8, every=4).set_up("a", False)
    world.run(20, every=4).taints = {}
    world.run(28, every=4).set_up("a", True)
    world.run(400, every=10).writes.clear()
    assert world.run(200, every=10).writes == []
    assert world.ready("web").keys() == {"a", "b", "c"}


def test_ready_pods_of_a_troubled_rollout_are_expected_to_shrink_in_proportion():
    world = World(a=[8])
    world.deploy("web", 6)
    decision = world.run(5).plan.decisions[0]
    troubled = Report(
        generation=1, cluster_name="a", replicas=8, updated=3, ready=2, available=2, unavailable=6
    )
    decision = replace(
        decision, info=replace(decision.info, binding=decision.info.binding.changed(statuses=[troubled]))
    )
    assert ready_loss(decision, "a", 6, 4, world.plan.cycle) == 1


@pytest.mark.parametrize(("moves", "least"), [({}, 8), (STOP_FIRST, 7)])
def test_a_member_that_refuses_updates_is_emptied_within_the_budget(moves, least):
    world = all_in_a()
    world.set_budget("web", minAvailable=7)
    world.members["a"].refuses.add("web")
    world.run(2).policy("web", placement=NOT_A, moves=moves)
    assert least_ready(world, 150) == least
    assert world.ready("web") == {"b": 4, "c": 4}


def test_a_held_step_is_undone_in_two_writes():
    world = World(a=[6], b=[0])
    world.deploy("web", 6, template=Template(1, max_unavailable="0%"), moves={"readyTimeoutSeconds": 10})
    world.run(5).add_node("b", 16)
    world.members["b"].crashing = True
    world.change("web", start_seconds=2)
    written = [PROPAGATION.parse(write.body) for write in world.run(40).writes[1:]]
    assert [(divide(6, each.weights), each.held) for each in written] == [
        ({"a": 5, "b": 1}, ["a"]),
        ({"a": 6}, ["a"]),
        ({"a": 6}, []),
    ]
