"""Whether a split meets its group, its minimum and its spread constraints, and the nearest that does."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from smartprop.agent.choice import choose
from smartprop.agent.mask import limits
from smartprop.agent.spread import Spread, bounds
from smartprop.api.memory import Split
from smartprop.fleet.nodes import Bools, Ints
from smartprop.planner.case import Case
from smartprop.planner.cycle import Cycle
from smartprop.planner.findings import Reason

# A cluster that has just come back may go again.
_STEADY = 60
_WHOLE = "its volumes, which keep it in one cluster without stateful.divide"


def may_join(case: Case, cluster: str, cycle: Cycle) -> bool:
    """Replicas there would break no maximum, and stay within one of clusterAffinities' groups."""
    used = cycle.layout.per_cluster(case.split)
    joined = used + cycle.layout.per_cluster({cluster: 1}) > 0
    spread = case.spread(used)
    grouped = any(not (joined & ~tiers.any(axis=0)).any() for tiers in case.eligibility.groups)
    return grouped and not (spread and spread.excess(joined))


@dataclass(frozen=True, eq=False)
class _Rules:
    spread: Spread
    group: Bools  # the one of clusterAffinities that the workload should be in
    owed: Bools  # the open clusters of the tiers that it has reached, each owed the minimum

    def flaws(self, split: Ints) -> tuple[int, ...]:
        spread, used = self.spread, split > 0
        strays = split @ ~self.group
        return (
            int(strays),
            int(spread.excess(used)),
            int(spread.lack(used)),
            spread.shortfall(split, self.owed),
        )


def _rules_of(case: Case, cycle: Cycle) -> _Rules | None:
    placement = case.policy.spec.placement
    if not (case.eligibility.grouped or placement.spread_constraints or placement.min_replicas_per_cluster):
        return None
    split = cycle.layout.per_cluster(case.split)
    spread = case.spread(split * 0) or Spread((), 0, split * 0)
    tiers = (case.ask(0, case.caps(cycle), cycle, case.split).groups or case.eligibility.groups)[0]
    is_open = cycle.layout.per_cluster(dict.fromkeys(case.eligibility.open, 1)) > 0
    reached = np.logical_or.accumulate(tiers)
    enough = (row for row in reached if not split @ ~row and not spread.lack(row & is_open))
    # A misspelt name must not empty the cluster that was meant.
    group = reached[-1] | bool(case.eligibility.unknown)
    return _Rules(spread, group, is_open & next(enough, reached[-1]))


def breaks_rules(case: Case, cycle: Cycle, split: Split | None = None) -> bool:
    """Judges the case's own split, or another that it might move to."""
    judged = replace(case, split=Counter(split)) if split else case
    rules = _rules_of(judged, cycle)
    return bool(rules and not case.whole and any(rules.flaws(cycle.layout.per_cluster(judged.split))))


def better_spread(case: Case, caps: Split, cycle: Cycle) -> Split | None:
    """For a split that `breaks_rules`: the one with the fewest moves that comes closer, if there is one."""
    rules, split = _rules_of(case, cycle), cycle.layout.per_cluster(case.split)
    if rules is None or case.whole:
        return None
    clusters = cycle.snapshot.clusters
    steady = {name: cap for name, cap in caps.items() if clusters[name].since <= cycle.now - _STEADY}
    ask, count = replace(case.ask(0, steady, cycle), spread=None, groups=()), int(split.sum())
    least, most = bounds(
        rules.spread, limits(cycle.nodes, ask) * rules.owed + split * rules.group, count, split
    )
    target = _trimmed(split.clip(least, most), least, count)
    rest = replace(ask, count=count - int(target.sum()), cap=most - np.maximum(target, split))
    target += choose(cycle.nodes, rest, cycle.table)
    improves = target.sum() == count and rules.flaws(target) < rules.flaws(split)
    return cycle.layout.by_name(target) if improves else None


def _trimmed(split: Ints, least: Ints, count: int) -> Ints:
    """Takes any surplus from the clusters furthest above their minimum."""
    order = np.argsort(least - split, kind="stable")
    taken = np.minimum((split - least)[order].cumsum(), max(int(split.sum()) - count, 0))
    split[order] -= np.diff(taken, prepend=0)
    return split


def report_spread(case: Case, cycle: Cycle) -> None:
    if case.frozen or not case.split.total():
        return
    rules = _rules_of(case, cycle)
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


def _count_conflicts(case: Case, rules: _Rules | None, cycle: Cycle) -> Iterator[str]:
    replicas, most = case.workload.replicas, _most_clusters(case)
    if case.whole and case.limit < replicas:
        yield f"maxReplicasPerCluster {case.limit} against {_WHOLE}"
    elif most and case.limit * most < replicas:
        yield f"maxReplicasPerCluster {case.limit} and maxGroups {most} against its {replicas} replicas"
    if rules and (least := rules.spread.least_each):
        split = cycle.layout.per_cluster(case.split)
        if rules.spread.shortfall(split, rules.owed) > np.maximum(split - least, 0).sum():
            yield f"minReplicasPerCluster {least} in each eligible cluster against its {replicas} replicas"


def _unmet(case: Case, rules: _Rules, cycle: Cycle) -> Iterator[str]:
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


def policy_obstacle(case: Case, cluster: str, cycle: Cycle) -> str:
    """The policy's rule that keeps one more replica out of a cluster that has room for it."""
    if case.split.total() and not case.split[cluster] and not may_join(case, cluster, cycle):
        return "would exceed maxGroups, or is in another group of clusterAffinities"
    ask = case.ask(1, {cluster: 1}, cycle)
    return (
        "the rest is kept free by headroomPercent"
        if ask.headroom and not limits(cycle.nodes, ask).any()
        else ""
    )
