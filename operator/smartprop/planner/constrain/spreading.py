"""Whether a split meets its group, its minimum and its spread constraints, and the nearest that does."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from smartprop.api.record import Split
from smartprop.cluster.arrays import Bools, Ints, first_of
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import caps_of, request_for, spread_of
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.choice import choose
from smartprop.scheduling.mask import limits
from smartprop.scheduling.spread import Spread, bounds

# A cluster that has just come back may go again.
_STEADY = 60


def may_join(decision: Decision, cluster: str, cycle: Cycle) -> bool:
    """Replicas there would break no maximum, and stay within one of clusterAffinities' groups."""
    used = cycle.layout.per_cluster(decision.split)
    joined = used + cycle.layout.per_cluster({cluster: 1}) > 0
    spread = spread_of(decision, used)
    grouped = any(not (joined & ~tiers.any(axis=0)).any() for tiers in decision.eligibility.groups)
    return grouped and not (spread and spread.excess(joined))


@dataclass(frozen=True, eq=False)
class SpreadRules:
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


def rules_of(decision: Decision, cycle: Cycle) -> SpreadRules | None:
    if not (decision.eligibility.grouped or decision.eligibility.groupings or decision.least_per_cluster):
        return None
    split = cycle.layout.per_cluster(decision.split)
    spread = spread_of(decision, split * 0) or Spread((), 0, split * 0)
    groups = tuple(decision.eligibility.groups)
    if decision.eligibility.grouped:
        groups = request_for(decision, 0, caps_of(decision, cycle), cycle, decision.split).groups or groups
    is_open = cycle.layout.per_cluster(dict.fromkeys(decision.eligibility.open, 1)) > 0
    reached = np.logical_or.accumulate(groups[0])
    enough = (row for row in reached if not split @ ~row and not spread.lack(row & is_open))
    # A misspelt name must not empty the cluster that was meant.
    group = reached[-1] | bool(decision.eligibility.unknown)
    return SpreadRules(spread, group, is_open & next(enough, reached[-1]))


def breaks_rules(decision: Decision, cycle: Cycle, split: Split | None = None) -> bool:
    """Judges the decision's own split, or another that it might move to."""
    judged = replace(decision, split=Counter(split)) if split else decision
    rules = rules_of(judged, cycle)
    return bool(rules and not decision.whole and any(rules.flaws(cycle.layout.per_cluster(judged.split))))


def better_spread(decision: Decision, caps: Split, cycle: Cycle) -> Split | None:
    """For a split that `breaks_rules`: the one with the fewest moves that comes closer, if there is one."""
    rules, split = rules_of(decision, cycle), cycle.layout.per_cluster(decision.split)
    if rules is None or decision.whole:
        return None
    clusters = cycle.snapshot.clusters
    steady = {name: cap for name, cap in caps.items() if clusters[name].since <= cycle.now - _STEADY}
    request, count = (
        replace(request_for(decision, 0, steady, cycle), spread=None, groups=()),
        int(split.sum()),
    )
    least, most = bounds(
        rules.spread, limits(cycle.nodes, request) * rules.owed + split * rules.group, count, split
    )
    target = _trimmed(split.clip(least, most), least, count)
    rest = replace(request, count=count - int(target.sum()), cap=most - np.maximum(target, split))
    target += choose(cycle.nodes, rest, cycle.table)
    improves = target.sum() == count and rules.flaws(target) < rules.flaws(split)
    return cycle.layout.by_name(target) if improves else None


def _trimmed(split: Ints, least: Ints, count: int) -> Ints:
    """Takes any surplus from the clusters furthest above their minimum."""
    order = np.argsort(least - split, kind="stable")
    split[order] -= first_of((split - least)[order], max(int(split.sum()) - count, 0))
    return split


def policy_obstacle(decision: Decision, cluster: str, cycle: Cycle) -> str:
    """The policy's rule that keeps one more replica out of a cluster that has capacity for it."""
    if decision.split.total() and not decision.split[cluster] and not may_join(decision, cluster, cycle):
        return "would exceed maxGroups, or is in another group of clusterAffinities"
    request = request_for(decision, 1, {cluster: 1}, cycle)
    return (
        "the rest is kept free by headroomPercent"
        if request.headroom and not limits(cycle.nodes, request).any()
        else ""
    )
