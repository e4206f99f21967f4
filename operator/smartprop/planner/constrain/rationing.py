"""One namespace takes on only so many new workloads in a cycle, so that it delays no other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count

from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.gate import Objection
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle
from smartprop.workloads.workload import Ref

# Karmada's scheduler has one queue for all. Of a flood, it is given this many at a time.
_IN_KARMADAS_QUEUE = 60
# One that Karmada has not scheduled by then is not in its queue.
_LONGEST_QUEUED = 30


def ration(decisions: list[Decision], cycle: Cycle) -> list[Decision]:
    by_namespace = defaultdict[str, list[Decision]](list)
    for decision in decisions:
        by_namespace[decision.ref.namespace].append(decision)
    later = {each.ref for own in by_namespace.values() for each in _beyond_ration(own, cycle)}
    message = "waits, since its namespace has more new workloads than are taken on at a time."
    return [passed_over(each, message, cycle) if each.ref in later else each for each in decisions]


def in_line(crowd: Iterable[Decision], now: float) -> list[Decision]:
    """Policies take turns. In each, those passed over longest go first, and then the largest pods."""

    def rank(each: Decision) -> tuple[float, float, Ref]:
        since = each.waits.passed_over_at or each.earlier.passed_over_at or now
        return since, -each.workload.pod.size.get("cpu", 0), each.ref

    turns = defaultdict[Key, Iterator[int]](count)
    return sorted(sorted(crowd, key=rank), key=lambda each: next(turns[each.policy.key]))


def _beyond_ration(own: list[Decision], cycle: Cycle) -> list[Decision]:
    crowd, most = list(filter(_is_new, own)), cycle.settings.max_new_workloads
    if len(crowd) <= most:
        return []
    recent = [each.info for each in own if cycle.now - each.record.written_at < _LONGEST_QUEUED]
    if any(info.binding for info in recent):
        most = min(most, max(_IN_KARMADAS_QUEUE - sum(not info.settled for info in recent), 0))
    return in_line(crowd, cycle.now)[most:]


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
        waits=decision.waits._replace(passed_over_at=decision.earlier.passed_over_at or cycle.now),
    )
