"""Step: the only code that stops running pods, a budgeted few at a time."""

from collections import Counter

from smartprop.api.record import Step
from smartprop.cluster.nodes import Ints
from smartprop.planner.constrain.decision import Case
from smartprop.planner.disruption.availability import (
    least_ready,
    ready_in,
    ready_loss,
    spare_ready,
    with_surge,
)
from smartprop.planner.disruption.requests import Move
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.choice import choose
from smartprop.scheduling.model.kube_scheduler import bind

# During a rollout, rounding can make a step this much larger the only harmless one.
_ROUNDING = 2


def take_step(case: Case, move: Move, cycle: Cycle) -> str:
    """Starts the largest step that the budget and the room allow, or says why there is none."""
    demand = cycle.demand(case.presence)
    most = int(_arrivals(case, move, _largest_step(case, move), cycle).sum())
    if not most or (case.whole and most < min(case.split[name] for name in move.surplus)):
        return "no other eligible cluster has room. Add nodes or widen spec.placement"
    for source in sorted(move.surplus, key=lambda name: (-move.surplus[name], name)):
        size = _step_size(case, source, move.surplus[source], most, cycle)
        if size and (counts := _arrivals(case, move, size, cycle)).sum() == size:
            cycle.take(case.presence.ref, demand, bind(cycle.nodes, demand, counts))
            _begin(case, source, Counter(cycle.layout.by_name(counts)))
            if not case.recommending:
                cycle.lowered[case.presence.ref] = case.split
            return ""
    least, limit = least_ready(case, cycle)
    return (
        f"{least} of its {case.workload.replicas} replicas must stay ready, and any step would leave fewer. "
        f"Add replicas, or relax {limit}"
    )


def _largest_step(case: Case, move: Move) -> int:
    if case.whole:
        return max((case.split[name] for name in move.surplus), default=0)
    return max(move.surplus.values(), default=0) + _ROUNDING


def _arrivals(case: Case, move: Move, count: int, cycle: Cycle) -> Ints:
    ask = case.ask(count, move.caps, cycle, staying=case.split - Counter(move.surplus))
    return choose(cycle.nodes, ask, cycle.table)


def _step_size(case: Case, source: str, surplus: int, most: int, cycle: Cycle) -> int:
    count = case.split[source]
    if case.whole:
        sizes = [count] if count <= most else []
    else:
        sizes = list(range(min(surplus, most), 0, -1))
        if _holds(case, source, 1):
            sizes += range(surplus + 1, min(surplus + _ROUNDING, most, count) + 1)
    spare = spare_ready(case, source, count, cycle)
    for size in sizes:
        gained = size if _holds(case, source, size) else 0
        if ready_loss(case, source, count, count - size, cycle) - gained <= max(spare, 0):
            return size
    return 0


def _holds(case: Case, source: str, size: int) -> bool:
    """A rollout has spent the budget already, so there the new replicas start before the old ones stop.

    Suspended dispatch does not hold back a deletion, so this cannot empty a cluster.
    """
    return case.presence.report(source).rolling and not case.workload.stateful and size < case.split[source]


def _begin(case: Case, source: str, arriving: Counter[str]) -> None:
    ready = {name: min(case.presence.report(name).ready, case.split[name]) for name in arriving}
    step = Step(
        before=dict(case.split),
        awaits={name: ready[name] + count for name, count in arriving.items()},
        held=source if _holds(case, source, arriving.total()) else None,
    )
    case.remember(step=step)
    case.split = case.split + arriving - Counter({source: arriving.total()})


def recover_step(case: Case) -> None:
    """Rebuilds a held step whose annotation is gone, since lifting the hold blindly would stop pods."""
    presence, workload = case.presence, case.workload
    held = presence.held
    if presence.memory.written_at or len(held) != 1 or not presence.report(held[0]).rolling:
        return
    report, before = presence.report(held[0]), Counter(case.split)
    others = sorted(before.keys() - held, key=lambda name: presence.report(name).ready - before[name])
    for name in others:
        while before[name] and with_surge(workload, before[held[0]]) < report.replicas + report.uncreated:
            before.update({name: -1, held[0]: 1})
    if awaits := {name: case.split[name] for name in case.split - before}:
        case.remember(step=Step(before=dict(+before), awaits=awaits, held=held[0]))


def follow_step(case: Case, step: Step, cycle: Cycle) -> None:
    """Ends a step once its replicas are ready, and undoes one that fails or is overtaken by events."""
    rules = case.policy.spec.moves
    changed = [name for name in {*step.before, *step.awaits} if step.before.get(name) != case.split.get(name)]
    overtaken = (
        case.frozen
        or case.recommending
        or sum(step.before.values()) != case.workload.replicas
        or not all(map(cycle.is_ready, changed))
    )
    timed_out = cycle.now - case.memory.written_at > rules.ready_timeout_seconds
    if case.presence.holder or sum(step.before.values()) > case.workload.replicas:
        _undo(case, step, cycle)
    elif overtaken:
        _undo_safely(case, step, cycle)
    elif case.in_force and _has_arrived(case, step, cycle):
        case.remember(step=None)
    elif (timed_out or set(step.awaits) & set(case.presence.blocked)) and _undo_safely(case, step, cycle):
        case.avoid(list(step.awaits), cycle.now + 2 * rules.cooldown_seconds)
        case.remember(retry_after=cycle.now + rules.cooldown_seconds, target=None)


def _undo_safely(case: Case, step: Step, cycle: Cycle) -> bool:
    """Keeps the step, and so its hold, while too few of its replicas can be returned."""
    split = case.split.copy()
    _undo(case, step, cycle)
    ready = Counter({name: ready_in(case, name, case.split[name], cycle) for name in step.awaits})
    if not (undone := _may_lift_hold(case, step, ready - Counter(step.before), cycle)):
        case.split = split
        case.remember(step=step)
    return undone


def _has_arrived(case: Case, step: Step, cycle: Cycle) -> bool:
    if any(case.presence.report(name).ready < ready for name, ready in step.awaits.items()):
        return False
    return _may_lift_hold(case, step, case.split - Counter(step.before), cycle)


def _may_lift_hold(case: Case, step: Step, arrived: Counter[str], cycle: Cycle) -> bool:
    """The held cluster then gets its lower count. Replicas that `arrived` elsewhere pay for as many there."""
    if not step.held or (was := step.before[step.held]) <= (now := case.split[step.held]):
        return True
    spare = spare_ready(case, step.held, was, cycle)
    return ready_loss(case, step.held, was, now, cycle) <= max(spare, arrived.total())


def _undo(case: Case, step: Step, cycle: Cycle) -> None:
    """Returns the replicas that are not ready. Those that are stay where they went."""
    case.remember(step=None)
    sources = [name for name in Counter(step.before) - case.split if cycle.is_ready(name)]
    if case.presence.holder or not sources:
        return
    source = sources[0]
    for name in step.awaits:
        count = case.split[name]
        kept = max(step.before.get(name, 0), ready_in(case, name, count, cycle))
        returned = min(count - kept, step.before[source] - case.split[source])
        if returned > 0 and not ready_loss(case, name, count, count - returned, cycle):
            case.split[name] -= returned
            case.split[source] += returned
    case.split = +case.split
