"""Names the spread rules that contradict each other, or that a split does not meet."""

from collections.abc import Iterator

import numpy as np

from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.spreading import SpreadRules, rules_of
from smartprop.planner.disruption.readiness import is_stepping
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle

_WHOLE = "its volumes, which keep it in one cluster without stateful.divide"


def report_spread(decision: Decision, cycle: Cycle) -> Decision:
    if decision.frozen or decision.dormant or not decision.split.total():
        return decision
    rules = rules_of(decision, cycle)
    if conflicts := [*_spread_conflicts(decision, cycle), *_count_conflicts(decision, rules, cycle)]:
        message = f"cannot meet its rules: {'; '.join(conflicts)}. Relax one of them."
        return decision.reporting(Reason.RulesConflict, message)
    if rules and not _is_moving(decision) and (unmet := list(_unmet(decision, rules, cycle))):
        return decision.reporting(
            Reason.RulesUnmet, f"{'; '.join(unmet)}. No split that does better has room now."
        )
    return decision


def _is_moving(decision: Decision) -> bool:
    attempt = decision.attempt
    return bool(attempt.obstacle or not attempt.optional) if attempt else is_stepping(decision)


def _most_clusters(decision: Decision) -> int:
    constraints = decision.policy.spec.placement.spread_constraints or ()
    return min(
        (each.max_groups for each in constraints if each.subject == "cluster" and each.max_groups), default=0
    )


def _spread_conflicts(decision: Decision, cycle: Cycle) -> Iterator[str]:
    """What no amount of capacity would reconcile with a minGroups."""
    constraints, replicas = (
        decision.policy.spec.placement.spread_constraints or (),
        decision.workload.replicas,
    )
    most = _most_clusters(decision)
    caps = {f"its {replicas} replicas": replicas, f"maxGroups {most} by cluster": most or replicas}
    if decision.whole:
        caps[_WHOLE] = 1
    for constraint, grouping in zip(constraints, decision.eligibility.groupings, strict=True):
        wanted = f"minGroups {grouping.least} by {constraint.subject}"
        allowed = cycle.layout.per_cluster(dict.fromkeys(decision.eligibility.allowed, 1)) > 0
        if (available := int(grouping.used(allowed))) < grouping.least:
            yield f"{wanted} against the {available} that its clusters have"
        widest = int(grouping.members.sum(axis=0).max(initial=1))
        yield from (f"{wanted} against {why}" for why, cap in caps.items() if cap * widest < grouping.least)


def _count_conflicts(decision: Decision, rules: SpreadRules | None, cycle: Cycle) -> Iterator[str]:
    replicas, most = decision.workload.replicas, _most_clusters(decision)
    if decision.whole and decision.limit < replicas:
        yield f"maxReplicasPerCluster {decision.limit} against {_WHOLE}"
    elif most and decision.limit * most < replicas:
        yield f"maxReplicasPerCluster {decision.limit} and maxGroups {most} against its {replicas} replicas"
    if rules and (least := rules.spread.least_each):
        split = cycle.layout.per_cluster(decision.split)
        if rules.spread.shortfall(split, rules.owed) > np.maximum(split - least, 0).sum():
            yield f"minReplicasPerCluster {least} in each eligible cluster against its {replicas} replicas"


def _unmet(decision: Decision, rules: SpreadRules, cycle: Cycle) -> Iterator[str]:
    spread, split = rules.spread, cycle.layout.per_cluster(decision.split)
    if split @ ~rules.group:
        yield "is not within one group of clusterAffinities"
    # A workload that goes whole has no groupings.
    for constraint, grouping in zip(
        decision.policy.spec.placement.spread_constraints or (), spread.groupings, strict=False
    ):
        if not grouping.least <= (used := int(grouping.used(split > 0))) <= grouping.most:
            bound = f"minGroups {grouping.least}" if used < grouping.least else f"maxGroups {grouping.most}"
            yield f"uses {used} by {constraint.subject}, against {bound}"
    if spread.shortfall(split, rules.owed):
        short = cycle.layout.by_name((spread.least_each - split).clip(0) * rules.owed)
        yield f"has fewer than minReplicasPerCluster, {spread.least_each}, in {', '.join(list(short)[:10])}"
