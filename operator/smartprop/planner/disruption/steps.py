"""Step: the only code that stops running pods, a budgeted few at a time."""

from collections import Counter

from smartprop.api.record import Step
from smartprop.cluster.nodes import Ints
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.availability import least_ready, ready_in, ready_loss, spare_ready
from smartprop.planner.disruption.requests import Move
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.choice import choose
from smartprop.scheduling.model.kube_scheduler import bind

# During a rollout, rounding can make a step this much larger the only harmless one.
_ROUNDING = 2


def take_step(decision: Decision, move: Move, cycle: Cycle) -> str:
    """Starts the largest step that the budget and the room allow, or says why there is none."""
    replica = cycle.replica(decision.info)
    most = int(_arrivals(decision, move, _largest_step(decision, move), cycle).sum())
    if not most or (decision.whole and most < min(decision.split[name] for name in move.surplus)):
        return "no other eligible cluster has room. Add nodes or widen spec.placement"
    for source in sorted(move.surplus, key=lambda name: (-move.surplus[name], name)):
        size = _step_size(decision, source, move.surplus[source], most, cycle)
        if size and (counts := _arrivals(decision, move, size, cycle)).sum() == size:
            cycle.take(decision.info.ref, replica, bind(cycle.nodes, replica, counts))
            _begin(decision, source, Counter(cycle.layout.by_name(counts)))
            if not decision.recommending:
                cycle.lowered[decision.info.ref] = decision.split
            return ""
    least, limit = least_ready(decision, cycle)
    return (
        f"{least} of its {decision.workload.replicas} replicas must stay ready, and any step would leave fewer. "
        f"Add replicas, or relax {limit}"
    )


def _largest_step(decision: Decision, move: Move) -> int:
    if decision.whole:
        return max((decision.split[name] for name in move.surplus), default=0)
    return max(move.surplus.values(), default=0) + _ROUNDING


def _arrivals(decision: Decision, move: Move, count: int, cycle: Cycle) -> Ints:
    request = decision.request(count, move.caps, cycle, staying=decision.split - Counter(move.surplus))
    return choose(cycle.nodes, request, cycle.table)


def _step_size(decision: Decision, source: str, surplus: int, most: int, cycle: Cycle) -> int:
    count = decision.split[source]
    if decision.whole:
        sizes = [count] if count <= most else []
    else:
        sizes = list(range(min(surplus, most), 0, -1))
        if _holds(decision, source, 1):
            sizes += range(surplus + 1, min(surplus + _ROUNDING, most, count) + 1)
    spare = spare_ready(decision, source, count, cycle)
    for size in sizes:
        gained = size if _holds(decision, source, size) else 0
        if ready_loss(decision, source, count, count - size, cycle) - gained <= max(spare, 0):
            return size
    return 0


def _holds(decision: Decision, source: str, size: int) -> bool:
    """A rollout has spent the budget already, so there the new replicas start before the old ones stop.

    Suspended dispatch does not hold back a deletion, so this cannot empty a cluster.
    """
    return (
        decision.info.report(source).rolling
        and not decision.workload.stateful
        and size < decision.split[source]
    )


def _begin(decision: Decision, source: str, arriving: Counter[str]) -> None:
    ready = {name: min(decision.info.report(name).ready, decision.split[name]) for name in arriving}
    step = Step(
        before=dict(decision.split),
        awaits={name: ready[name] + count for name, count in arriving.items()},
        held=source if _holds(decision, source, arriving.total()) else None,
    )
    decision.remember(step=step)
    decision.split = decision.split + arriving - Counter({source: arriving.total()})


def recover_step(decision: Decision) -> None:
    """Rebuilds a held step whose annotation is gone, since lifting the hold blindly would stop pods."""
    info, workload = decision.info, decision.workload
    held = info.held
    if info.record.written_at or len(held) != 1 or not info.report(held[0]).rolling:
        return
    report, before = info.report(held[0]), Counter(decision.split)
    others = sorted(before.keys() - held, key=lambda name: info.report(name).ready - before[name])
    for name in others:
        while before[name] and workload.with_surge(before[held[0]]) < report.replicas + report.uncreated:
            before.update({name: -1, held[0]: 1})
    if awaits := {name: decision.split[name] for name in decision.split - before}:
        decision.remember(step=Step(before=dict(+before), awaits=awaits, held=held[0]))


def follow_step(decision: Decision, step: Step, cycle: Cycle) -> None:
    """Ends a step once its replicas are ready, and undoes one that fails or is overtaken by events."""
    rules = decision.policy.spec.moves
    changed = [
        name for name in {*step.before, *step.awaits} if step.before.get(name) != decision.split.get(name)
    ]
    overtaken = (
        decision.frozen
        or decision.recommending
        or sum(step.before.values()) != decision.workload.replicas
        or not all(map(cycle.is_ready, changed))
    )
    timed_out = cycle.now - decision.record.written_at > rules.ready_timeout_seconds
    if decision.info.holder or sum(step.before.values()) > decision.workload.replicas:
        _undo(decision, step, cycle)
    elif overtaken:
        _undo_safely(decision, step, cycle)
    elif decision.in_force and _has_arrived(decision, step, cycle):
        decision.remember(step=None)
    elif (timed_out or set(step.awaits) & set(decision.info.blocked)) and _undo_safely(decision, step, cycle):
        decision.avoid(list(step.awaits), cycle.now + 2 * rules.cooldown_seconds)
        decision.remember(retry_after=cycle.now + rules.cooldown_seconds, target=None)


def _undo_safely(decision: Decision, step: Step, cycle: Cycle) -> bool:
    """Keeps the step, and so its hold, while too few of its replicas can be returned."""
    split = decision.split.copy()
    _undo(decision, step, cycle)
    ready = Counter({name: ready_in(decision, name, decision.split[name], cycle) for name in step.awaits})
    if not (undone := _may_lift_hold(decision, step, ready - Counter(step.before), cycle)):
        decision.split = split
        decision.remember(step=step)
    return undone


def _has_arrived(decision: Decision, step: Step, cycle: Cycle) -> bool:
    if any(decision.info.report(name).ready < ready for name, ready in step.awaits.items()):
        return False
    return _may_lift_hold(decision, step, decision.split - Counter(step.before), cycle)


def _may_lift_hold(decision: Decision, step: Step, arrived: Counter[str], cycle: Cycle) -> bool:
    """The held cluster then gets its lower count. Replicas that `arrived` elsewhere pay for as many there."""
    if not step.held or (was := step.before[step.held]) <= (now := decision.split[step.held]):
        return True
    spare = spare_ready(decision, step.held, was, cycle)
    return ready_loss(decision, step.held, was, now, cycle) <= max(spare, arrived.total())


def _undo(decision: Decision, step: Step, cycle: Cycle) -> None:
    """Returns the replicas that are not ready. Those that are stay where they went."""
    decision.remember(step=None)
    sources = [name for name in Counter(step.before) - decision.split if cycle.is_ready(name)]
    if decision.info.holder or not sources:
        return
    source = sources[0]
    for name in step.awaits:
        count = decision.split[name]
        kept = max(step.before.get(name, 0), ready_in(decision, name, count, cycle))
        returned = min(count - kept, step.before[source] - decision.split[source])
        if returned > 0 and not ready_loss(decision, name, count, count - returned, cycle):
            decision.split[name] -= returned
            decision.split[source] += returned
    decision.split = +decision.split
