"""The weights for a split. They are what Karmada scales by, even while the operator is down."""

from collections import Counter

import numpy as np

from smartprop.api.propagation import Division
from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import caps_of, request_for
from smartprop.planner.constrain.scaling import overflow_tier, own_tiers
from smartprop.planner.constrain.spreading import may_join
from smartprop.planner.disruption.readiness import are_ready
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.choice import choose
from smartprop.scheduling.model.division import divide
from smartprop.scheduling.model.weights import leaning


def division_of(decision: Decision, cycle: Cycle) -> Division:
    step, generated = decision.record.step, decision.info.generated
    if decision.division:
        return decision.division
    if generated and step and step.kind != "stop":
        return generated.division
    return Division(_leaning(decision, cycle) or _kept(decision, cycle) or dict(+decision.split))


def _leaning(decision: Decision, cycle: Cycle) -> Split | None:
    """Away from tainted and overflow clusters, and toward held ones, whose copy must not lose its share."""
    info, split = decision.info, +decision.split
    if not split or decision.frozen or decision.unplaced or info.workload.stateful:
        return None
    # Until its replicas are ready, the present weights may be keeping a scale-down away from the ready ones.
    if info.ours_stand and split == Counter(info.counts) and not are_ready(info, split):
        return None
    closed = {name for name in split if name in decision.eligibility.closed and cycle.is_ready(name)}
    shunned = closed | _in_overflow(decision, cycle)
    favoured = (split.keys() & decision.record.pinned) or split.keys() - shunned
    spare = _spare(decision, cycle) if closed == split.keys() else None
    return leaning(split, favoured, spare) if spare or 0 < len(favoured) < len(split) else None


def _in_overflow(decision: Decision, cycle: Cycle) -> set[str]:
    if not (tier := overflow_tier(decision, cycle)):
        return set()
    return set(cycle.layout.by_name(own_tiers(decision, cycle)[tier].astype(np.int64)))


def _spare(decision: Decision, cycle: Cycle) -> str | None:
    """A cluster for the next replica, where all of its own are closed. The last one chosen stays."""
    caps = {name: cap for name, cap in caps_of(decision, cycle).items() if may_join(decision, name, cycle)}
    if not caps or caps.keys() & decision.info.weights:
        return min(caps.keys() & decision.info.weights, default=None)
    best = cycle.layout.by_name(choose(cycle.nodes, request_for(decision, 1, caps, cycle), cycle.table))
    return next(iter(best), None)


def _kept(decision: Decision, cycle: Cycle) -> Split | None:
    """The present weights, if they give the split."""
    info, workload, split = decision.info, decision.workload, dict(+decision.split)
    weights = info.weights
    if not workload.stateful and not decision.frozen:
        # An empty share in a closed cluster would fill at the next scale-up.
        usable = {*split, *set(decision.eligibility.open) - decision.record.pinned.keys()}
        weights = {name: weight for name, weight in weights.items() if name in usable}
    surviving = all(name in cycle.snapshot.clusters for name in weights) or not workload.replicas
    ours = info.ours_stand or not split
    return (
        weights if ours and surviving and divide(workload.replicas, weights, workload.uid) == split else None
    )
