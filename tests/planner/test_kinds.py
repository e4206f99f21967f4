"""Kinds that have no adapter of their own."""

from dataclasses import replace

import pytest

from smartprop.kube.resources import PROPAGATION
from smartprop.planner.output import render
from smartprop.planner.plan import plan
from smartprop.workloads.workload import Ref
from tests.world import World
from tests.world.custom import (
    Opaque,
    add_cron_job,
    add_opaque,
    add_ray_cluster,
    add_training,
    bound_pods,
    having,
    interpreter,
    select,
)
from tests.world.member import Pod, Template
from tests.world.resources import NAMESPACE

DRAIN = [{"key": "drain", "effect": "NoExecute"}]


def serving(*kinds):
    groups = [{"groupVersion": version, "resources": [{"kind": kind}]} for version, kind in kinds]
    return {"apiEnablements": groups}


def quiet(world):
    written = len(world.run(120, every=10).writes)
    return len(world.run(600, every=30).writes) == written


def test_a_kind_that_only_karmada_can_read_is_placed_by_what_fits():
    world = World(small=[2] * 8, large=[8], medium=[4])
    select(world, add_opaque(world, "cache", 3, cpu=3))
    assert world.run(8).ready("cache") == {"large": 2, "medium": 1}
    assert world.listed("cache", "cache").unverified == ["pod template"]
    world.change("cache", replicas=5)
    assert "no room for 2 of 5 replicas (3 CPU, 3Gi memory each)" in world.run(20).condition("cache").message
    world.add_node("small", 8)
    assert world.run(30).ready("cache") == {"large": 2, "medium": 1, "small": 2} and quiet(world)


@pytest.mark.parametrize("replicas", [1, 4])
def test_it_is_drained_with_no_dip(replicas):
    world = World(a=[8], b=[0])
    select(world, add_opaque(world, "cache", replicas))
    world.run(8).add_node("b", 8)
    world.taints["a"] = DRAIN
    assert min(len(world.run(1).running("cache")) for _ in range(60)) == replicas
    assert world.ready("cache") == {"b": replicas}


def test_without_a_ready_count_it_is_scaled_and_never_moved():
    world = World(a=[4], b=[0])
    select(world, add_opaque(world, "cache", 3, reported=("replicas",)))
    world.run(8).add_node("b", 8)
    world.run(2).change("cache", replicas=6)
    running = world.run(15).running("cache")
    world.taints["a"] = DRAIN
    assert len(running) == 6 and world.run(700, every=10).running("cache") == running
    assert "report no readyReplicas" in world.condition("cache").message


def test_a_kind_that_karmada_cannot_divide_goes_whole():
    world = World(a=[4], b=[4], c=[3, 3])
    select(world, add_opaque(world, "cache", 6, hooks=("replicaResource",)))
    assert world.run(8).ready("cache") == {"c": 6} and world.condition("cache").status == "True"


def test_losing_its_interpreter_changes_no_pod():
    world = World(a=[4], b=[4], c=[4])
    select(world, add_opaque(world, "cache", 2))
    running = world.run(8).running("cache")
    world.extras.clear()
    assert world.run(900, every=30).running("cache") == running


def test_only_clusters_that_serve_the_kind_are_used():
    world = World(a=[64], b=[4])
    world.statuses = {"a": serving(("apps/v1", "Deployment")), "b": serving(("example.com/v1", "Cache"))}
    select(world, add_opaque(world, "cache", 5))
    assert world.run(15).ready("cache") == {"b": 4}
    assert "a fits 0 (without the API for Cache)" in world.condition("cache").message
    world.statuses["a"] = world.statuses["b"]
    assert world.run(15).ready("cache") == {"a": 1, "b": 4}


def test_a_training_job_goes_where_all_its_parts_fit_node_by_node():
    """One of the others has more cores in all, and one would hold the workers alone."""
    world = World(crumbs=[2] * 10, workers=[6, 6], fits=[8, 6])
    job = add_training(world, "train", master=2, workers=[5, 5])
    world.members["workers"].cores["spare"] = 1
    select(world, job)
    assert bound_pods(world.run(5), job) == {"fits": 3} and world.condition("train").status == "True"
    assert world.listed("train", "train").split == {"fits": 3} and quiet(world)


def test_parts_are_not_counted_as_the_largest():
    world = World(a=[8, 16])
    select(world, job := add_training(world, "train", master=7, workers=[2] * 4))
    assert bound_pods(world.run(5), job) == {"a": 5}


