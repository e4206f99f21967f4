"""Turns the status of any kind into that of a Deployment and a Job, which the planner knows."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from smartprop.api.schema import MAX_INT32, Json
from smartprop.workloads.custom.templates import count_at, dig, list_at, mapping_at

_ENDED = {"complete", "completed", "succeeded", "failed", "error", "terminated"}
_PHASES = ("phase",), ("state", "phase"), ("applicationState", "state"), ("jobDeploymentStatus",)
_TIMES = {
    "startTime": ("startTime", "startedAt", "lastSubmissionAttemptTime"),
    "completionTime": ("completionTime", "finishedAt", "endTime", "terminationTime"),
}
_READY = "readyReplicas", "availableReplicas"


def as_progress(status: Json) -> Json:
    held = (item for item in list_at(status, "conditions") if dig(item, "status") == "True")
    words = {str(word).lower() for word in (*(item.get("type") for item in held), *_phases(status))}
    progress: Json = {"active": len(list_at(status, "active"))}
    for name, keys in _TIMES.items():
        progress[name] = next(filter(None, (_time(status.get(key)) for key in keys)), None)
    if not words & {"complete", "completed", "succeeded"}:
        progress["completionTime"] = None  # A failure says nothing of how long a run takes.
    return progress | {"conditions": [{"type": "Complete", "status": "True"}] * bool(words & _ENDED)}


def as_reports(items: list[Any], kind: str) -> list[Json]:
    """A count of zero is often left out, so one member that reports its ready pods speaks for all."""
    statuses = [mapping_at(item, "status") for item in items]
    counted = kind == "ReplicaSet" or any(type(each.get(key)) is int for each in statuses for key in _READY)
    return [
        item
        | {
            "status": as_progress(status) | (_counts(status) if counted and status else {}),
            "uncounted": bool(item.get("applied")) and not counted,
        }
        for item, status in zip(items, statuses, strict=True)
    ]


def _counts(status: Json) -> Json:
    """Where a kind does not say which generation it describes, it is taken to be the latest."""
    available = count_at(status, "availableReplicas", default=count_at(status, "readyReplicas", default=0))
    ready = count_at(status, "readyReplicas", default=available)
    replicas, generation = count_at(status, "replicas", default=ready), count_at(status, "generation")
    observed = count_at(status, "observedGeneration", default=generation) if "generation" in status else 1
    return {
        "replicas": replicas,
        "readyReplicas": ready,
        "availableReplicas": available,
        "updatedReplicas": count_at(status, "updatedReplicas", default=replicas),
        "generation": generation,
        "observedGeneration": observed,
        "resourceTemplateGeneration": count_at(status, "resourceTemplateGeneration", default=0) or MAX_INT32,
    }


def _phases(status: Json) -> Iterator[object]:
    return (dig(status, *path) for path in _PHASES)


def _time(text: object) -> datetime | None:
    try:
        return datetime.fromisoformat(str(text))
    except ValueError:
        return None
