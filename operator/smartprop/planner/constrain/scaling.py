"""Karmada divides a new count by the old ratio. This finds the replicas that it has added."""

from collections import Counter
from dataclasses import replace

import numpy as np

from smartprop.cluster.arrays import Bools
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.model.division import divide


def with_scale(decision: Decision, cycle: Cycle) -> Decision:
    info, was, replicas = decision.info, decision.record.replicas, decision.workload.replicas
    if was is None or was == replicas or not (decision.permission.enforced and info.ours_stand):
        return decision
    shrunk = decision.record.shrunk or (replicas < was and bool(overflow_tier(decision, cycle)))
    decision = replace(decision.recording(scaled_at=cycle.now, shrunk=shrunk), scaled=True)
    # New ordinals find the volumes that an earlier scale-up left, if they follow the same ratio.
    if info.workload.stateful or info.record.step or info.copied:
        return decision
    earlier = divide(
        was,
        {name: info.weights[name] for name in info.weights.keys() & cycle.history.clusters},
        info.workload.uid,
    )
    kept = {name: max(earlier.get(name, 0), info.report(name).ready) for name in info.counts}
    added = Counter(info.counts) - Counter(kept)
    # Lowering a count in mid-rollout stops old pods. A stale cluster keeps its share.
    later = Counter({name: count for name, count in added.items() if info.report(name).rolling})
    now = {
        name: count
        for name, count in added.items()
        if name not in later and (cycle.sees(name) or name in decision.eligibility.closed)
    }
    late = Counter(decision.record.late) + later - (Counter(earlier) - Counter(info.counts))
    return replace(decision.recording(late=dict(late)), added=Counter(now))


def overflow_tier(decision: Decision, cycle: Cycle) -> int:
    """The last tier of its group of clusters that it uses. 0 is the first choice."""
    if not decision.eligibility.grouped:
        return 0
    used = np.flatnonzero(own_tiers(decision, cycle) @ cycle.layout.per_cluster(decision.split))
    return int(used.max(initial=0))


def own_tiers(decision: Decision, cycle: Cycle) -> Bools:
    """[tiers, clusters] of the group that has most of it. A cluster counts in the first tier that has it."""
    split = cycle.layout.per_cluster(decision.split)
    tiers = max(decision.eligibility.groups, key=lambda each: int(split @ each.any(axis=0)))
    return np.asarray(tiers & (tiers.cumsum(axis=0) == 1))