def test_the_part_that_does_not_fit_is_named():
    world = World(a=[8, 2, 2])
    select(world, ray := add_ray_cluster(world, "ray", head=1, workers=[7, 7]))
    assert not world.run(5).units["ray"].runs and ray.claimed_by.startswith("smartprop.awaiting")
    assert "a: has room for 1 of the 2 pods of 7 CPU" in world.condition("ray").message


def test_training_jobs_queue_and_run_once():
    world = World(a=[4], b=[1])
    first = add_training(world, "first", master=1, workers=[3])
    select(world, first, "all")
    second = add_training(world.run(3), "second", master=1, workers=[2])
    assert world.run(200, every=5).listed("second", "all").queue.waits_for == "NoRoom"
    first.status = {"conditions": [{"type": "Succeeded", "status": "True"}]}
    world.members["a"].pods.clear()
    assert bound_pods(world.run(5), second) == {"a": 2} and world.listed("first", "all").reason == "Finished"
    world.unjoin("a")
    world.run(10).left.clear()
    assert (world.run(30).units["first"].runs, second.runs) == (["a"], ["a"])


def test_a_cron_job_runs_in_one_cluster_and_fails_over():
    world = World(a=[4], b=[4], c=[4])
    select(world, cron := add_cron_job(world, "report"))
    (home,) = having(world.run(5), cron)
    assert world.condition("report").status == "True" and quiet(world)
    world.set_up(home, False)
    assert world.run(290, every=10).condition("report").reason == "WaitingForFailover"
    (next_home,) = having(world.run(30, every=2), cron) - {home}
    world.set_up(home, True)
    assert having(world.run(10), cron) == {next_home} and world.condition("report").status == "True"


@pytest.mark.parametrize("concurrency", ["Forbid", "Replace"])
@pytest.mark.parametrize("fix", ["unjoin", "consent"])
def test_a_cron_job_whose_runs_may_not_overlap_stays_in_a_cluster_that_may_be_cut_off(concurrency, fix):
    world = World(a=[4], b=[4], c=[4])
    cron = add_cron_job(world, "report")
    cron.fields["concurrencyPolicy"] = concurrency
    select(world, cron)
    (home,) = having(world.run(5), cron)
    world.set_up(home, False)
    told = world.run(400, every=20).condition("report")
    assert told.reason == "ClusterLost" and "concurrencyPolicy" in told.message
    assert not having(world, cron) - {home}
    if fix == "unjoin":
        world.unjoin(home)
    else:
        select(world, cron, stateful={"move": True})
    assert len(having(world.run(10), cron) - {home}) == 1


def test_a_cron_job_is_drained_whatever_its_concurrency():
    world = World(a=[8], b=[4])
    cron = add_cron_job(world, "report")
    cron.fields["concurrencyPolicy"] = "Forbid"
    select(world, cron)
    assert having(world.run(5), cron) == {"a"}
    world.taints["a"] = DRAIN
    assert having(world.run(10), cron) == {"b"}


def test_a_cron_job_that_its_member_refuses_says_so_between_its_runs():
    world = World(a=[4])
    world.members["a"].refuses.add("report")
    select(world, add_cron_job(world, "report"))
    assert world.run(200, every=50).condition("report").reason == "ApplyFailed"


def test_a_cron_job_is_drained_between_its_runs():
    world = World(a=[4], b=[0])
    select(world, cron := add_cron_job(world, "report"))
    world.run(5).add_node("b", 4)
    cron.status, world.taints["a"] = {"active": [{"name": "report-1"}]}, DRAIN
    assert having(world.run(20), cron) == {"a"} and world.condition("report").reason == "Moving"
    cron.status = {"lastScheduleTime": "2027-01-01T00:00:00Z"}
    assert having(world.run(5), cron) == {"b"}


def test_a_cron_job_that_the_last_release_sent_everywhere_stays_until_one_is_asked_for():
    world = World(a=[4], b=[4])
    select(world, cron := add_cron_job(world, "report"))
    policy = world.policies["report"]
    old = render.companion(policy, policy.spec.selectors, ["a", "b"])
    world.generated[old["metadata"]["name"]] = PROPAGATION.parse(old)
    assert having(world.run(900, every=30), cron) == {"a", "b"}
    assert world.condition("report").reason == "DuplicatedWorkload"
    new = add_cron_job(world, "new")
    assert len(having(world.run(5), new)) == 1
    select(world, cron, adoptDuplicated=True)
    assert len(having(world.run(10), cron)) == 1 and len(cron.runs) == 2
    assert world.condition("report").status == "True" and "smartprop-objects-report" not in world.generated


