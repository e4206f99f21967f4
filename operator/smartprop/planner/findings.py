"""Everything that a status can report."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import Enum, auto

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
    NoMetrics = auto()
    ClusterNotReady = auto()
    ReplicasOverridden = auto()
    InvalidAnnotation = auto()
    NoUsageMetrics = auto()


@dataclass(frozen=True)
class Finding:
    """A finding makes Ready false, Degraded true, or explains Moving."""

    reason: Reason
    message: str
    conditions: Conditions = ("Ready",)


def about(ref: Ref, reason: Reason, message: str, conditions: Conditions = ("Ready",)) -> Finding:
    return Finding(reason, f"{ref} {message}", conditions)


def degraded(reason: Reason, message: str) -> Finding:
    return Finding(reason, message, ("Degraded",))


def show_split(split: dict[str, int]) -> str:
    return " ".join(f"{name}={count}" for name, count in sorted(split.items()) if count)


def show_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def located(finding: Finding, namespace: str) -> Finding:
    """For a status that covers many namespaces."""
    return replace(finding, message=f"In {namespace}: {finding.message}") if namespace else finding
