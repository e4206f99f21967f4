"""Who waits for the pods of workloads that were released earlier, and for how long."""

from collections.abc import Callable, Mapping, Set
from dataclasses import replace

from smartprop.planner.constrain.decision import Decision
from smartprop.planner.findings import Reason
from smartprop.planner.observe.assumed import Arrival
from smartprop.planner.observe.cycle import Cycle
from smartprop.workloads.workload import Ref

# Released workloads whose pods are not yet created. None releases every workload at once.
type UnderWay = Mapping[Ref, Arrival] | None
_PATIENCE_WITH_OTHERS = 1


def held_back[Turn](
    line: Mapping[Turn, Decision],
    must_wait: Callable[[list[Turn], UnderWay], set[Turn]],
    under_way: UnderWay,
    cycle: Cycle,
    ahead: Set[str] = frozenset(),
) -> set[Turn]:
    """A namespace waits only briefly for others, whose pods may never be created.

    In the namespaces `ahead`, workloads that go before the whole line are still waiting.
    """
    waiting = set(line) if ahead else must_wait(list(line), under_way)
    impatient = {line[turn].ref.namespace for turn in waiting if _is_impatient(line[turn], cycle)}
    for namespace in sorted(impatient - ahead):
        turns = [turn for turn, decision in line.items() if decision.ref.namespace == namespace]
        own = under_way and {ref: each for ref, each in under_way.items() if ref.namespace == namespace}
        if ahead or len(turns) < len(line) or len(own or ()) < len(under_way or ()):
            waiting -= set(turns) - must_wait(turns, own)
    return waiting


def _is_impatient(decision: Decision, cycle: Cycle) -> bool:
    return cycle.now - (decision.earlier.behind_since or cycle.now) >= _PATIENCE_WITH_OTHERS


def not_released(decision: Decision, message: str, cycle: Cycle) -> Decision:
    """Starts the clock of its patience with other namespaces."""
    waits = decision.waits._replace(behind_since=decision.earlier.behind_since or cycle.now)
    return replace(decision, waits_for_turn=True, waits=waits).reporting(Reason.WaitingForTurn, message)


def waiting_behind(decision: Decision, behind: frozenset[Ref], cycle: Cycle) -> Decision:
    decision = replace(decision, waits=decision.waits._replace(behind=behind))
    return not_released(decision, "waits for larger pods to take their nodes first.", cycle)


def still_waits(decision: Decision, under_way: UnderWay) -> bool:
    """Planning a burst again is wasted until one of the workloads ahead of it has its pods."""
    behind = {ref for ref in decision.earlier.behind if ref.namespace == decision.ref.namespace}
    return bool(behind and under_way and behind <= under_way.keys()) and not (
        decision.frozen or decision.info.counts
    )
