"""Who belongs to which group."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from smartprop.api.policy import Policy
from smartprop.api.spec.placement import GroupTerm
from smartprop.planner.constrain.decision import Decision
from smartprop.workloads.workload import Ref, Workload


class Label(NamedTuple):
    """What the members of a group share. Those that are only advised on form groups of their own."""

    namespace: str
    key: str
    value: str
    advisory: bool

    def __str__(self) -> str:
        return f"{self.key}={self.value}"


def labels_of(policy: Policy, workload: Workload) -> tuple[Label | None, Label | None]:
    """For its affinity group and its anti-affinity group."""
    rules = policy.spec.placement.workload_affinity

    def label(term: GroupTerm | None) -> Label | None:
        if term is None or (value := workload.labels.get(term.group_by_label_key)) is None:
            return None
        return Label(workload.namespace, term.group_by_label_key, value, policy.spec.mode == "Recommend")

    return (label(rules.affinity), label(rules.anti_affinity)) if rules else (None, None)


@dataclass(frozen=True, eq=False)
class WorkloadGroup:
    """A workload that only has anti-affinity is a group by itself, with no label."""

    label: Label | None
    members: list[Decision]

    @cached_property
    def lasting(self) -> list[Decision]:
        """Those that each of its clusters must run. Jobs only visit one."""
        return [each for each in self.members if not each.workload.runs_to_completion]

    @property
    def core(self) -> list[Decision]:
        """Those that decide where it is."""
        return self.lasting or self.members

    @cached_property
    def clusters(self) -> set[str]:
        return {*clusters_of(each) for each in self.core}

    @cached_property
    def repels(self) -> Counter[Label]:
        return Counter(filter(None, (labels_of(each.policy, each.workload)[1] for each in self.members)))


def groups_of(decisions: Iterable[Decision]) -> list[WorkloadGroup]:
    """Without workloads that have nothing to run, or that run nowhere and may not be placed."""
    members: dict[Label | Ref, list[Decision]] = defaultdict(list)
    for each in decisions:
        together, apart = labels_of(each.policy, each.workload)
        idle = not each.workload.replicas or each.info.has_finished or (each.frozen and not clusters_of(each))
        if (together or apart) and not idle:
            members[together or each.ref].append(each)
    return [WorkloadGroup(key if isinstance(key, Label) else None, some) for key, some in members.items()]


def clusters_of(decision: Decision) -> set[str]:
    return set(decision.home or +decision.split)
