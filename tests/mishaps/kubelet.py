"""Pods and events as a member's API shows them. The kubelet's words are written out: no bed runs one."""

from smartprop.sources.member.assembly import member_of
from smartprop.sources.member.objects import EVENT_KIND, MEMBER_KINDS
from smartprop.workloads.workload import Ref

(POD_KIND,) = (kind for kind in MEMBER_KINDS if kind.name == "Pod")
WEB, IMAGE = Ref("shop", "Deployment", "web"), "registry.example/web:v2"


def pod(phase="Pending", name="web-5d4-x1", conditions=(), **container):
    owner = {"kind": "ReplicaSet", "name": "web-5d4"}
    metadata = {
        "name": name,
        "namespace": "shop",
        "labels": {"pod-template-hash": "5d4"},
        "ownerReferences": [owner],
    }
    containers = [{"name": "app", "image": IMAGE, **container}]
    status = {"phase": phase, "conditions": list(conditions), "containerStatuses": containers}
    return POD_KIND.parse(
        {"metadata": metadata, "spec": {"nodeName": "one", "containers": [{"name": "app"}]}, "status": status}
    )


def waiting(reason, message="", **more):
    return pod(state={"waiting": {"reason": reason, "message": message}}, **more)


def crashing(reason, code):
    message = "back-off 40s restarting failed container=app pod=web-5d4-x1_shop(0f3c)"
    last = {"terminated": {"reason": reason, "exitCode": code}}
    return waiting("CrashLoopBackOff", message, phase="Running", lastState=last, restartCount=3)


def retried(reason, code, unready_at=0, **more):
    """Its container has been running again since second 30."""
    unready = {"type": "Ready", "status": "False", "lastTransitionTime": _time(unready_at)}
    last = {"terminated": {"reason": reason, "exitCode": code}}
    container = {"state": {"running": {"startedAt": _time(30)}}, "lastState": last, "restartCount": 3}
    return pod("Running", conditions=[unready], **container | more)


def _time(second):
    return f"2026-01-01T00:00:{second:02}Z"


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


def failure_in(*records):
    """What the member's API source makes of them."""
    (group,) = member_of(records, 0, "memberApi").pods[WEB]
    return group.failure
