"""One namespace takes on only so many new workloads in a cycle, so that it delays no other."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count

from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.gate import Objection
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle

# Karmada's scheduler has one queue for all. Of a flood, it is given this many at a time.
_IN_KARMADAS_QUEUE = 60
# It is given one more for each that it has scheduled within this many seconds, or of the last batch.
_SWIFT = 2
# One that Karmada has not scheduled by then is not in its queue.
_LONGEST_QUEUED = 30
_BEFORE_ALL = 1e-9
# As a share of the ration.
_FEW = 0.25


def ration(decisions: list[Decision], cycle: Cycle) -> list[Decision]:
    by_namespace = defaultdict[str, list[Decision]](list)
    for decision in decisions:
        by_namespace[decision.ref.namespace].append(decision)
    parts = [_taken_on_and_later(own, cycle) for own in by_namespace.values()]
    message = "waits, since its namespace has more new workloads than are taken on at a time."
    waiting = {each.ref: passed_over(each, message, cycle) for _, later in parts for each in later}
    for each in _giving_way([taken_on for taken_on, _ in parts], cycle):
        marked = replace(each, waits=each.waits._replace(gave_way=True))
        waiting[each.ref] = passed_over(marked, "waits for another namespace's few new workloads.", cycle)
    return [waiting.get(each.ref, each) for each in decisions]


def _giving_way(crowds: list[list[Decision]], cycle: Cycle) -> Iterator[Decision]:
    """A large crowd takes seconds to plan, so it sits out the cycle in which a few others arrive."""
    few = cycle.settings.max_new_workloads * _FEW
    arrived = {ref for ref, earlier in cycle.history.infos.changed.items() if earlier is None}
    newcomers = (each for crowd in crowds if len(crowd) <= few for each in crowd if each.ref in arrived)
    priority = max((each.policy.spec.priority for each in newcomers), default=-math.inf)
    for crowd in (crowd for crowd in crowds if len(crowd) > few):
        if not any(each.earlier.gave_way or each.policy.spec.priority > priority for each in crowd):
            yield from crowd


def flooded_namespaces(decisions: Iterable[Decision]) -> set[str]:
    """Those with new workloads that are not taken on in this cycle."""
    return {
        each.ref.namespace for each in decisions if each.waits.passed_over_at and not each.waits.gathering
    }


def in_line(crowd: Iterable[Decision], now: float) -> list[Decision]:
    """Policies take turns. In each, those that have waited longest go first, and then the largest pods."""
    turns = defaultdict[Key, Iterator[int]](count)
    ranked = sorted(crowd, key=lambda each: (rank_in_line(each, now), each.ref))
    return sorted(ranked, key=lambda each: next(turns[each.policy.key]))


def rank_in_line(decision: Decision, now: float) -> tuple[float, float]:
    return _in_line_since(decision, now), -decision.workload.pod.size.get("cpu", 0)


def _in_line_since(decision: Decision, now: float) -> float:
    """One that was taken on, and waited for its release, stays at the front."""
    since = decision.waits.passed_over_at or decision.earlier.passed_over_at
    return since or (_BEFORE_ALL if decision.earlier.behind_since else now)


def _taken_on_and_later(own: list[Decision], cycle: Cycle) -> tuple[list[Decision], list[Decision]]:
    crowd, most = list(filter(_is_new, own)), cycle.settings.max_new_workloads
    if len(crowd) <= most:
        return crowd, []
    recent = [each.info for each in own if cycle.now - each.record.written_at < _LONGEST_QUEUED]
    if any(info.binding for info in recent):
        queued = sum(not info.settled for info in recent)
        since = min(cycle.now - _SWIFT, max(info.record.written_at for info in recent))
        swift = sum(info.settled and info.record.written_at >= since for info in recent)
        most = min(most, max(_IN_KARMADAS_QUEUE + swift - queued, 0))
    line = in_line(crowd, cycle.now)
    return line[:most], line[most:]


def _is_new(decision: Decision) -> bool:
    generated, permission = decision.info.generated, decision.permission
    written = generated and (generated.weights or not decision.workload.replicas)
    hands_off = permission.untouchable or decision.policy.spec.hands_off
    return not (written or hands_off or decision.workload.indivisible)


def passed_over(decision: Decision, message: str, cycle: Cycle) -> Decision:
    objections = (*decision.permission.objections, Objection(untouchable=True))
    return replace(
        decision.reporting(Reason.WaitingForTurn, message),
        permission=decision.permission._replace(objections=objections),
        waits=decision.waits._replace(passed_over_at=_in_line_since(decision, cycle.now)),
    )
