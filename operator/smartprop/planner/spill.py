"""Choose: sends what finds no fixed room to clusters that can grow."""

from collections import Counter
from dataclasses import replace

from smartprop.agent.choice import choose
from smartprop.agent.table import Table
from smartprop.api.memory import Split
from smartprop.planner.case import Case
from smartprop.planner.cycle import Cycle
from smartprop.planner.findings import Reason, show_split
from smartprop.planner.room import quota_room


def spill(case: Case, count: int, found: Counter[str], cycle: Cycle) -> Counter[str]:
    """`found` and, where it is less than `count`, places on nodes to come. Takes the latter's room."""
    short = count - found.total() - case.growing.total()
    if short <= 0 or not cycle.growth.pools:
        return found
    quota = cycle.layout.by_name(quota_room(cycle.nodes, cycle.demand(case.presence)))
    allowed = Counter(case.caps(cycle)) & Counter(quota)
    caps = allowed - found
    if not case.whole:
        return found + _grow(case, short, caps, found, cycle)
    if found and (rest := _grow(case, short, {name: caps[name] for name in found}, found, cycle)):
        return found + rest
    return _grow(case, count, allowed, Counter(), cycle) or found


def _grow(case: Case, count: int, caps: Split, found: Counter[str], cycle: Cycle) -> Counter[str]:
    growth, presence = cycle.growth, case.presence
    ask = case.ask(count, caps, cycle, case.split - Counter(case.loose) + case.growing + found)
    # Nodes to come are not scarce, so they have no prices.
    counts = choose(growth.nodes, replace(ask, demand=growth.demand(presence), headroom=0), Table.empty())
    if case.whole and counts.sum() < count:
        return Counter()
    grown = Counter(growth.take(presence, cycle.layout.by_name(counts)))
    case.spilled = grown
    return grown


def report_growth(case: Case) -> None:
    if waiting := case.growing + case.spilled:
        case.report(Reason.WaitingForNodes, f"waits for clusters to add nodes: {show_split(waiting)}.")
