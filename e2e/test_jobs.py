"""The Job queue."""

import signal
import threading
from collections import defaultdict

import pytest

from e2e.testbed import Node, holds_for, wait_for
from e2e.testbed.kubelet import RUN_SECONDS
from e2e.testbed.objects import is_true, job
from e2e.user import GENERATED, SMART, cores, only, selector

JOB = "batch/v1", "Job"
ALL_JOBS = selector(kind="Job", api_version="batch/v1")


class PodLog:
    """Every pod that any member ever had in a namespace."""

    def __init__(self, bed, namespace):
        self._bed, self._namespace, self._lock = bed, namespace, threading.Lock()
        self.runs, self.unschedulable, self.most_at_once = defaultdict(set), set(), 0
        self.bound = defaultdict(set)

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
        if pod["spec"].get("nodeName"):
            self.bound[owner].add(member)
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
    user.apply(*(job(f"task-{number}", 2, annotations={RUN_SECONDS: "9"}) for number in range(20)))
    user.policy("batch", ALL_JOBS)
    assert "in the queue" in user.wait_reason("Queued", "batch")
    wait_for(lambda: reasons(user).count("Finished"), until=lambda count: count >= 5)

    first.process.signal(signal.SIGKILL)
    bed.api.delete("coordination.k8s.io/v1", "Lease", "kube-system", "smartprop")
    assert len(pod_log.runs) < 20
    start(None)
    wait_for(lambda: reasons(user), equals=["Finished"] * 20)

    assert sorted(map(len, pod_log.runs.values())) == [2] * 20
    assert all(len({member for member, _ in pods}) == 1 for pods in pod_log.runs.values())
    assert not pod_log.unschedulable and pod_log.most_at_once == 10
    assert 2 <= user.status("batch")["jobHistory"]["families"]["task"]["seconds"] < 90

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
    pause = "patch", "-n", user.namespace, "job/train", "-p", '{"spec": {"parallelism": 0}}'
    assert "Pause it with spec.suspend" in bed.kubectl(*pause, check=False).stderr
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


def test_a_job_made_again_under_its_name_waits_behind_the_queue(bed, user, start, pod_log):
    operator = start(cores(2, 0, 0))
    user.wait_for_claim_rules()
    user.apply(job("train", 2))
    user.policy("batch", ALL_JOBS)
    wait_for(lambda: len(pod_log.runs["train"]), equals=2)
    user.apply(job("ahead", 2, annotations={RUN_SECONDS: "8"}))
    user.wait_reason("Queued", "batch")

    # As when the garbage collector is behind, and the operator too.
    operator.process.stop()
    bed.api.patch(*GENERATED, user.namespace, "smartprop-job-train", {"metadata": {"ownerReferences": None}})
    bed.api.delete(*JOB, user.namespace, "train", propagationPolicy="Background")
    wait_for(lambda: user.pods("train"), equals=[])
    user.apply(job("train", 2, annotations={RUN_SECONDS: "1"}))
    holds_for(lambda: len(pod_log.runs["train"]), 4, equals=2)

    operator.restart()
    wait_for(lambda: len(pod_log.runs["ahead"]), equals=2)
    assert len(pod_log.runs["train"]) == 2
    wait_for(lambda: reasons(user), equals=["Finished"] * 2)
    assert len(pod_log.runs["train"]) == 4 and not pod_log.unschedulable


def test_a_job_that_no_node_matches_is_taken_back_and_runs_once_elsewhere(bed, user, start, pod_log):
    """Prometheus shows no node labels here."""
    start({"member1": [Node(8, 64)], "member2": [Node(8, 64, labels={"disk": "ssd"})], "member3": []})
    picky = job("picky", 2, annotations={RUN_SECONDS: "2"})
    picky["spec"]["template"]["spec"]["nodeSelector"] = {"disk": "ssd"}
    user.apply(picky)
    user.policy("batch", ALL_JOBS, placement=only("member1"), failoverAfterSeconds=5)
    assert "has pods that get no node" in user.wait_reason("Unschedulable", "batch")

    user.policy("batch", ALL_JOBS, failoverAfterSeconds=5)
    wait_for(lambda: reasons(user), equals=["Finished"])
    assert sorted(member for member, _ in pod_log.runs["picky"]) == ["member1"] * 2 + ["member2"] * 2
    assert pod_log.bound["picky"] == {"member2"}
    assert bed.members["member1"].api.find(*JOB, user.namespace, "picky") is None
    if bed.real:
        wait_for(lambda: is_true(bed.api.get(*JOB, user.namespace, "picky"), "Complete"))
