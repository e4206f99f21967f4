"""The way back to the split from before an outage."""

from collections import Counter

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.spreading import breaks_rules
from smartprop.planner.disruption.readiness import is_calm, is_seen_at_rest, opted_in, steady_caps
from smartprop.planner.disruption.reasons.request import MoveRequest, toward
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import capacity_by_name
from smartprop.scheduling.model.division import divide


def fail_back(decision: Decision, cycle: Cycle) -> MoveRequest | None:
    """Once its clusters are steady and have the capacity."""
    home = _due(decision, cycle)
    if home is None or cycle.disruptions.rebalancing or _is_pointless(home, decision, cycle):
        return None
    caps = steady_caps(decision, cycle, decision.policy.spec.rebalance.stable_seconds)
    free = capacity_by_name(cycle.nodes, cycle.layout, cycle.requirements(decision.info))
    returning = Counter(home) - decision.split
    # The optimiser could undo a part of the way, which would then be tried again for ever.
    fits = all(min(caps.get(name, 0), free.get(name, 0)) >= count for name, count in returning.items())
    return toward(home, decision, cycle) if fits else None


def has_lapsed(decision: Decision, cycle: Cycle) -> bool:
    home = _due(decision, cycle)
    return home is not None and _is_pointless(home, decision, cycle)


def _due(decision: Decision, cycle: Cycle) -> Split | None:
    record, workload = decision.record, decision.workload
    if not record.failback or record.target or not opted_in(decision) or decision.unschedulable:
        return None
    at_rest = is_calm(decision, cycle) and is_seen_at_rest(decision, cycle)
    return divide(workload.replicas, record.failback, workload.uid) if at_rest else None


def _is_pointless(home: Split, decision: Decision, cycle: Cycle) -> bool:
    returning = Counter(home) - decision.split
    allowed = returning and returning.keys() <= set(decision.eligibility.allowed)
    return not allowed or breaks_rules(decision, cycle, home)
