"""Replicas that stay unready for longer than spec.failover.application tolerates."""

from collections import Counter

from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.reasons.request import MoveRequest, calm_caps
from smartprop.planner.findings import show_split
from smartprop.planner.observe.cycle import Cycle


def leave_unhealthy(decision: Decision, cycle: Cycle) -> MoveRequest | None:
    ready = Counter({name: decision.info.report(name).ready for name in decision.failing})
    surplus = Counter({name: decision.split[name] for name in sorted(decision.failing)}) - ready
    if not surplus:
        return None
    caps = {
        name: cap for name, cap in calm_caps(decision, cycle).items() if name not in decision.waits.unhealthy
    }
    return MoveRequest(f"move {show_split(surplus)}, which do not become ready", surplus, caps)
