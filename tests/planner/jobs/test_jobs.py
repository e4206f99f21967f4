import json
import random
from datetime import UTC, datetime

import pytest

from smartprop.kube.resources import WORKLOADS
from smartprop.planner.jobs.queue import JobQueue
from smartprop.planner.observe.cycle import Settings
from smartprop.workloads.indivisible import EXPECTED_SECONDS
from tests.world import JobWorld
from tests.world.resources import NAMESPACE


def test_a_job_waits_until_all_its_pods_fit_one_cluster():
    world = JobWorld(a=[4], b=[3])
    first = world.submit("first", pods=4)
    second = world.run(1).submit("second", pods=4)
    world.run(5)
    assert (first.runs, second.runs) == ([{"a": 4}], [])
    assert world.listed("second").queue.to_json() == {"place": 1, "waitsFor": "NoRoom"}
    assert world.condition("batch").reason == "Queued"
    world.run(25)
    assert second.runs == [{"a": 4}] and second.last.running_since - second.last.started <= 1
    assert world.listed("second").reason == "Finished" and world.condition("batch").status == "True"


def test_a_job_that_can_never_fit_says_why_and_holds_nobody_up():
    world = JobWorld(a=[4], b=[4])
    world.submit("huge", pods=5)
    small = world.run(1).submit("small")
    world.run(3)
    assert small.runs and world.listed("huge").queue.waits_for == "NeverFits"
    assert world.condition("batch").reason == "DoesNotFit"


def test_a_started_job_stays_through_edits_outages_and_the_loss_of_its_policy():
    world = JobWorld(a=[8], b=[4])
    job = world.submit("train", pods=6, seconds=100)
    world.run(3).add_node("b", 64)
    world.job_policy(placement={"clusterAffinity": {"clusterNames": ["b"]}}, failoverAfterSeconds=0)
    world.run(10).set_up("a", False)
    assert world.run(20).condition("batch").reason == "ClusterLost"
    assert len(world.writes) == 1
    world.generated.clear()
    world.set_up("a", True)
    world.run(120, every=10)
    assert job.runs == [{"a": 6}] and job.last.ended and len(world.writes) == 3


def test_the_generated_policy_belongs_to_the_job_alone():
    world = JobWorld(a=[8])
    job = world.submit("train")
    (write,) = world.run(3).writes
    assert [(owner["kind"], owner["uid"]) for owner in write.body["metadata"]["ownerReferences"]] == [
        ("Job", job.uid)
    ]


@pytest.mark.parametrize("operator_down", [0, 30])
def test_the_namesake_of_a_running_job_joins_the_queue(operator_down):
    world = JobWorld(a=[4])
    world.karmada.collector = lambda: None
    world.submit("train", pods=4, seconds=100)
    ahead = world.run(3).submit("ahead", pods=4)
    again = world.run(3).submit("train", pods=4)
    for _ in range(operator_down):
        world.advance()
    assert world.run(6).listed("train").reason == "Queued" and ahead.runs and not again.runs
    world.run(30)
    assert again.runs == [{"a": 4}] and again.last.started >= ahead.last.ended


def test_a_job_that_is_restored_with_its_policy_stays_in_its_cluster():
    world = JobWorld(a=[8], b=[4])
    world.submit("train", pods=6, seconds=500)
    world.run(100, every=10).add_node("b", 64)
    restored = {"owners": [], "created_at": datetime.fromtimestamp(world.now, UTC)}
    world.generated["smartprop-job-train"] = world.generated["smartprop-job-train"].changed(**restored)
    again = world.submit("train", pods=6)
    world.job_policy(placement={"clusterAffinity": {"clusterNames": ["b"]}})
    world.run(10)
    assert again.runs == [{"a": 6}]


def test_without_the_admission_rule_a_namesake_that_the_old_policy_dispatched_is_not_moved():
    world = JobWorld(a=[8], b=[4])
    world.karmada.has_admission_rules = False
    world.submit("train", pods=6, seconds=100)
    world.run(10).add_node("b", 64)
    again = world.submit("train", pods=6)
    world.take_turn("detector")
    world.karmada.collector = lambda: None
    world.run(5)
    assert again.runs == [{"a": 6}]
    assert world.generated["smartprop-job-train"].record.uid == again.uid


