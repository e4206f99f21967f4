"""Conclude: names the spread rules that contradict each other, or that a split does not meet."""

from collections.abc import Iterator

import numpy as np

from smartprop.planner.constrain.decision import Case
from smartprop.planner.constrain.spreading import SpreadRules, rules_of
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle

_WHOLE = "its volumes, which keep it in one cluster without stateful.divide"


def report_spread(case: Case, cycle: Cycle) -> None:
    if case.frozen or not case.split.total():
        return
    rules = rules_of(case, cycle)
    if conflicts := [*_spread_conflicts(case, cycle), *_count_conflicts(case, rules, cycle)]:
        case.report(
            Reason.RulesConflict, f"cannot meet its rules: {'; '.join(conflicts)}. Relax one of them."
        )
    elif rules and not _is_moving(case) and (unmet := list(_unmet(case, rules, cycle))):
        case.report(Reason.RulesUnmet, f"{'; '.join(unmet)}. No split that does better has room now.")


def _is_moving(case: Case) -> bool:
    return any(finding.reason in (Reason.Moving, Reason.MoveBlocked) for finding in case.findings)


def _most_clusters(case: Case) -> int:
    constraints = case.policy.spec.placement.spread_constraints or ()
    return min(
        (each.max_groups for each in constraints if each.subject == "cluster" and each.max_groups), default=0
    )


def _spread_conflicts(case: Case, cycle: Cycle) -> Iterator[str]:
    """What no amount of room would reconcile with a minGroups."""
    constraints, replicas = case.policy.spec.placement.spread_constraints or (), case.workload.replicas
    most = _most_clusters(case)
    caps = {f"its {replicas} replicas": replicas, f"maxGroups {most} by cluster": most or replicas}
    if case.whole:
        caps[_WHOLE] = 1
    for constraint, grouping in zip(constraints, case.eligibility.groupings, strict=True):
        wanted = f"minGroups {grouping.least} by {constraint.subject}"
        allowed = cycle.layout.per_cluster(dict.fromkeys(case.eligibility.allowed, 1)) > 0
        if (available := int(grouping.used(allowed))) < grouping.least:
            yield f"{wanted} against the {available} that its clusters have"
        widest = int(grouping.members.sum(axis=0).max(initial=1))
        yield from (f"{wanted} against {why}" for why, cap in caps.items() if cap * widest < grouping.least)


def _count_conflicts(case: Case, rules: SpreadRules | None, cycle: Cycle) -> Iterator[str]:
    replicas, most = case.workload.replicas, _most_clusters(case)
    if case.whole and case.limit < replicas:
        yield f"maxReplicasPerCluster {case.limit} against {_WHOLE}"
    elif most and case.limit * most < replicas:
        yield f"maxReplicasPerCluster {case.limit} and maxGroups {most} against its {replicas} replicas"
    if rules and (least := rules.spread.least_each):
        split = cycle.layout.per_cluster(case.split)
        if rules.spread.shortfall(split, rules.owed) > np.maximum(split - least, 0).sum():
            yield f"minReplicasPerCluster {least} in each eligible cluster against its {replicas} replicas"


def _unmet(case: Case, rules: SpreadRules, cycle: Cycle) -> Iterator[str]:
    spread, split = rules.spread, cycle.layout.per_cluster(case.split)
    if split @ ~rules.group:
        yield "is not within one group of clusterAffinities"
    # A workload that goes whole has no groupings.
    for constraint, grouping in zip(
        case.policy.spec.placement.spread_constraints or (), spread.groupings, strict=False
    ):
        if not grouping.least <= (used := int(grouping.used(split > 0))) <= grouping.most:
            bound = f"minGroups {grouping.least}" if used < grouping.least else f"maxGroups {grouping.most}"
            yield f"uses {used} by {constraint.subject}, against {bound}"
    if spread.shortfall(split, rules.owed):
        short = cycle.layout.by_name((spread.least_each - split).clip(0) * rules.owed)
        yield f"has fewer than minReplicasPerCluster, {spread.least_each}, in {', '.join(list(short)[:10])}"
