import pytest
from msgspec.structs import replace

from smartprop.sources.member.assembly import Assembly, member_of
from smartprop.workloads.complaints import MOST_CHARACTERS, quoted
from smartprop.workloads.workload import Ref
from tests.mishaps.kubelet import IMAGE, WEB, crashing, event, failure_in, pod, retried, unready, waiting

MOUNT = "Pod", "web-5d4-x1", "FailedMount", "no such volume"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('Error creating: pods "web-5d4-x1" is forbidden: exceeded quota: team', "exceeded quota: team"),
        ('(combined from similar events): Error creating: pods "web-1" is forbidden: no', "no"),
        ('create Pod db-0 in StatefulSet db failed error: pods "db-0" is forbidden: no', "no"),
        ("Error creating: Internal error occurred: down", "Internal error occurred: down"),
        (
            "Failed to apply all manifests (0/1): resource(kind=Job, shop/a) "
            "already exists in the cluster b and the",
            "already exists in the cluster and the",
        ),
        (
            "0/1 nodes are available: 1 x. no new claims to deallocate, preemption: 0/1 nodes",
            "0/1 nodes are available: 1 x",
        ),
        (
            '0/1 nodes are available: persistentvolumeclaim "a" not found. not found',
            '0/1 nodes are available: persistentvolumeclaim "a" not found',
        ),
        ("two\nlines \x1b[2J{0}", "two lines \\x1b[2J{0}"),
    ],
)
def test_words_lose_what_differs_from_one_try_to_the_next(text, words):
    assert quoted(text) == words == quoted(words)


@pytest.mark.parametrize("letter", ["x", "\x1b", '"'])
def test_words_are_bounded(letter):
    assert len(quoted(letter * 1_000_000)) == MOST_CHARACTERS


def test_a_failure_and_its_back_off_read_the_same():
    backing_off = waiting("ImagePullBackOff", f'Back-off pulling image "{IMAGE}": ErrImagePull: not found')
    assert (
        failure_in(backing_off)
        == failure_in(waiting("ErrImagePull", "not found"))
        == f"cannot pull {IMAGE}: not found"
    )


@pytest.mark.parametrize(("reason", "code"), [("Error", 1), ("Completed", 0)])
def test_each_stage_of_a_crash_loop_reads_the_same(reason, code):
    ended = pod("Running", state={"terminated": {"reason": reason, "exitCode": code}}, restartCount=2)
    loop = retried(reason, code), ended, crashing(reason, code)
    assert {failure_in(stage) for stage in loop} == {f"container app keeps exiting ({reason}, code {code})"}


@pytest.mark.parametrize(("ready", "end"), [(True, 60), (False, 600)])
def test_a_crash_loop_is_over_once_every_pod_has_outlived_its_last_run(ready, end):
    pods = [retried("Error", 1, lasted, ready=ready, name=f"web-5d4-{lasted}") for lasted in (20, 30)]
    assert [bool(failure_in(*pods, second=second)) for second in (end - 1, end)] == [True, False]


@pytest.mark.parametrize(("phase", "state"), [("Running", "not ready"), ("Pending", "starting")])
def test_pods_have_five_minutes_to_become_ready(phase, state):
    pods = unready(phase, since=100), unready(phase, since=0, name="web-5d4-x2")
    assert [failure_in(*pods, second=second) for second in (299, 300)] == [
        "",
        f"{state} for 5 minutes or more: containers with unready status: [app]",
    ]


@pytest.mark.parametrize(
    "record",
    [
        waiting("ContainerCreating"),
        pod("Running", state={"terminated": {"exitCode": 1}}),
        pod("Running", state={"terminated": {"exitCode": 0}}, restartCount=2, restart="OnFailure"),
        pod("Running", state={"running": {}}, lastState={"terminated": {"exitCode": 1}}, restartCount=9),
        retried("Error", 1, restartCount=1),
        retried("Unknown", 255, lasted=86400),
        unready(since=-3600, restart="Never"),
    ],
)
def test_starting_and_restarting_are_no_failures(record):
    assert failure_in(record) == ""


def test_an_event_explains_its_own_pod_until_that_runs():
    assembly, starting, mount = Assembly(), waiting("ContainerCreating"), event(*MOUNT)
    stages = [starting], [starting, mount], [pod("Running"), mount], [pod(name="web-5d4-x2"), mount]
    failures = [assembly.member(records, 0, "memberApi").pods[WEB][0].failure for records in stages]
    assert failures == ["", "no such volume", "", ""]


def test_an_event_does_not_explain_a_later_pod_of_the_same_name():
    mount = event(*MOUNT)
    again = replace(waiting("ContainerCreating"), created=mount.complaint.last + 1)
    assert member_of([again, mount], 0, "memberApi").pods[WEB][0].failure == ""


def test_the_latest_words_stand_and_date_from_their_first_event():
    tries = [(1, "old"), (2, "new"), (3, "new")]
    events = [event("ReplicaSet", "web-5d4", "FailedCreate", words, second) for second, words in tries]
    complaints = member_of(reversed(events), 0, "memberApi").complaints
    assert complaints.keys() == {WEB, Ref("shop", "ReplicaSet", "web-5d4")}
    assert (complaints[WEB].words, complaints[WEB].last - complaints[WEB].first) == ("new", 1)


@pytest.mark.parametrize(("kind", "reason"), [("Pod", "BackOff"), ("DaemonSet", "FailedCreate")])
def test_other_warnings_are_not_kept(kind, reason):
    assert event(kind, "web", reason, "words") is None
