"""The Job queue."""

import signal
import threading
from collections import defaultdict

import pytest

from e2e.testbed import holds_for, wait_for
from e2e.testbed.kubelet import RUN_SECONDS
from e2e.testbed.objects import job
from e2e.user import GENERATED, SMART, cores, only, selector

JOB = "batch/v1", "Job"
ALL_JOBS = selector(kind="Job", api_version="batch/v1")


class PodLog:
    """Every pod that any member ever had in a namespace."""

    def __init__(self, bed, namespace):
        self._bed, self._namespace, self._lock = bed, namespace, threading.Lock()
        self.runs, self.unschedulable, self.most_at_once = defaultdict(set), set(), 0

    def note(self):
        with self._lock:
            unfinished = 0
            for name, member in self._bed.members.items():
                for pod in member.pod_mirror.all():
                    if pod["metadata"]["namespace"] == self._namespace:
                        self._note(name, pod)
                        unfinished += pod["status"]["phase"] != "Succeeded"
            self.most_at_once = max(self.most_at_once, unfinished)

    def _note(self, member, pod):
        owner = pod["metadata"]["labels"]["app"]
        self.runs[owner].add((member, pod["metadata"]["uid"]))
        if any(entry.get("reason") == "Unschedulable" for entry in pod["status"].get("conditions", ())):
            self.unschedulable.add(owner)


@pytest.fixture
def pod_log(bed, namespace):
    log = PodLog(bed, namespace)
    for member in bed.members.values():
        member.pod_mirror.listeners.append(log.note)
    yield log
    for member in bed.members.values():
        member.pod_mirror.listeners.remove(log.note)


def reasons(user):
    return [item["reason"] for item in user.status("batch").get("workloads", ())]


def test_twenty_jobs_share_room_for_five_across_a_restart_and_each_runs_once(bed, user, start, pod_log):
    first = start(cores(6, 4, 1))
    user.apply(*(job(f"task-{number}", 2, annotations={RUN_SECONDS: "3"}) for number in range(20)))
    user.policy("batch", ALL_JOBS)
    assert "in the queue" in user.wait_reason("Queued", "batch")
    wait_for(lambda: reasons(user).count("Finished"), 90, until=lambda count: count >= 5)

    first.process.signal(signal.SIGKILL)
    bed.api.delete("coordination.k8s.io/v1", "Lease", "kube-system", "smartprop")
    assert len(pod_log.runs) < 20
    start(None)
    wait_for(lambda: reasons(user), 180, equals=["Finished"] * 20)

    assert sorted(map(len, pod_log.runs.values())) == [2] * 20
    assert all(len({member for member, _ in pods}) == 1 for pods in pod_log.runs.values())
    assert not pod_log.unschedulable and pod_log.most_at_once == 10
    assert 2 <= user.status("batch")["jobHistory"]["families"]["task"]["seconds"] < 30

    for number in range(20):
        bed.api.delete(*JOB, user.namespace, f"task-{number}", propagationPolicy="Background")
    wait_for(lambda: bed.api.list(*GENERATED, user.namespace), equals=[])


def test_a_started_job_outlasts_an_edit_and_the_deletion_of_its_policy(bed, user, start, pod_log):
    start(cores(4, 4, 0))
    user.apply(job("train", 3))
    user.policy("batch", ALL_JOBS, placement=only("member1"))
    wait_for(lambda: len(pod_log.runs["train"]), equals=3)

    user.policy("batch", ALL_JOBS, placement=only("member2"))
    user.wait_reason("Placed", "batch")
    user.delete(SMART, "batch")
    holds_for(
        lambda: (
            user.generated("train", "job") and bed.split(user.namespace, "train", "Job") == {"member1": 3}
        ),
        3,
    )
    assert {member for member, _ in pod_log.runs["train"]} == {"member1"} and len(pod_log.runs["train"]) == 3


def test_a_job_does_not_run_again_when_its_member_leaves_and_joins(bed, user, start, pod_log):
    start(cores(4, 0, 0))
    user.apply(job("done", 2, annotations={RUN_SECONDS: "1"}), job("unfinished", 1))
    user.policy("batch", ALL_JOBS)
    wait_for(lambda: reasons(user), equals=["Placed", "Finished"])
    bed.unjoin("member1")
    bed.join("member1")
    user.apply(job("next", 1))
    wait_for(lambda: pod_log.runs["next"])
    holds_for(
        lambda: {name: len(pods) for name, pods in pod_log.runs.items()},
        3,
        equals={"done": 2, "unfinished": 1, "next": 1},
    )
    assert "Job/unfinished was sent to member1, which left" in user.wait_reason("ClusterLost", "batch")

    # The policy of an ended Job is left behind, and must serve the next of its name.
    bed.api.delete(*JOB, user.namespace, "done", propagationPolicy="Background")
    user.apply(job("done", 2, annotations={RUN_SECONDS: "1"}))
    wait_for(lambda: len(pod_log.runs["done"]), equals=4)
