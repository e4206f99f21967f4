"""A rebalance that has its target, from the disruption queue or from a failback."""

from collections import Counter
from dataclasses import replace

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.readiness import opted_in
from smartprop.planner.disruption.reasons.request import MoveRequest, toward
from smartprop.planner.findings import show_split
from smartprop.planner.observe.cycle import Cycle


def continue_rebalance(decision: Decision, cycle: Cycle) -> MoveRequest | None:
    target = decision.record.target
    if not target or not opted_in(decision) or is_over(target, decision):
        return None
    request = toward(target, decision, cycle)
    if cycle.disruptions.defragmenting != decision.ref:
        return request
    return replace(request, cause=f"make room for another workload, toward {show_split(target)}")


def is_over(target: Split, decision: Decision) -> bool:
    """It is reached, or the workload was scaled."""
    return Counter(target) == decision.split or sum(target.values()) != decision.workload.replicas
