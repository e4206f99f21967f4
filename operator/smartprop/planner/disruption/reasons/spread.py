"""A split that breaks a spread constraint, a minimum or a group of clusters."""

from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.spreading import better_spread, breaks_rules
from smartprop.planner.disruption.reasons.request import MoveRequest, calm_caps, toward
from smartprop.planner.findings import show_split
from smartprop.planner.observe.cycle import Cycle


def obey_spread(decision: Decision, cycle: Cycle) -> MoveRequest | None:
    broken = not decision.dormant and breaks_rules(decision, cycle)
    target = broken and better_spread(decision, calm_caps(decision, cycle), cycle)
    if not target:
        return None
    move = toward(target, decision, cycle)
    surplus = {name: count for name, count in move.surplus.items() if cycle.is_ready(name)}
    cause = f"meet its spread rules with {show_split(target)}"
    return MoveRequest(cause, surplus, move.caps) if surplus else None
