"""How large a move's next step may be, and where its replicas go."""

from collections import Counter

from smartprop.cluster.nodes import Ints
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import request_for
from smartprop.planner.disruption.availability import least_ready, ready_loss, spare_ready
from smartprop.planner.disruption.machine import Started
from smartprop.planner.disruption.reasons.request import MoveRequest
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.choice import choose
from smartprop.scheduling.model.kube_scheduler import bind

# During a rollout, rounding can make a step this much larger the only harmless one.
_ROUNDING = 2


def next_step(decision: Decision, move: MoveRequest, cycle: Cycle) -> Started | str:
    """Takes the capacity for the largest step that the budget allows, or says why there is none."""
    replica = cycle.requirements(decision.info)
    most = int(_arrivals(decision, move, _largest_step(decision, move), cycle).sum())
    if not most or (decision.whole and most < min(decision.split[name] for name in move.surplus)):
        return "no other eligible cluster has room. Add nodes or widen spec.placement"
    for source in sorted(move.surplus, key=lambda name: (-move.surplus[name], name)):
        size = _step_size(decision, source, move.surplus[source], most, cycle)
        if size and (counts := _arrivals(decision, move, size, cycle)).sum() == size:
            cycle.free.take(decision.ref, replica, bind(cycle.nodes, replica, counts))
            arriving = Counter(cycle.layout.by_name(counts))
            ready = {name: min(decision.info.report(name).ready, decision.split[name]) for name in arriving}
            return Started(source, arriving, ready, _holds(decision, source, size))
    least, limit = least_ready(decision, cycle)
    return (
        f"{least} of its {decision.workload.replicas} replicas must stay ready, and any step would leave "
        f"fewer. Add replicas, or relax {limit}"
    )


def _largest_step(decision: Decision, move: MoveRequest) -> int:
    if decision.whole:
        return max((decision.split[name] for name in move.surplus), default=0)
    return max(move.surplus.values(), default=0) + _ROUNDING


def _arrivals(decision: Decision, move: MoveRequest, count: int, cycle: Cycle) -> Ints:
    request = request_for(decision, count, move.caps, cycle, staying=decision.split - Counter(move.surplus))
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
