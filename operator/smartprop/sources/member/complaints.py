"""Why pods do not run, from their containers' statuses and from a member's Warning events."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from smartprop.sources.member.part import Part
from smartprop.workloads.complaints import Complaint, Symptom, quoted
from smartprop.workloads.registry import NEVER_PLACED
from smartprop.workloads.workload import Ref

WARNINGS = {"fieldSelector": "type=Warning"}
_OF_CONTROLLERS = "FailedCreate", "ReplicaSetCreateError"
# A pod's own status says only ContainerCreating for these.
_OF_PODS = "FailedMount", "FailedAttachVolume"
_STARTING = "", "ContainerCreating", "PodInitializing"
_PULLING = "ErrImagePull", "ImagePullBackOff"
_BACK_OFF = re.compile(r'^Back-off pulling image "[^"]*"(: (ErrImagePull: )?)?')
# In seconds. After a sound run the kubelet forgets a container's crashes too.
_SHORTEST_RUN, _SOUND_RUN, _LONGEST_START = 5, 600, 300


class _Detail(Part):
    reason: str = ""
    message: str = ""
    exit_code: int = 0
    started_at: datetime | None = None
    finished_at: datetime | None = None


class _State(Part):
    running: _Detail | None = None
    waiting: _Detail | None = None
    terminated: _Detail | None = None


class ContainerHealth(Part):
    name: str = ""
    image: str = ""
    ready: bool = False
    restart_count: int = 0
    state: _State | None = None
    last_state: _State | None = None

    @property
    def last_exit(self) -> _Detail | None:
        return self.last_state.terminated if self.last_state else None


def failure_of(container: ContainerHealth, *, may_end: bool) -> str:
    """The kubelet alternates between a failure and its back-off, and both give the same words."""
    waiting, ended = (
        (container.state.waiting, container.state.terminated) if container.state else (None, None)
    )
    if ended and (ended.exit_code or not may_end) and container.restart_count:
        return _exits(container, ended)
    if waiting is None or waiting.reason in _STARTING:
        return ""
    if waiting.reason == "CrashLoopBackOff":
        return _exits(container, container.last_exit)
    if waiting.reason in _PULLING:
        detail = _BACK_OFF.sub("", waiting.message)
        return quoted(f"cannot pull {container.image}: {detail}".removesuffix(": "))
    return quoted(f"{waiting.reason}: {waiting.message}".removesuffix(": "))


def next_try(container: ContainerHealth) -> Symptom | None:
    """A crash loop goes on while the container runs, until it is ready and has outlived its last run."""
    run, last = container.state.running if container.state else None, container.last_exit
    if container.restart_count < 2 or not (run and run.started_at and last):
        return None
    if not (last.started_at and last.finished_at):
        return None
    lasted = last.finished_at.timestamp() - last.started_at.timestamp()
    # One without probes is ready whenever it runs.
    proof = min(2 * max(lasted, _SHORTEST_RUN), _SOUND_RUN) if container.ready else _SOUND_RUN
    until = run.started_at.timestamp() + proof
    return Symptom(_exits(container, last), until=until) if lasted < _SOUND_RUN else None


def unreadiness(phase: str, message: str, since: datetime) -> Symptom:
    state = "starting" if phase == "Pending" else "not ready"
    words = f"{state} for {_LONGEST_START // 60} minutes or more: {message}".removesuffix(": ")
    return Symptom(quoted(words), after=since.timestamp() + _LONGEST_START)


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
