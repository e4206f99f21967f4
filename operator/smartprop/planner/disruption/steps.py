"""How large a move's next step may be, where its replicas go, and what Karmada is told meanwhile."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from smartprop.api.propagation import Division
from smartprop.api.record import Step
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import request_for, why_closed
from smartprop.planner.disruption.availability import least_ready, ready_after, ready_loss, spare_ready
from smartprop.planner.disruption.machine import new_step
from smartprop.planner.disruption.reasons.request import MoveRequest
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.choice import choose
from smartprop.scheduling.model.division import counts_under
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.model.weights import leaning

_MOST_NAMED = 3


class NextStep(NamedTuple):
    step: Step
    division: Division


def next_step(decision: Decision, move: MoveRequest, cycle: Cycle) -> NextStep | str:
    """Takes the capacity for the largest step that is safe, or says why there is none."""
    sources = sorted(
        move.surplus.keys() - decision.record.pinned, key=lambda name: (-move.surplus[name], name)
    )
    if not sources:
        return f"spec.suspension holds {', '.join(sorted(move.surplus))}"
    largest = max(
        decision.split[name] if decision.whole or decision.surge else move.surplus[name] for name in sources
    )
    most = _arrivals(decision, move, largest, cycle).total()
    if not most or (decision.whole and most < min(decision.split[name] for name in sources)):
        return _why_nowhere(decision, move, cycle)
    for source in sources:
        for size in _safe_sizes(decision, source, move.surplus[source], most, cycle):
            arriving = _arrivals(decision, move, size, cycle)
            if arriving.total() == size and (found := _step(decision, source, arriving, cycle)):
                _take_capacity(decision, found, cycle)
                return found
    return _why_none(decision, move, cycle)


def _arrivals(decision: Decision, move: MoveRequest, count: int, cycle: Cycle) -> Counter[str]:
    request = request_for(decision, count, move.caps, cycle, staying=decision.split - Counter(move.surplus))
    return Counter(cycle.layout.by_name(choose(cycle.nodes, request, cycle.table)))


def _safe_sizes(decision: Decision, source: str, surplus: int, most: int, cycle: Cycle) -> Iterator[int]:
    count, surge = decision.split[source], decision.surge
    if not surge:
        sizes = [count] * (count <= most) if decision.whole else range(min(surplus, most), 0, -1)
        spare = max(spare_ready(decision, source, count, cycle), 0)
        return (size for size in sizes if ready_loss(decision, source, count, count - size, cycle) <= spare)
    # In mid-rollout both ReplicaSets shrink, and rounding can make a larger step the only harmless one.
    usual, kept = min(surplus, surge, most), ready_after(decision, source, count, count, cycle)
    both_ways = chain(range(usual, 0, -1), range(usual + 1, min(count, most) + 1))
    return (
        size for size in both_ways if ready_after(decision, source, count, count - size, cycle) + size >= kept
    )


def _step(decision: Decision, source: str, arriving: Counter[str], cycle: Cycle) -> NextStep | None:
    before, info = +decision.split, decision.info
    after = before + arriving - Counter({source: arriving.total()})
    awaits = {name: min(info.report(name).ready, before[name]) + count for name, count in arriving.items()}
    step = partial(new_step, decision, before=before, after=after, awaits=awaits)
    if not decision.surge:
        return NextStep(step(kind="stop", vacating=True), Division(dict(after)))
    division = _meanwhile(source, after, arriving, cycle)
    # A copy gives each destination every replica, so it is kept to one.
    if division.copied and len(arriving) > 1 and not info.report(source).rolling:
        return None
    told = counts_under(division, decision.workload.replicas, decision.workload.uid)
    held = sorted(name for name in before.keys() - arriving if told[name] != before[name])
    return NextStep(step(kind="surge", held=held), division) if all(map(cycle.is_ready, held)) else None


def _meanwhile(source: str, after: Counter[str], arriving: Counter[str], cycle: Cycle) -> Division:
    """Karmada deletes the copy of a cluster with no share, held or not. So the source must keep one."""
    staying = after.keys() - arriving | {source}
    if after[source]:
        return Division(leaning(after, toward=staying))
    lenders = [name for name in staying if after[name] > 1 and cycle.is_ready(name)]
    if not lenders:
        return Division(dict.fromkeys(sorted({*after, source}), 1), copied=True)
    lender = max(lenders, key=lambda name: (after[name], name))
    return Division(leaning(after + Counter({source: 1}) - Counter({lender: 1}), toward=staying))


def _take_capacity(decision: Decision, found: NextStep, cycle: Cycle) -> None:
    workload, replica = decision.workload, cycle.requirements(decision.info)
    told = counts_under(found.division, workload.replicas, workload.uid)
    starting = {name: told[name] - decision.split[name] for name in found.step.awaits}
    cycle.free.take(decision.ref, replica, bind(cycle.nodes, replica, cycle.layout.per_cluster(starting)))


def _why_nowhere(decision: Decision, move: MoveRequest, cycle: Cycle) -> str:
    others = [name for name in decision.eligibility.of_policy.open if name not in move.surplus]
    closed = [f"{name} is {why}" for name in others if (why := why_closed(decision, name, cycle))]
    if others and len(closed) == len(others):
        return "; ".join(closed[:_MOST_NAMED])
    full = "no other eligible cluster has room. Add nodes or widen spec.placement"
    return ", and ".join(filter(None, ["; ".join(closed[:_MOST_NAMED]), full]))


def _why_none(decision: Decision, move: MoveRequest, cycle: Cycle) -> str:
    if decision.surge:
        down = sorted(name for name in decision.split if not cycle.is_ready(name))
        return (
            f"it would have to hold {down[0]}, which is not Ready"
            if down
            else _why_nowhere(decision, move, cycle)
        )
    least, limit = least_ready(decision, cycle)
    return (
        f"{least} of its {decision.workload.replicas} replicas must stay ready, and any step would leave "
        f"fewer, since its old pods stop first. Add replicas, or relax {limit}"
    )