def test_a_ray_cluster_stays_unless_its_policy_lets_it_stop():
    world = World(a=[8], b=[0])
    select(world, ray := add_ray_cluster(world, "ray", head=1, workers=[2, 2]))
    world.run(5).add_node("b", 8)
    world.taints["a"] = DRAIN
    for spec, advice in (({}, "stateful.move"), ({"stateful": {"move": True}}, "maxUnavailable")):
        select(world, ray, **spec)
        assert advice in world.run(20).condition("ray").message and ray.runs == ["a"]
    select(world, ray, stateful={"move": True}, moves={"maxUnavailable": "100%"})
    assert bound_pods(world.run(10), ray) == {"b": 3} and world.condition("ray").status == "True"


def test_a_kind_that_cannot_be_read_keeps_its_policies_and_says_why():
    world = World(a=[4])
    select(world, add_opaque(world, "cache", 2))
    snapshot = world.run(8).snapshot
    blind = replace(snapshot, workloads={}, unread={("example.com/v1", "Cache"): "smartprop may not read it"})
    result = plan(blind, world.table, replace(world.settings, handover_seconds=0), world.state)
    assert not [write for write in result.writes if write.needed]
    assert [each.reason.name for each in result.findings["shop", "cache"]] == ["KindUnreadable"]


def test_its_capacity_is_not_given_away_while_the_source_lags():
    world = World(a=[4])
    world.lag = 10
    select(world.run(20), add_opaque(world, "cache", 4))
    world.run(5).job_policy()
    job = world.submit("train", pods=2)
    assert not world.run(30).jobs["train"].runs and job.claimed_by.startswith("smartprop.awaiting")


def test_a_divided_rollout_keeps_its_pods_when_its_interpreter_goes():
    world = World(a=[2], b=[2], c=[2])
    app = world.apps["web"] = Opaque(Ref(NAMESPACE, "Rollout", "web"), 6, Template(1))
    app.api_version = "argoproj.io/v1alpha1"
    world.extras.append(interpreter(app.api_version, "Rollout", "replicaResource", "replicaRevision"))
    select(world, app, adoptDuplicated=True)
    running = world.run(8).running("web")
    world.extras.clear()
    assert len(running) == 6 and world.run(600, every=30).running("web") == running
    assert "Restore the interpreter" in world.condition("web").message


def test_a_run_that_only_its_pods_show_is_not_cut_short_by_a_drain():
    world = World(a=[4], b=[0])
    select(world, cron := add_cron_job(world, "report"))
    world.run(5).add_node("b", 4)
    world.members["a"].pods.append(Pod(cron.ref, Template(1), world.now))
    world.run(2).taints["a"] = DRAIN
    assert having(world.run(20), cron) == {"a"}
    world.members["a"].pods.clear()
    assert having(world.run(5), cron) == {"b"}


def test_a_suspended_cron_job_is_placed_and_any_change_ends_a_lazy_wait():
    world = World(a=[4], b=[4])
    cron = add_cron_job(world, "report")
    cron.fields["suspend"] = True
    for name in "ab":
        select(
            world, cron, placement={"clusterAffinity": {"clusterNames": [name]}}, activationPreference="Lazy"
        )
        assert having(world.run(10), cron) == {"a"}
    cron.fields["schedule"] = "5 * * * *"
    assert having(world.run(10), cron) == {"b"}


def test_one_that_is_unhealthy_everywhere_is_restarted_less_and_less():
    world = World(a=[8], b=[8])
    failover = {"application": {"decisionConditions": {"tolerationSeconds": 60}}}
    select(world, ray := add_ray_cluster(world, "ray", 1, [1]), stateful={"move": True}, failover=failover)
    report = world.karmada._report
    world.karmada._report = lambda *where: (entry := report(*where)) and entry | {"health": "Unhealthy"}
    assert 2 < len(world.run(7200, every=20).units["ray"].runs) <= 6 and having(world, ray)


def test_a_run_that_the_last_release_sent_everywhere_does_not_start_in_a_new_cluster():
    world = World(a=[4], b=[4], c=[4])
    world.left = {"c"}
    select(world, job := add_training(world, "train", 1, [1]))
    policy = world.policies["train"]
    old = render.companion(policy, policy.spec.selectors, ["a", "b"])
    world.generated[old["metadata"]["name"]] = PROPAGATION.parse(old)
    world.run(10).left = set()
    assert bound_pods(world.run(600, every=20), job) == {"a": 2, "b": 2} and job.runs == ["a", "b"]
