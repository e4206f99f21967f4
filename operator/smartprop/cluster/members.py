"""What a source knows about one member cluster."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from smartprop.api.quantity import Amounts, metric_name
from smartprop.api.spec.selectors import Taint
from smartprop.workloads.complaints import Complaint, Symptom
from smartprop.workloads.pod.admission import LimitRange, RuntimeClass
from smartprop.workloads.pod.quotas import Bill, Quota
from smartprop.workloads.pod.traits import Namespaces, Traits
from smartprop.workloads.workload import Ref


@dataclass
class Node:
    name: str
    allocatable: Amounts = field(default_factory=dict)
    requested: Amounts = field(default_factory=dict)
    measured: Amounts = field(default_factory=dict)
    ready: bool = True
    cordoned: bool = False
    taints: list[Taint] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def usable(self) -> bool:
        return self.ready and not self.cordoned


@dataclass(slots=True)
class PodGroup:
    """The unfinished pods of one ReplicaSet, StatefulSet or Job."""

    size: Amounts = field(default_factory=dict)
    # Both by node name. Terminating pods take capacity and count as no replica.
    bound: Counter[str] = field(default_factory=Counter)
    terminating: Counter[str] = field(default_factory=Counter)
    unschedulable: int = 0
    newest_created: float = 0
    # Known only to a source that reads whole pods: all that have no node, and how rules and quotas see one.
    unbound: int = field(default=0, compare=False)
    traits: Traits | None = field(default=None, compare=False)
    bill: Bill | None = field(default=None, compare=False)
    # The node and the pod-deletion-cost of each bound pod that has one.
    deletion_costs: tuple[tuple[str, int], ...] = field(default=(), compare=False)
    oldest_created: float = field(default=0, compare=False)
    # From the same sources: why one of its pods has no node, and why one that has does not run.
    scheduler_words: str = ""
    failure: str = ""
    symptoms: tuple[Symptom, ...] = ()

    def failure_at(self, now: float) -> str:
        present = (each.words for each in self.symptoms if each.after <= now < each.until)
        return self.failure or next(present, "")


def newest(groups: list[PodGroup]) -> PodGroup:
    return max(groups, key=lambda group: (group.newest_created, group.unschedulable))


@dataclass(frozen=True, eq=False)
class Member:
    observed_at: float = 0
    nodes: list[Node] = field(default_factory=list)
    pods: dict[Ref, list[PodGroup]] = field(default_factory=dict)
    # The node labels that the source exports, in its spelling. None when it sees them all, as written.
    exported_labels: frozenset[str] | None = None
    # Why none of this can be trusted.
    problem: str = ""
    # Why load is judged by requests alone.
    usage_problem: str = ""
    source: Literal["memberApi", "prometheus", "files"] = "prometheus"
    # The node of every bound pod. None when the source does not show pods' labels, ports and rules.
    occupants: dict[Traits, list[str]] | None = None
    # Both by namespace.
    quotas: dict[str, list[Quota]] = field(default_factory=dict)
    limit_ranges: dict[str, list[LimitRange]] = field(default_factory=dict)
    namespaces: Namespaces = field(default_factory=dict)
    runtime_classes: dict[str, RuntimeClass] = field(default_factory=dict)
    # Extended resources that DRA serves, and of which the nodes may have fewer than we count.
    overstated_devices: frozenset[str] = frozenset()
    # Why its API did not show DRA's devices.
    device_problem: str = ""
    # What controllers have said of the pods that they could not create, and why its API did not show that.
    complaints: dict[Ref, Complaint] = field(default_factory=dict)
    event_problem: str = ""

    def label_key(self, key: str) -> str | None:
        """The key under which this member's nodes carry a label, or None if the source cannot see it."""
        if self.exported_labels is None:
            return key
        exported = re.sub("([a-z0-9])([A-Z])", r"\1_\2", metric_name(key)).lower()
        return exported if exported in self.exported_labels else None
