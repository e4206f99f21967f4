import random

import pytest

from smartprop.api.record import PlacementRecord, TakeBack, read_record
from tests.world import JobWorld
from tests.world.karmada import CONTROLLERS

WAIT = 30


def stuck(pods=2, **clusters):
    """A Job in `a`, whose nodes turn it down for a reason that no source shows."""
    world = JobWorld(a=[4, 4])
    world.job_policy(failoverAfterSeconds=WAIT)
    world.members["a"].rejects.add("train")
    job = world.submit("train", pods=pods, cpu=2, seconds=500)
    world.run(3)
    world.members |= JobWorld(**clusters).members
    return world, job


def started_in(job):
    return [run.cluster for run in job.history if run.running_since]


def until_it_is_taken_back(world):
    for _ in range(3 * WAIT):
        world.advance()
        world.propagate, propagate = lambda: None, world.propagate
        world.decide()
        world.propagate = propagate
        if world.generated["smartprop-job-train"].record.taken_back:
            return
    pytest.fail("it was never taken back")


@pytest.mark.parametrize("lag", [0, 10])
def test_a_job_whose_pods_no_node_accepts_goes_to_another_cluster(lag):
    world, job = stuck(b=[4])
    world.run(1).lag = lag
    assert world.run(WAIT - 6).listed("train").reason == "Unschedulable" and job.runs == [{"a": 2}]
    assert world.run(WAIT).listed("train").reason == "Placed"
    assert started_in(job) == ["b"] and not world.members["a"].pods
    writes = len(world.writes)
    assert len(world.run(60).writes) == writes


def test_a_job_whose_node_has_shrunk_goes_to_another_cluster():
    world, job = stuck(b=[4])
    world.members["a"].rejects.clear()
    world.members["a"].cores = {"a-0": 1}
    world.run(2 * WAIT)
    assert started_in(job) == ["b"]


def test_it_stays_until_another_cluster_holds_it():
    world, job = stuck(b=[2])
    assert world.run(3 * WAIT).listed("train").reason == "Unschedulable" and job.runs == [{"a": 2}]
    world.add_node("b", 2)
    world.run(5)
    assert started_in(job) == ["b"]


def test_it_does_not_go_back_and_forth():
    world, job = stuck(b=[4])
    world.members["b"].rejects.add("train")
    world.run(5 * WAIT)
    assert job.runs == [{"a": 2}, {"b": 2}]


def test_it_stays_while_another_job_fills_a_node_that_might_accept_it():
    world, job = stuck(pods=1)
    world.submit("other", cpu=4, seconds=4 * WAIT)
    world.run(3).members |= JobWorld(b=[4]).members
    assert world.run(3 * WAIT) and job.runs == [{"a": 1}]
    world.run(2 * WAIT)
    assert started_in(job) == ["b"]


def test_a_job_with_one_pod_on_a_node_stays():
    world, job = stuck(b=[4])
    world.members["a"].pods[0].node = "a-0"
    world.run(3 * WAIT)
    assert job.runs == [{"a": 2}]


def test_a_job_whose_pods_may_have_replaced_earlier_ones_stays():
    world, job = stuck()
    for pod in world.run(100).members["a"].pods:
        pod.created = world.now
    world.members |= JobWorld(b=[4]).members
    world.run(3 * WAIT)
    assert job.runs == [{"a": 2}]


@pytest.mark.parametrize("seen", [True, False])
def test_a_job_that_starts_just_as_it_is_taken_back_is_not_started_again(seen):
    world, job = stuck(b=[4])
    until_it_is_taken_back(world)
    world.members["a"].rejects.clear()
    if not seen:
        world.add_node("a", 4)
    world.take_turns(["members"] * 2)
    for _ in range(0 if seen else 10):
        world.advance()
    assert "may have run" in world.run(WAIT).condition("batch").message
    assert job.runs == [{"a": 2}] and started_in(job) == ["a"]
    listed = world.listed("train")
    assert (world.plan.statuses["shop", "batch"].placed, listed.split, listed.unplaced) == ("0/2", {}, 2)


@pytest.mark.parametrize(("down", "clusters"), [(20, ["b"]), (3600, [])])
def test_a_take_back_outlasts_a_restart_but_not_a_long_time_unwatched(down, clusters):
    world, job = stuck(b=[4])
    until_it_is_taken_back(world)
    world.advance(down)
    world.state = None
    world.run(10)
    assert started_in(job) == clusters


def test_it_waits_while_its_old_cluster_cannot_be_seen():
    world, job = stuck(b=[4])
    until_it_is_taken_back(world)
    world.blind.add("a")
    assert "being taken back from a" in world.run(WAIT).condition("batch").message and not started_in(job)
    world.blind.clear()
    world.run(5)
    assert started_in(job) == ["b"]


@pytest.mark.parametrize("seed", range(20))
def test_it_runs_once_in_whatever_order_karmada_acts_and_whenever_a_node_comes(seed):
    rng, (world, job) = random.Random(seed), stuck(b=[4])
    world.run(1).lag = rng.choice([0, 5])
    until_it_is_taken_back(world)
    actors, node_at = [*CONTROLLERS, "members"], rng.randrange(20)
    world.propagate = lambda: world.take_turns(rng.choices(actors, k=3))
    for second in range(60):
        if second == node_at:
            world.add_node("a", 4)
            world.members["a"].rejects.clear()
        world.run(1)
    assert len(started_in(job)) == 1 or world.generated["smartprop-job-train"].record.ended
    assert len(started_in(job)) <= 1


def test_an_earlier_release_does_not_open_the_record_of_a_take_back():
    record = PlacementRecord(uid="x", taken_back=TakeBack(cluster="a", open_nodes=2))
    assert record.to_annotation().startswith('{"version":2')
    assert read_record(record.to_annotation(), {}) == record
