"""Everything that a status can report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import Enum, auto
from typing import NamedTuple

from smartprop.api.status import ConditionType
from smartprop.workloads.workload import Ref

type Conditions = tuple[ConditionType, ...]


class Reason(Enum):
    """In order of importance: a condition takes its reason from its first finding."""

    InvalidSpec = auto()
    PlanningFailed = auto()
    NotPropagated = auto()
    TooManyReplicas = auto()
    WriteRefused = auto()
    NameTaken = auto()
    NewerFormat = auto()
    NoEligibleCluster = auto()
    Conflict = auto()
    DuplicatedWorkload = auto()
    HeldByOtherPolicy = auto()
    MostClustersLost = auto()
    ClusterLost = auto()
    WaitingForFailover = auto()
    ApplyFailed = auto()
    PodsRefused = auto()
    Unschedulable = auto()
    DoesNotFit = auto()
    MoveBlocked = auto()
    RulesConflict = auto()
    RulesUnmet = auto()
    KindUnreadable = auto()
    UnknownKind = auto()
    WorkloadNotFound = auto()
    Suspended = auto()
    Moving = auto()
    Rebalancing = auto()
    Queued = auto()
    WaitingForNodes = auto()
    WaitingForTurn = auto()
    WaitingForKarmada = auto()
    UnknownCluster = auto()
    PodsFailing = auto()
    NoMetrics = auto()
    ClusterNotReady = auto()
    ReplicasOverridden = auto()
    BudgetBlocksDrains = auto()
    InvalidAnnotation = auto()
    NoUsageMetrics = auto()


class Shared(NamedTuple):
    """A finding in two parts, so that all who have one problem can be named in one sentence."""

    subject: str
    predicate: str


@dataclass(frozen=True)
class Finding:
    """A finding makes Ready false, Degraded true, or explains Moving."""

    reason: Reason
    message: str
    conditions: Conditions = ("Ready",)
    shared: Shared | None = None


def about(subject: Ref | str, reason: Reason, message: str, conditions: Conditions = ("Ready",)) -> Finding:
    return Finding(reason, f"{subject} {message}", conditions, Shared(str(subject), message))


def degraded(reason: Reason, message: str) -> Finding:
    return Finding(reason, message, ("Degraded",))


def show_split(split: dict[str, int]) -> str:
    return " ".join(f"{name}={count}" for name, count in sorted(split.items()) if count)


def show_names(names: Sequence[str], most: int = 10) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + f" and {more} more" * (more > 0)


def show_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def located(finding: Finding, namespace: str) -> Finding:
    """For a status that covers many namespaces."""
    if not namespace:
        return finding
    shared = finding.shared and finding.shared._replace(subject=f"{namespace}/{finding.shared.subject}")
    return replace(finding, message=f"In {namespace}: {finding.message}", shared=shared)


def sentences(findings: Iterable[Finding]) -> list[str]:
    """Each problem once, with the names of all who have it."""
    alike: dict[tuple[Reason, str], dict[str, Finding]] = {}
    for each in findings:
        subject, predicate = each.shared or ("", each.message)
        alike.setdefault((each.reason, predicate), {}).setdefault(subject, each)
    return [
        f"Each of {show_names(list(group))} {predicate}"
        if len(group) > 1
        else next(iter(group.values())).message
        for (_, predicate), group in alike.items()
    ]
