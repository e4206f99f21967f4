"""After a scale-down, which Karmada takes from every cluster, overflow clusters are emptied first."""

from collections import Counter

from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import request_for
from smartprop.planner.constrain.scaling import overflow_tier, own_tiers
from smartprop.planner.constrain.spreading import breaks_rules
from smartprop.planner.disruption.readiness import has_steady_count, may_tidy
from smartprop.planner.disruption.reasons.request import MoveRequest, calm_caps, toward
from smartprop.planner.findings import show_split
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.choice import choose
from smartprop.scheduling.model.division import divide


def empty_overflow(decision: Decision, cycle: Cycle) -> MoveRequest | None:
    due = decision.record.shrunk and has_steady_count(decision, cycle)
    if not (due and (target := without_overflow(decision, cycle))):
        return None
    move = toward(target, decision, cycle)
    return MoveRequest(
        f"move {show_split(move.surplus)} out of overflow after a scale-down", move.surplus, move.caps
    )


def without_overflow(decision: Decision, cycle: Cycle) -> Counter[str] | None:
    """With as many of the last tier's replicas in earlier ones as fit there."""
    if not (may_tidy(decision) and (tier := overflow_tier(decision, cycle))):
        return None
    layout, tiers = cycle.layout, own_tiers(decision, cycle)
    last = layout.by_name(layout.per_cluster(decision.split) * tiers[tier])
    surplus = Counter({name: count for name, count in last.items() if name not in decision.record.pinned})
    caps = layout.by_name(layout.per_cluster(calm_caps(decision, cycle)) * tiers[:tier].any(axis=0))
    request = request_for(decision, surplus.total(), caps, cycle, staying=decision.split - surplus)
    arriving = Counter(layout.by_name(choose(cycle.nodes, request, cycle.table)))
    target = decision.split + arriving - Counter(divide(arriving.total(), surplus, decision.workload.uid))
    return target if arriving and not breaks_rules(decision, cycle, target) else None
