"""Pods and events as a member's API shows them. The kubelet's words are written out: no bed runs one."""

from datetime import UTC, datetime, timedelta

from smartprop.sources.member.assembly import member_of
from smartprop.sources.member.objects import EVENT_KIND, MEMBER_KINDS
from smartprop.workloads.workload import Ref

(POD_KIND,) = (kind for kind in MEMBER_KINDS if kind.name == "Pod")
WEB, IMAGE = Ref("shop", "Deployment", "web"), "registry.example/web:v2"
_START = datetime(2026, 1, 1, tzinfo=UTC)


def pod(phase="Pending", name="web-5d4-x1", conditions=(), restart="Always", **container):
    owner = {"kind": "ReplicaSet", "name": "web-5d4"}
    metadata = {
        "name": name,
        "namespace": "shop",
        "labels": {"pod-template-hash": "5d4"},
        "ownerReferences": [owner],
    }
    containers = [{"name": "app", "image": IMAGE, **container}]
    status = {"phase": phase, "conditions": list(conditions), "containerStatuses": containers}
    spec = {"nodeName": "one", "restartPolicy": restart, "containers": [{"name": "app"}]}
    return POD_KIND.parse({"metadata": metadata, "spec": spec, "status": status})


def waiting(reason, message="", **more):
    return pod(state={"waiting": {"reason": reason, "message": message}}, **more)


def crashing(reason, code):
    message = "back-off 40s restarting failed container=app pod=web-5d4-x1_shop(0f3c)"
    last = {"terminated": {"reason": reason, "exitCode": code}}
    return waiting("CrashLoopBackOff", message, phase="Running", lastState=last, restartCount=3)


def retried(reason, code, lasted=20, **more):
    """Its container has been running again since second 0."""
    last = {"reason": reason, "exitCode": code, "startedAt": _time(-lasted - 10), "finishedAt": _time(-10)}
    container = {"state": {"running": {"startedAt": _time(0)}}, "lastState": {"terminated": last}}
    return pod("Running", **container | {"restartCount": 3} | more)


def unready(phase="Running", since=0, **more):
    ready = {"type": "Ready", "status": "False", "message": "containers with unready status: [app]"}
    return pod(phase, conditions=[ready | {"lastTransitionTime": _time(since)}], **more)


def _time(second):
    return f"{_START + timedelta(seconds=second):%Y-%m-%dT%H:%M:%SZ}"


def raw_event(kind, name, reason, message, second=0):
    at = _time(second)
    metadata = {"name": f"{name}.{second}", "namespace": "shop", "creationTimestamp": at}
    return {
        "metadata": metadata,
        "involvedObject": {"kind": kind, "name": name},
        "reason": reason,
        "message": message,
        "lastTimestamp": at,
    }


def event(*details):
    return EVENT_KIND.parse(raw_event(*details))


def failure_in(*records, second=0):
    """What the member's API source makes of them."""
    (group,) = member_of(records, 0, "memberApi").pods[WEB]
    return group.failure_at(_START.timestamp() + second)
