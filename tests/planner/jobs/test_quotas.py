from dataclasses import replace

from smartprop.workloads.pod.quotas import Quota
from tests.world import JobWorld
from tests.world.resources import NAMESPACE


def limit_cores(member, cores):
    observe = member.observe

    def with_quota(now):
        used = {"requests.cpu": 1000 * sum(pod.template.cpu for pod in member.pods)}
        quota = Quota(NAMESPACE, "team", {"requests.cpu": 1000 * cores}, used)
        return replace(observe(now), quotas={NAMESPACE: [quota]})

    member.observe = with_quota


def second_job(world, pods):
    world.submit("first", pods=3, seconds=20)
    job = world.run(3).submit("second", pods=pods)
    return job, world.run(3).listed("second").queue.waits_for, world.condition("batch").message


def test_a_job_that_waits_beside_free_nodes_names_the_quota():
    world = JobWorld(a=[16])
    limit_cores(world.members["a"], 4)
    job, waits_for, message = second_job(world, 2)
    assert waits_for == "NoQuota" and "room" not in message
    assert "waits for quota for 2 pods. a: ResourceQuota team has too little requests.cpu left" in message
    assert world.run(20) and job.runs == [{"a": 2}]


def test_a_job_that_is_larger_than_the_quota_is_not_told_to_add_nodes():
    world = JobWorld(a=[16])
    limit_cores(world.members["a"], 4)
    _, waits_for, message = second_job(world, 5)
    assert waits_for == "NeverFits" and "Raise the quota" in message and "room" not in message


def test_an_ample_quota_is_not_blamed():
    world = JobWorld(a=[4])
    limit_cores(world.members["a"], 16)
    _, waits_for, message = second_job(world, 2)
    assert waits_for == "NoRoom" and "uota" not in message
