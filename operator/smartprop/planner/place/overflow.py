"""Sends what finds no fixed capacity to clusters that can grow."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import caps_of, request_for
from smartprop.planner.findings import Reason, show_split
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import quota_capacity
from smartprop.scheduling.choice import choose
from smartprop.scheduling.mask import capacity, limits
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.scoring.costs import COSTS
from smartprop.scheduling.scoring.objectives import Consolidate
from smartprop.scheduling.scoring.table import Table


def overflow(decision: Decision, short: int, found: Counter[str], cycle: Cycle) -> Counter[str]:
    """Takes capacity on nodes to come for up to `short` replicas, beyond the fixed capacity `found`."""
    short -= decision.growing.total()
    if short <= 0 or not cycle.free.autoscaling.pools:
        return Counter()
    autoscaling, info = cycle.free.autoscaling, decision.info
    staying = decision.split - Counter(decision.reassignable) + decision.growing + found
    request = request_for(decision, short, Counter(_caps(decision, cycle)) - found, cycle, staying)
    # Nodes to come are not scarce, so they have no prices. None is in use, so none can be drained.
    costs = COSTS if decision.policy.spec.objective == Consolidate.name else request.costs
    request = replace(request, replica=autoscaling.requirements(info), headroom=0, costs=costs)
    counts = choose(autoscaling.nodes, request, Table.empty())
    return Counter(autoscaling.take(info, cycle.layout.by_name(counts)))


def overflow_whole(
    decision: Decision, count: int, cycle: Cycle, reserved: Collection[int] = ()
) -> tuple[Counter[str], Counter[str]]:
    """All in the cluster that must grow least, and those of them that wait for nodes.

    Pods would take even `reserved` nodes first, so a reserved cluster with free ones is left out.
    """
    if not cycle.free.autoscaling.pools or decision.growing:
        return Counter(), Counter()
    layout, info = cycle.layout, decision.info
    request = request_for(decision, count, _caps(decision, cycle), cycle)
    fixed, to_come = (
        limits(cycle.nodes, request),
        capacity(cycle.free.autoscaling.nodes, cycle.free.autoscaling.requirements(info)),
    )
    holding = (to_come > 0) & ((fixed + to_come).clip(0, request.cap) >= count)
    holding[list(reserved)] &= fixed[list(reserved)] == 0
    tiers = [*group for group in request.groups] or [holding]
    candidates = next((tier & holding for tier in tiers if (tier & holding).any()), None)
    if candidates is None:
        return Counter(), Counter()
    name = cycle.nodes.clusters[int(((fixed + 1) * candidates).argmax())]
    per_node = bind(cycle.nodes, request.replica, layout.per_cluster({name: count}))
    cycle.free.take(info.ref, request.replica, per_node)
    return Counter({name: count}), Counter(
        cycle.free.autoscaling.take(info, {name: count - int(per_node.sum())})
    )


def _caps(decision: Decision, cycle: Cycle) -> Split:
    """Where headroom holds replicas back they would start in it, and no node would be added."""
    request = request_for(decision, 0, caps_of(decision, cycle), cycle)
    unhindered = limits(cycle.nodes, request) == limits(cycle.nodes, replace(request, headroom=0))
    return cycle.layout.by_name(
        quota_capacity(cycle.nodes, request.replica).clip(0, request.cap) * unhindered
    )


def report_overflow(decision: Decision) -> Decision:
    if not (waiting := decision.growing + decision.overflowing):
        return decision
    return decision.reporting(
        Reason.WaitingForNodes, f"waits for clusters to add nodes: {show_split(waiting)}."
    )
