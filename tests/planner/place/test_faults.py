"""Which faults send replicas elsewhere, and how they are told."""

from dataclasses import replace

import pytest

from smartprop.cluster.members import PodGroup
from smartprop.kube.resources import BINDING
from smartprop.planner.findings import Reason, about, located, sentences
from smartprop.workloads.complaints import Complaint, Symptom
from tests.planner.place.test_scaling import only
from tests.planner.test_cache import ComparedWorld
from tests.world import World
from tests.world.member import Template
from tests.world.resources import metadata

NO_ACCOUNT = 'error looking up service account shop/runner: serviceaccount "runner" not found'
DENIED, QUOTA = "denied request: no", "exceeded quota: team"
CRASH = "container app keeps exiting (Error, code 1)"
USUAL = Template(1)
FAILOVER = {"application": {"decisionConditions": {"tolerationSeconds": 20}}}


def fleet(words, clusters="abc", template=USUAL, kind="denials", world=World):
    world = world(a=[16], b=[8], c=[4])
    for name in clusters:
        getattr(world.members[name], kind)[template] = words
    return world


def clusters_tried(world):
    return "".join(sorted({*(write.split or ()) for write in world.writes}))


@pytest.mark.parametrize(("words", "tried"), [(NO_ACCOUNT, "a"), (DENIED, "ab"), (QUOTA, "abc")])
def test_a_refusal_is_taken_only_as_far_as_it_may_be_one_members(words, tried):
    world = fleet(words)
    world.deploy("web", 1)
    told = world.run(50, every=5).condition("web")
    assert (clusters_tried(world), told.reason) == (tried, "PodsRefused")
    assert f"in {tried[-1]}: {words}. " in told.message and "room" not in told.message


def test_replicas_join_those_that_have_shown_the_workload_to_be_sound():
    world = fleet(NO_ACCOUNT, "ab")
    world.deploy("web", 3, placement={"maxReplicasPerCluster": 1})
    world.run(5, every=5).policy("web")
    assert world.run(30, every=5).ready("web") == {"c": 3}


def test_a_cluster_that_was_left_is_named_with_its_words_until_it_may_be_tried_again():
    world = fleet(DENIED, "a", world=ComparedWorld)
    world.deploy("web", 1)
    assert world.run(25, every=5).ready("web") == {"b": 1}
    world.state = None
    told = world.run(5, every=5).condition("web", "Degraded")
    assert told.reason == "PodsRefused" and "did not start in a," in told.message and DENIED in told.message
    assert world.condition("web").status == "True"
    assert world.run(600, every=200).condition("web", "Degraded").reason == "Healthy"


@pytest.mark.parametrize(("lacking", "ready"), [("b", {"c": 1}), ("bc", {})])
def test_a_failover_goes_past_a_member_that_lacks_its_account(lacking, ready):
    world = fleet(NO_ACCOUNT, lacking)
    world.deploy("web", 1, failoverAfterSeconds=5)
    assert world.run(10, every=5).ready("web") == {"a": 1}
    world.set_up("a", False)
    assert {
        name: count for name, count in world.run(60, every=5).ready("web").items() if name != "a"
    } == ready


def test_replicas_that_have_room_elsewhere_are_not_said_to_lack_it():
    world = World(a=[2], b=[8])
    world.deploy("web", 4, placement=only("a"))
    assert world.run(15, every=5).condition("web").reason == "DoesNotFit"
    observe, then = world.members["a"].observe, world.now - 60
    world.members["a"].observe = lambda now: replace(observe(now), observed_at=then)
    world.policy("web")
    told = world.run(1).condition("web")
    assert told.reason == "WaitingForKarmada" and "go to another cluster" in told.message


def test_a_workload_at_fault_still_leaves_a_drained_cluster():
    world = fleet(NO_ACCOUNT)
    world.deploy("web", 1)
    world.run(15, every=5).taints["a"] = [{"key": "drain", "effect": "NoExecute"}]
    assert world.run(10, every=5).split("web") == {"b": 1}


@pytest.mark.parametrize(("words", "moves"), [(NO_ACCOUNT, False), (QUOTA, True)])
def test_a_refused_rollout_moves_only_for_a_members_own_limit(words, moves):
    world = fleet(words, "a", Template(1, 2))
    world.deploy("web", 1)
    world.run(10, every=5).change("web", start_seconds=2)
    world.run(40, every=5)
    assert (world.ready("web"), world.condition("web").reason) == (
        ({"b": 1}, "Placed") if moves else ({"a": 1}, "PodsRefused")
    )


def test_a_refusal_that_passes_in_a_moment_is_never_reported():
    world = fleet(NO_ACCOUNT)
    world.members["a"].refuses.add("api")
    world.deploy("web", 1)
    world.deploy("api", 1, placement=only("a"))
    world.run(4)
    assert (world.condition("web").reason, world.condition("api").reason) == ("Placed", "WaitingForKarmada")
    assert world.run(10, every=5).condition("api").reason == "ApplyFailed"


def test_a_first_pod_ends_a_refusal_before_karmada_reports_it():
    world = fleet(NO_ACCOUNT)
    world.deploy("web", 1)
    member, ref = world.run(20, every=5).members["a"], world.apps["web"].ref
    observe, created = member.observe, PodGroup({"cpu": 1000}, newest_created=world.now + 2, unbound=1)
    member.observe = lambda now: replace(observe(now), pods={ref: [created]})
    assert world.run(1).split("web") == {"a": 1}