def test_services_and_jobs_never_spend_the_same_room_under_a_lagging_source():
    world = JobWorld(a=[8])
    world.lag = 8
    world.deploy("web", 5)
    jobs = [world.submit(f"job-{number}", pods=2) for number in range(3)]
    for _ in range(80):
        assert all(pod.node for pod in world.run(1).members["a"].pods)
    assert all(job.last.ended for job in jobs)


@pytest.mark.parametrize(("namespace", "starts"), [(NAMESPACE, False), ("another", True)])
def test_a_job_waits_only_briefly_for_the_services_of_another_namespace(monkeypatch, namespace, starts):
    admit = JobQueue.admit
    monkeypatch.setattr(JobQueue, "admit", lambda *given: admit(*given[:-1], {namespace}))
    world = JobWorld(a=[8])
    job = world.submit("train")
    assert world.run(1).listed("train").reason == "WaitingForTurn"
    world.run(4)
    assert bool(job.runs) == starts


def test_priority_goes_first():
    world = JobWorld(a=[2])
    world.job_policy("urgent", {"name": "late"}, priority=5)
    world.submit("running", pods=2)
    early = world.run(1).submit("early", pods=2)
    late = world.run(1).submit("late", pods=2)
    world.run(40)
    assert late.last.started < early.last.started


def test_a_suspended_job_joins_the_queue_when_it_is_resumed():
    world = JobWorld(a=[2])
    job = world.submit("train", fields={"suspend": True})
    assert world.run(5).listed("train").reason == "Suspended" and not job.runs
    job.fields = {}
    world.run(3)
    assert job.runs == [{"a": 1}]


def test_durations_are_learned_once_and_outlive_their_jobs():
    world = JobWorld(a=[2])
    world.annotations["a"] = {"smartprop.io/speed": "2"}
    for number, seconds in enumerate((9, 19)):
        world.submit(f"report-{number}", seconds=seconds)
    world.run(30).state = None
    world.run(3).jobs.clear()
    history = world.run(3).plan.statuses["shop", "batch"].job_history
    assert history.families["report"].to_json() == {"seconds": 30, "runs": 2}


@pytest.mark.parametrize(("declared", "backfills"), [("5", True), ("500", False)])
def test_a_small_job_backfills_only_if_it_ends_before_the_head_can_start(declared, backfills):
    def lasting(seconds):
        return {"annotations": {EXPECTED_SECONDS: seconds}}

    world = JobWorld(a=[4])
    world.job_policy("urgent", {"name": "head"}, priority=1)
    world.submit("running", pods=3, seconds=60, metadata=lasting("60"))
    world.run(3).submit("head", pods=4, metadata=lasting("60"))
    small = world.run(3).submit("small", seconds=5, metadata=lasting(declared))
    world.run(15)
    assert bool(small.runs) == backfills
    assert backfills or "Job/head" in world.condition("batch").message


@pytest.mark.parametrize(
    ("metadata", "family"),
    [
        ({"name": "report-29034120", "ownerReferences": [{"kind": "CronJob", "name": "nightly"}]}, "nightly"),
        ({"name": "train-xkcdq", "generateName": "train-"}, "train"),
        ({"name": "etl-2027-01-02"}, "etl"),
        ({"name": "db-migrate"}, "db-migrate"),
    ],
)
def test_family(metadata, family):
    job = WORKLOADS["Job"].parse({"metadata": metadata, "spec": {"template": {"spec": {"containers": [{}]}}}})
    assert job.family == family


@pytest.mark.parametrize("seed", range(2))
def test_whatever_happens_every_job_runs_once_and_none_starves(seed):
    """Small Jobs keep coming faster than they end, while policies change, clusters fail and we restart."""
    rng, world = random.Random(seed), JobWorld(a=[4, 4], b=[6])
    world.settings = Settings(max_data_age=600)
    world.lag, large, everyone = rng.choice([0, 60]), [], []
    for tick in range(600):
        if tick >= 100 and all(job.last.ended for job in large):
            break
        if tick in (5, 15):
            large.append(world.submit(f"large-{tick}", pods=rng.randint(5, 8), seconds=600))
        if sum(not job.runs for job in world.jobs.values()) < 6:
            everyone.append(
                world.submit(f"small-{tick}", cpu=rng.randint(1, 3), seconds=rng.randint(600, 1800))
            )
        _disturb(world, rng)
        world.run(300, every=300)
        world.jobs = {
            name: job for name, job in world.jobs.items() if not job.last.ended or rng.random() < 0.5
        }
    assert all(len(job.runs) <= 1 for job in everyone + large)
    assert all(job.last.ended for job in large) and sum(bool(job.last.ended) for job in everyone) > 30


