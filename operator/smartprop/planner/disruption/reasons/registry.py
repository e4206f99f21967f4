"""Every reason to move, the most pressing first."""

from collections.abc import Callable

from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.reasons.failback import fail_back
from smartprop.planner.disruption.reasons.late_scale import place_late
from smartprop.planner.disruption.reasons.overflow import empty_overflow
from smartprop.planner.disruption.reasons.placement import obey_placement
from smartprop.planner.disruption.reasons.rebalance import continue_rebalance
from smartprop.planner.disruption.reasons.request import MoveRequest
from smartprop.planner.disruption.reasons.spread import obey_spread
from smartprop.planner.disruption.reasons.stuck_rollout import unstick_rollout
from smartprop.planner.disruption.reasons.unhealthy import leave_unhealthy
from smartprop.planner.observe.cycle import Cycle

REASONS: tuple[Callable[[Decision, Cycle], MoveRequest | None], ...] = (
    unstick_rollout,
    obey_placement,
    leave_unhealthy,
    obey_spread,
    place_late,
    empty_overflow,
    continue_rebalance,
    fail_back,
)


def first_request(decision: Decision, cycle: Cycle) -> MoveRequest | None:
    return next((request for reason in REASONS if (request := reason(decision, cycle))), None)