def test_a_refused_update_is_reported_while_the_old_pods_run():
    world = World(a=[4])
    world.deploy("web", 2)
    world.run(15, every=5).members["a"].refuses.add("web")
    world.change("web", start_seconds=2)
    assert world.run(1).condition("web").reason == "ApplyFailed" and world.ready("web") == {"a": 2}


def test_an_event_from_before_the_newest_pod_is_not_quoted():
    world = World(a=[4])
    world.deploy("web", 2)
    member, old = world.members["a"], Complaint(NO_ACCOUNT, world.now - 9, world.now - 9)
    member.quota, observe = 1, member.observe
    member.observe = lambda now: replace(observe(now), complaints={world.apps["web"].ref: old})
    told = world.run(20, every=5).condition("web")
    assert told.reason == "PodsRefused" and "runner" not in told.message


@pytest.mark.parametrize(
    ("words", "replicas", "tried"),
    [("cannot pull web: not found", 1, "a"), (CRASH, 1, "ab"), ("", 1, "ab"), (CRASH, 2, "ab")],
)
def test_application_failover_stops_once_the_workload_is_seen_to_be_at_fault(words, replicas, tried):
    world = fleet(words, kind="failures")
    world.deploy("web", replicas, failover=FAILOVER, moves={"readyTimeoutSeconds": 30})
    writes = len(world.run(150, every=10).writes)
    assert len(world.run(2000, every=200).writes) == writes and clusters_tried(world) == tried


def test_failing_pods_rest_and_their_recovery_is_noticed():
    world = fleet(CRASH, kind="failures", world=ComparedWorld)
    world.deploy("web", 1)
    assert not world.run(4).plan.active and world.condition("web", "Degraded").reason == "PodsFailing"
    world.members["a"].failures.clear()
    assert world.run(1).condition("web", "Degraded").reason == "Healthy"


def test_a_symptom_begins_and_ends_on_time_while_the_workload_rests():
    world = ComparedWorld(a=[4])
    world.deploy("web", 1)
    member, symptom = world.members["a"], Symptom(CRASH, world.now + 30, world.now + 60)
    observe = member.observe

    def with_symptom(now):
        seen = observe(now)
        for groups in seen.pods.values():
            groups[0].symptoms = (symptom,)
        return seen

    member.observe = with_symptom
    for reason in ("Healthy", "PodsFailing", "Healthy"):
        assert world.run(25, every=5).condition("web", "Degraded").reason == reason and not world.plan.active


@pytest.mark.parametrize(("cpu", "cause"), [(1, NO_ACCOUNT), (32, "too small (cpu)")])
def test_five_workloads_with_one_problem_are_named_in_one_sentence(cpu, cause):
    world, names = fleet(NO_ACCOUNT * (cpu == 1)), [f"web{number}" for number in range(5)]
    for replicas, name in enumerate(names, 1):
        world.deploy(name, replicas, cpu)
    world.policies.clear()
    world.policy("all", resourceSelectors=[{"apiVersion": "apps/v1", "kind": "Deployment"}])
    message = world.run(25, every=5).condition("all").message
    assert message.count(cause) == 1 and all(f"Deployment/{name} (" in message for name in names)


def test_one_problem_in_many_namespaces_is_bounded_and_others_stay_apart():
    same = [located(about("Job/a", Reason.Queued, "waits."), f"team{number}") for number in range(12)]
    first, second = sentences([*same, about("Job/b", Reason.Queued, "is next.")])
    assert first.startswith("Each of team0/Job/a, team1/Job/a,") and first.endswith(
        "team9/Job/a and 2 more waits."
    )
    assert second == "Job/b is next."


def test_a_scale_up_says_from_its_first_cycle_how_many_fit_where():
    world = World(a=[4], b=[2, 1], c=[8])
    world.deploy("web", 4, placement={"maxReplicasPerCluster": 5})
    world.run(5).change("web", 14)
    for _ in range(4):
        message = world.run(1).condition("web").message
        assert "no room for 2 of 14" in message and "c fits 5 (at maxReplicasPerCluster, 5)" in message
        assert "a fits 4 (0/1 nodes are available: 1 short" in message and "b fits 3 (0/2 nodes" in message


def budget_binding(**protected):
    resource = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "name": "web"}
    reports = [
        {"clusterName": name, "status": {"expectedPods": 2, "desiredHealthy": count}}
        for name, count in protected.items()
    ]
    return BINDING.parse(
        {
            "metadata": metadata("web-budget"),
            "spec": {"resource": resource},
            "status": {"aggregatedStatus": reports},
        }
    )


@pytest.mark.parametrize(("least", "reason"), [(1, "Healthy"), (2, "BudgetBlocksDrains"), (4, "Healthy")])
def test_a_budget_is_reported_only_if_the_split_is_what_makes_it_block(least, reason):
    world = ComparedWorld(a=[2], b=[2], c=[1])
    world.deploy("web", 4, placement=only("a", "b"))
    world.deploy("api", 1, placement=only("c"))
    world.set_budget("web", minAvailable=least)
    world.run(4).extras = [budget_binding(a=least, b=least)]
    assert [world.run(1).condition(name, "Degraded").reason for name in ("web", "api")] == [reason, "Healthy"]
    world.extras = []
    assert world.run(1).condition("web", "Degraded").reason == "Healthy"
