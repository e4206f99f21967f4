"""Whether a split meets its minimum per cluster and its spread constraints, and the nearest that does."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from smartprop.agent.choice import choose
from smartprop.agent.mask import limits
from smartprop.agent.spread import Spread, bounds
from smartprop.api.memory import Split
from smartprop.fleet.nodes import Ints
from smartprop.planner.case import Case
from smartprop.planner.cycle import Cycle
from smartprop.planner.findings import Reason

# A cluster that has just come back may go again.
_STEADY = 60


def may_join(case: Case, cluster: str, cycle: Cycle) -> bool:
    """Replicas there would break no maximum, and stay within one of clusterAffinities' groups."""
    used = cycle.layout.per_cluster(case.split)
    joined = used + cycle.layout.per_cluster({cluster: 1}) > 0
    spread = case.spread(used)
    grouped = any(not (joined & ~tiers.any(axis=0)).any() for tiers in case.eligibility.groups)
    return grouped and not (spread and spread.excess(joined))


def better_spread(case: Case, caps: Split, cycle: Cycle) -> Split | None:
    """The split with the fewest moves that comes closer to the rules, if there is one."""
    split = cycle.layout.per_cluster(case.split)
    spread = case.spread(split * 0)
    if spread is None or not any(flaws := _flaws(spread, split, _expected(case, cycle))):
        return None
    steady = {
        name: cap for name, cap in caps.items() if cycle.snapshot.clusters[name].since <= cycle.now - _STEADY
    }
    ask, count = case.ask(0, steady, cycle), int(split.sum())
    limit = limits(cycle.nodes, ask) * _expected(case, cycle) + split
    least, most = bounds(spread, limit, count, split)
    target = _trimmed(split.clip(least, most), least, count)
    rest = replace(ask, count=count - int(target.sum()), cap=most - np.maximum(target, split), spread=None)
    target += choose(cycle.nodes, rest, cycle.table)
    improves = target.sum() == count and _flaws(spread, target, _expected(case, cycle)) < flaws
    return cycle.layout.by_name(target) if improves else None


def _trimmed(split: Ints, least: Ints, count: int) -> Ints:
    """Takes any surplus from the clusters furthest above their minimum."""
    order = np.argsort(least - split, kind="stable")
    taken = np.minimum((split - least)[order].cumsum(), max(int(split.sum()) - count, 0))
    split[order] -= np.diff(taken, prepend=0)
    return split


def _flaws(spread: Spread, split: Ints, expected: Ints) -> tuple[int, int, int]:
    return int(spread.excess(split > 0)), int(spread.lack(split > 0)), spread.shortfall(split, expected)


def _expected(case: Case, cycle: Cycle) -> Ints:
    """The clusters that are owed the minimum: the open ones, in the tiers that the workload has reached."""
    used = cycle.layout.per_cluster(case.split) > 0
    expected = cycle.layout.per_cluster(dict.fromkeys(case.eligibility.open, 1))
    for tiers in case.eligibility.groups_from(used)[:1]:
        reached = np.logical_or.accumulate(tiers)
        spread = case.spread(expected * 0)
        enough = (
            row for row in reached if not (used & ~row).any() and not (spread and spread.lack(row * expected))
        )
        expected = expected * next(enough, reached[-1])
    return expected


def report_spread(case: Case, cycle: Cycle) -> None:
    if case.frozen or not case.split.total():
        return
    if conflicts := list(_conflicts(case, cycle)):
        case.report(
            Reason.RulesConflict, f"cannot meet its rules: {'; '.join(conflicts)}. Relax one of them."
        )
    elif not any(item.reason in (Reason.Moving, Reason.MoveBlocked) for item in case.findings) and (
        unmet := list(_unmet(case, cycle))
    ):
        case.report(Reason.RulesUnmet, f"{'; '.join(unmet)}. No split that does better has room now.")


def _conflicts(case: Case, cycle: Cycle) -> Iterator[str]:
    """Pairs of rules that no amount of room would reconcile."""
    placement, replicas = case.policy.spec.placement, case.workload.replicas
    rules, least = placement.spread_constraints or [], placement.min_replicas_per_cluster or 0
    allowed = cycle.layout.per_cluster(dict.fromkeys(case.eligibility.allowed, 1)) > 0
    most = min(
        (rule.max_groups for rule in rules if rule.subject == "cluster" and rule.max_groups), default=0
    )
    room_for = {f"its {replicas} replicas": replicas, f"maxGroups {most} by cluster": most or replicas}
    if case.whole:
        room_for["volumes, which keep it in one cluster without stateful.divide"] = 1
    for rule, grouping in zip(rules, case.eligibility.groupings, strict=True):
        wanted = f"minGroups {rule.min_groups} by {rule.subject}"
        if (available := int(grouping.used(allowed))) < rule.min_groups:
            yield f"{wanted} against the {available} that its clusters have"
        widest = int(grouping.members.sum(axis=0).max(initial=1))
        yield from (
            f"{wanted} against {why}" for why, cap in room_for.items() if cap * widest < rule.min_groups
        )
    if least and (spread := case.spread(allowed * 0)):
        split = cycle.layout.per_cluster(case.split)
        if spread.shortfall(split, _expected(case, cycle)) > np.maximum(split - least, 0).sum():
            yield f"minReplicasPerCluster {least} in each eligible cluster against its {replicas} replicas"
    clusters = min(most or len(case.eligibility.allowed), len(case.eligibility.allowed))
    if most and case.limit * clusters < replicas:
        yield f"maxReplicasPerCluster {case.limit} and maxGroups {most} against its {replicas} replicas"


def _unmet(case: Case, cycle: Cycle) -> Iterator[str]:
    placement, split = case.policy.spec.placement, cycle.layout.per_cluster(case.split)
    if not (spread := case.spread(split * 0)):
        return
    for rule, grouping in zip(placement.spread_constraints or (), spread.groupings, strict=True):
        if not grouping.least <= (used := int(grouping.used(split > 0))) <= grouping.most:
            bound = f"minGroups {grouping.least}" if used < grouping.least else f"maxGroups {grouping.most}"
            yield f"uses {used} by {rule.subject}, against {bound}"
    if spread.shortfall(split, expected := _expected(case, cycle)):
        short = cycle.layout.by_name(expected * (split < spread.least_each))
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
