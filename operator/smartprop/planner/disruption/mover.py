"""The fifth phase: each workload's most pressing request gets its next step, under the fleet-wide cap."""

from collections.abc import Iterable
from dataclasses import replace

from smartprop.planner.constrain.decision import Attempt, Decision
from smartprop.planner.constrain.scaling import overflow_tier
from smartprop.planner.disruption.guard import protect
from smartprop.planner.disruption.machine import Aimed, Ended, Stage, Started, after, move_of
from smartprop.planner.disruption.readiness import (
    has_settled,
    has_steady_count,
    is_calm,
    is_stepping,
    opted_in,
)
from smartprop.planner.disruption.reasons.failback import has_lapsed
from smartprop.planner.disruption.reasons.registry import first_request
from smartprop.planner.disruption.reasons.request import MoveRequest
from smartprop.planner.disruption.steps import next_step
from smartprop.planner.findings import Conditions, Reason
from smartprop.planner.observe.cycle import Cycle


def move_each(decisions: Iterable[Decision], cycle: Cycle) -> tuple[list[Decision], Cycle]:
    moved = []
    for decision in decisions:
        moved.append(move(protect(decision, cycle), cycle))
        cycle = counting(decision, moved[-1], cycle)
    return moved, cycle


def counting(before: Decision, moved: Decision, cycle: Cycle) -> Cycle:
    """A move that will not be written holds nobody back."""
    if not moved.attempt or not moved.permission.takes_effect:
        return cycle
    under_way = cycle.disruptions
    if moved.attempt.optional and not before.record.target:
        under_way = replace(under_way, rebalancing=True)
    step = None if before.record.step else moved.record.step
    if step and step.kind == "surge":
        under_way = replace(under_way, steps=under_way.steps + 1)
    elif step and step.kind == "stop":
        lowered = {**under_way.lowered, moved.ref: moved.split}
        under_way = replace(under_way, steps=under_way.steps + 1, stops=under_way.stops + 1, lowered=lowered)
    return cycle.having(disruptions=under_way)


def move(decision: Decision, cycle: Cycle) -> Decision:
    if decision.frozen or not decision.split:
        return decision
    request = first_request(decision, cycle)
    if request is None:
        return _report(_tidied(decision, cycle))
    if request.target:
        decision = after(Aimed(request.target), decision, cycle.now)
    decision, obstacle = _step(decision, request, cycle)
    if obstacle or not request.target:
        decision = end_rebalance(decision, cycle)
    return _report(replace(decision, attempt=Attempt(request.cause, bool(request.target), obstacle)))


def end_rebalance(decision: Decision, cycle: Cycle) -> Decision:
    return after(Ended(begun=bool(decision.info.record.target)), decision, cycle.now)


def _tidied(decision: Decision, cycle: Cycle) -> Decision:
    """Forgets what no reason will take up again."""
    if (decision.record.shrunk or decision.record.late) and has_steady_count(decision, cycle):
        if has_settled(decision, cycle):
            decision = decision.recording(shrunk=False, late={})
        elif not overflow_tier(decision, cycle):
            decision = decision.recording(shrunk=False)
    record = decision.record
    if not (record.target or record.failback):
        return decision
    if not opted_in(decision):
        return after(Ended(begun=False), decision, cycle.now).recording(failback=None)
    if record.target and not record.step:
        return end_rebalance(decision, cycle)
    return decision.recording(failback=None) if has_lapsed(decision, cycle) else decision


def _step(decision: Decision, request: MoveRequest, cycle: Cycle) -> tuple[Decision, str]:
    """With an obstacle, unless the step was taken or only waits for its turn."""
    if not decision.movable:
        return decision, "its volumes would stay behind. Set spec.stateful.move to accept that"
    if any(decision.info.report(name).uncounted for name in decision.split):
        return decision, "its members report no readyReplicas, so nothing would show that a step is safe"
    if decision.record.retry_after > cycle.now:
        cause = decision.record.failure or "the new replicas did not become ready"
        return decision, f"in the last step {cause}. It was undone, and waits out the cooldown"
    under_way, settings = cycle.disruptions, cycle.settings
    crowded = under_way.steps >= settings.max_moves or (
        not decision.surge and under_way.stops >= settings.max_stops
    )
    idle = move_of(decision).stage(cycle.now) is Stage.IDLE
    if (crowded and not request.urgent) or not (idle and is_calm(decision, cycle)):
        return decision, ""
    if isinstance(found := next_step(decision, request, cycle), str):
        return decision, found
    return replace(after(Started(found.step), decision, cycle.now), division=found.division), ""


def _report(decision: Decision) -> Decision:
    optional = decision.attempt.optional if decision.attempt else bool(decision.record.target)
    conditions: Conditions = ("Moving",) if optional else ("Ready", "Moving")
    if decision.attempt is None:
        vacating = decision.record.step and decision.record.step.vacating
        message = f"waits for {'its old pods to end' if vacating else 'moved replicas to be ready'}."
        return decision.reporting(Reason.Moving, message, conditions) if is_stepping(decision) else decision
    cause, _, obstacle = decision.attempt
    if obstacle:
        return decision.reporting(Reason.MoveBlocked, f"cannot {cause}: {obstacle}.", conditions)
    takes = "would take" if decision.permission.advisory else "takes"
    reason = Reason.Rebalancing if optional else Reason.Moving
    return decision.reporting(reason, f"{takes} steps to {cause}.", conditions)