def _disturb(world, rng):
    match rng.randrange(25):
        case 0:
            world.job_policy(placement={"clusterAffinity": {"exclude": [rng.choice("ab")]}})
        case 1 | 2 | 3:
            world.job_policy(failoverAfterSeconds=0, rebalance={"enabled": True, "stableSeconds": 0})
        case 4:
            world.set_up(rng.choice("ab"), False)
        case 5 | 6 | 7 | 8:
            world.set_up("a", True)
            world.set_up("b", True)
        case 9:
            world.state = None
        case 10:
            world.generated.clear()


@pytest.mark.parametrize("deleted", [False, True])
def test_ended_pods_that_a_lagging_source_still_shows_do_not_void_a_reservation(deleted):
    world = JobWorld(a=[8])
    world.lag = 10
    world.job_policy("urgent", {"name": "head"}, priority=9)
    for number in range(6):
        world.submit(f"small-{number}", cpu=2, seconds=10 + number * 7)
    head = world.run(4).submit("head", cpu=8)
    while not head.runs and world.now < head.submitted + 200:
        assert world.run(2, every=2).listed("head", "urgent").reason != "DoesNotFit"
        world.jobs = {name: job for name, job in world.jobs.items() if not (deleted and job.last.ended)}
    assert head.runs


def growable(cores, most):
    world = JobWorld(cloud=cores)
    pool = {"allocatable": {"cpu": 4, "memory": "4Gi"}, "maxNodes": most}
    world.annotations["cloud"] = {"smartprop.io/node-pools": json.dumps([pool])}
    return world


def test_a_job_may_need_both_present_and_new_nodes():
    world = growable([4, 4], 4)
    job = world.submit("train", pods=3, cpu=4)
    assert world.run(5).condition("batch").reason == "WaitingForNodes"
    assert job.runs == [{"cloud": 3}]


def test_a_job_is_not_sent_for_new_nodes_where_it_would_take_reserved_ones():
    world = growable([8], 4)
    world.job_policy("urgent", {"name": "head"}, priority=9)
    world.submit("running", cpu=4, seconds=20)
    head = world.run(3).submit("head", cpu=8)
    world.run(2).submit("long", cpu=4, seconds=999, metadata={"annotations": {EXPECTED_SECONDS: "99999"}})
    world.run(25)
    assert head.last.running_since


def test_the_policy_of_a_job_that_was_deleted_without_cascading_is_deleted():
    world = JobWorld(a=[4])
    world.submit("train")
    generated = world.run(3).generated
    generated["smartprop-job-train"] = generated["smartprop-job-train"].model_copy(update={"owners": []})
    assert world.run(3).generated
    world.jobs.clear()
    assert not world.run(3).generated


def test_a_job_whose_only_cluster_is_down_is_queued():
    world = JobWorld(a=[4])
    world.set_up("a", False)
    world.submit("train")
    assert world.run(3).condition("batch").reason == "Queued"


@pytest.mark.parametrize(("seconds", "reason"), [(2, "Finished"), (100, "ClusterLost")])
@pytest.mark.parametrize("keeps_policy", [True, False])
def test_a_job_does_not_start_again_in_a_member_that_joins_again(seconds, reason, keeps_policy):
    world = JobWorld(a=[4])
    job = world.submit("train", seconds=seconds)
    world.run(2)
    if not keeps_policy:
        world.delete_policy("batch")
    world.run(8).unjoin("a")
    world.run(3).left.clear()
    world.job_policy()
    assert world.run(10).listed("train").reason == reason and job.runs == [{"a": 1}]


def test_the_namesake_of_an_ended_job_is_queued_and_starts_only_where_it_is_sent():
    world = JobWorld(a=[8], b=[4])
    world.submit("train", pods=6, seconds=2)
    world.run(10).add_node("b", 64)
    world.karmada.collector = lambda: None
    again = world.submit("train", pods=20)
    assert world.run(5).listed("train").reason == "Placed" and again.runs == [{"b": 20}]
