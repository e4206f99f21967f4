"""Why pods do not run, from their containers' statuses and from a member's Warning events."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from smartprop.sources.member.part import Part
from smartprop.workloads.complaints import Complaint, quoted
from smartprop.workloads.registry import NEVER_PLACED
from smartprop.workloads.workload import Ref

WARNINGS = {"fieldSelector": "type=Warning"}
_OF_CONTROLLERS = "FailedCreate", "ReplicaSetCreateError"
# A pod's own status says only ContainerCreating for these.
_OF_PODS = "FailedMount", "FailedAttachVolume"
_STARTING = "", "ContainerCreating", "PodInitializing"
_PULLING = "ErrImagePull", "ImagePullBackOff"
_BACK_OFF = re.compile(r'^Back-off pulling image "[^"]*"(: (ErrImagePull: )?)?')


class _Detail(Part):
    reason: str = ""
    message: str = ""
    exit_code: int = 0


class _Run(Part):
    started_at: datetime | None = None


class _State(Part):
    running: _Run | None = None
    waiting: _Detail | None = None
    terminated: _Detail | None = None


class ContainerHealth(Part):
    name: str = ""
    image: str = ""
    ready: bool = False
    restart_count: int = 0
    state: _State | None = None
    last_state: _State | None = None


def failure_of(container: ContainerHealth, unready_since: datetime | None) -> str:
    """The kubelet alternates between a try, its failure and a back-off, and all give the same words."""
    if not (state := container.state):
        return ""
    waiting, earlier = state.waiting, container.last_state.terminated if container.last_state else None
    if state.terminated and state.terminated.exit_code and container.restart_count:
        return _exits(container, state.terminated)
    if earlier and _is_retried(container, state.running, unready_since):
        return _exits(container, earlier)
    if waiting is None or waiting.reason in _STARTING:
        return ""
    if waiting.reason == "CrashLoopBackOff":
        return _exits(container, earlier)
    if waiting.reason in _PULLING:
        detail = _BACK_OFF.sub("", waiting.message)
        return quoted(f"cannot pull {container.image}: {detail}".removesuffix(": "))
    return quoted(f"{waiting.reason}: {waiting.message}".removesuffix(": "))


def _is_retried(container: ContainerHealth, run: _Run | None, unready_since: datetime | None) -> bool:
    """It has exited more than once, and has not been ready since. Older restarts are only history."""
    if container.ready or container.restart_count < 2 or not (run and run.started_at and unready_since):
        return False
    return unready_since.timestamp() <= run.started_at.timestamp()


def _exits(container: ContainerHealth, ended: _Detail | None) -> str:
    how = f" ({ended.reason or 'Error'}, code {ended.exit_code})" if ended else ""
    return quoted(f"container {container.name} keeps exiting{how}")


class _EventMetadata(Part):
    name: str = ""
    namespace: str = ""
    creation_timestamp: datetime | None = None


class _Subject(Part):
    kind: str = ""
    name: str = ""


class Event(Part):
    metadata: _EventMetadata
    involved_object: _Subject | None = None
    reason: str = ""
    message: str = ""
    last_timestamp: datetime | None = None


class EventRecord(NamedTuple):
    subject: Ref
    complaint: Complaint


def event_record(event: Event) -> EventRecord | None:
    """It speaks only for its own namespace, whatever object it names."""
    subject, created = event.involved_object, event.metadata.creation_timestamp
    if not (subject and created) or subject.kind in NEVER_PLACED:
        return None
    if event.reason not in (_OF_PODS if subject.kind == "Pod" else _OF_CONTROLLERS):
        return None
    times = created.timestamp(), (event.last_timestamp or created).timestamp()
    ref = Ref(event.metadata.namespace, subject.kind, subject.name)
    return EventRecord(ref, Complaint(quoted(event.message), *times))


def by_subject(events: Iterable[EventRecord]) -> dict[Ref, Complaint]:
    """The latest words about each object. A ReplicaSet's also count for the Deployment in its name."""
    found: dict[Ref, Complaint] = {}
    for subject, complaint in sorted(events, key=lambda event: (event.complaint.last, event)):
        parent = Ref(subject.namespace, "Deployment", subject.name.rpartition("-")[0])
        for ref in (subject, parent) if subject.kind == "ReplicaSet" else (subject,):
            # Words that name a pod make each attempt an event of its own.
            earlier = found.get(ref, complaint)
            first = earlier.first if earlier.words == complaint.words else complaint.first
            found[ref] = complaint._replace(first=min(first, complaint.first))
    return found
