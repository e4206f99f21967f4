"""The fifth phase: each workload's most pressing request gets its next step, under the fleet-wide cap."""

from collections.abc import Iterable
from dataclasses import replace

from smartprop.planner.constrain.decision import Attempt, Decision
from smartprop.planner.disruption.machine import Aimed, Ended, after
from smartprop.planner.disruption.readiness import is_calm, opted_in
from smartprop.planner.disruption.reasons.failback import has_lapsed
from smartprop.planner.disruption.reasons.registry import first_request
from smartprop.planner.disruption.reasons.request import MoveRequest
from smartprop.planner.disruption.steps import next_step
from smartprop.planner.findings import Conditions, Reason
from smartprop.planner.observe.cycle import Cycle


def move_each(decisions: Iterable[Decision], cycle: Cycle) -> tuple[list[Decision], Cycle]:
    moved = []
    for decision in decisions:
        moved.append(move(decision, cycle))
        cycle = counting(decision, moved[-1], cycle)
    return moved, cycle


def counting(before: Decision, moved: Decision, cycle: Cycle) -> Cycle:
    """A move that will not be written holds nobody back."""
    if not moved.attempt or not moved.permission.takes_effect:
        return cycle
    under_way = cycle.disruptions
    if moved.attempt.optional and not before.record.target:
        under_way = replace(under_way, rebalancing=True)
    if moved.record.step and not before.record.step:
        lowered = {**under_way.lowered, moved.ref: moved.split}
        under_way = replace(under_way, steps=under_way.steps + 1, lowered=lowered)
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
    """Forgets a target or a failback that no reason will take up again."""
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
    if decision.record.retry_after > cycle.now:
        return (
            decision,
            "the last step's replicas did not become ready. It was undone, and waits out the cooldown",
        )
    crowded = cycle.disruptions.steps >= cycle.settings.max_moves and not request.urgent
    if crowded or not is_calm(decision, cycle):
        return decision, ""
    step = next_step(decision, request, cycle)
    return (decision, step) if isinstance(step, str) else (after(step, decision, cycle.now), "")


def _report(decision: Decision) -> Decision:
    if decision.attempt is None:
        message = "waits for moved replicas to be ready."
        return decision.reporting(Reason.Moving, message, ("Moving",)) if decision.record.step else decision
    cause, optional, obstacle = decision.attempt
    conditions: Conditions = ("Moving",) if optional else ("Ready", "Moving")
    if obstacle:
        return decision.reporting(Reason.MoveBlocked, f"cannot {cause}: {obstacle}.", conditions)
    takes = "would take" if decision.permission.advisory else "takes"
    reason = Reason.Rebalancing if optional else Reason.Moving
    return decision.reporting(reason, f"{takes} steps to {cause}.", conditions)
