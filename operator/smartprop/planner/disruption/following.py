"""The third phase: what has become of each step that is under way."""

from collections import Counter
from dataclasses import replace

from smartprop.api.record import Split, Step
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.availability import ready_in, ready_loss, spare_ready
from smartprop.planner.disruption.machine import Arrived, Failed, MoveEvent, Overtaken, after
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import WorkloadInfo


def follow(decision: Decision, cycle: Cycle) -> Decision:
    if not (step := decision.record.step or _recovered(decision)):
        return decision
    decision = replace(decision.recording(step=step), reassignable={})
    # What cannot be written is not undone, or the status would show a split that Karmada never gets.
    if decision.policy.spec.hands_off and not decision.info.held:
        return decision
    event = _outcome(decision, step, cycle)
    return after(event, decision, cycle.now) if event else decision


def is_confirmed(info: WorkloadInfo, weights: Split) -> bool:
    """A binding that lacks the hold is still to get the step's weights, whatever it shows now."""
    scheduled = info.binding is not None and info.binding.held == info.held and info.is_scheduled(weights)
    return scheduled and (not info.generated or info.generated.weights == weights)


def _recovered(decision: Decision) -> Step | None:
    """Rebuilds a held step whose annotation is gone, since lifting the hold blindly would stop pods."""
    info, held = decision.info, decision.info.held
    if info.record.written_at or len(held) != 1 or not info.report(held[0]).rolling:
        return None
    report, before = info.report(held[0]), Counter(decision.split)
    others = sorted(before.keys() - held, key=lambda name: info.report(name).ready - before[name])
    for name in others:
        while before[name] and info.workload.with_surge(before[held[0]]) < report.replicas + report.uncreated:
            before.update({name: -1, held[0]: 1})
    awaits = {name: decision.split[name] for name in decision.split - before}
    return Step(before=dict(+before), awaits=awaits, held=held[0]) if awaits else None


def _outcome(decision: Decision, step: Step, cycle: Cycle) -> MoveEvent | None:
    """None while the step goes on. So does one whose hold cannot be lifted safely yet."""
    replicas, split = decision.workload.replicas, decision.split
    if decision.info.holder or sum(step.before.values()) > replicas:
        return Overtaken(_returned(decision, step, cycle))
    changed = [name for name in {*step.before, *step.awaits} if step.before.get(name) != split.get(name)]
    overtaken = sum(step.before.values()) != replicas or not all(map(cycle.is_ready, changed))
    if overtaken or not decision.permission.enforced:
        return _if_safe(Overtaken(_returned(decision, step, cycle)), decision, step, cycle)
    if decision.in_force and _has_arrived(decision, step, cycle):
        return Arrived()
    timed_out = cycle.now - decision.record.written_at > decision.policy.spec.moves.ready_timeout_seconds
    if timed_out or step.awaits.keys() & decision.unschedulable:
        return _if_safe(Failed(_returned(decision, step, cycle)), decision, step, cycle)
    return None


def _has_arrived(decision: Decision, step: Step, cycle: Cycle) -> bool:
    if any(decision.info.report(name).ready < ready for name, ready in step.awaits.items()):
        return False
    return _may_lift_hold(decision, step, decision.split - Counter(step.before), cycle)


def _if_safe(event: Overtaken | Failed, decision: Decision, step: Step, cycle: Cycle) -> MoveEvent | None:
    undone = replace(decision, split=event.split)
    ready = Counter({name: ready_in(undone, name, event.split[name], cycle) for name in step.awaits})
    return event if _may_lift_hold(undone, step, ready - Counter(step.before), cycle) else None


def _may_lift_hold(decision: Decision, step: Step, arrived: Counter[str], cycle: Cycle) -> bool:
    """The held cluster then gets its lower count. Replicas that `arrived` elsewhere pay for as many there."""
    if not step.held or (was := step.before[step.held]) <= (now := decision.split[step.held]):
        return True
    spare = spare_ready(decision, step.held, was, cycle)
    return ready_loss(decision, step.held, was, now, cycle) <= max(spare, arrived.total())


def _returned(decision: Decision, step: Step, cycle: Cycle) -> Counter[str]:
    """The split with unready replicas back at their source. Ready ones stay where they went."""
    split = decision.split.copy()
    sources = [name for name in Counter(step.before) - split if cycle.is_ready(name)]
    if decision.info.holder or not sources:
        return split
    for name in step.awaits:
        count = split[name]
        kept = max(step.before.get(name, 0), ready_in(decision, name, count, cycle))
        returned = min(count - kept, step.before[sources[0]] - split[sources[0]])
        if returned > 0 and not ready_loss(decision, name, count, count - returned, cycle):
            split.update({name: -returned, sources[0]: returned})
    return +split
