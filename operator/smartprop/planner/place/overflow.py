"""Choose: sends what finds no fixed room to clusters that can grow."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Case
from smartprop.planner.findings import Reason, show_split
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import quota_room
from smartprop.scheduling.choice import choose
from smartprop.scheduling.mask import limits, room
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.scoring.costs import COSTS
from smartprop.scheduling.scoring.objectives import Consolidate
from smartprop.scheduling.scoring.table import Table


def spill(case: Case, short: int, found: Counter[str], cycle: Cycle) -> Counter[str]:
    """Takes room on nodes to come for up to `short` replicas, beyond the fixed room `found`."""
    short -= case.growing.total()
    if short <= 0 or not cycle.growth.pools:
        return Counter()
    growth, presence = cycle.growth, case.presence
    staying = case.split - Counter(case.loose) + case.growing + found
    ask = case.ask(short, Counter(_caps(case, cycle)) - found, cycle, staying)
    # Nodes to come are not scarce, so they have no prices. None is in use, so none can be drained.
    costs = COSTS if case.policy.spec.objective == Consolidate.name else ask.costs
    ask = replace(ask, demand=growth.demand(presence), headroom=0, costs=costs)
    counts = choose(growth.nodes, ask, Table.empty())
    case.spilled = Counter(growth.take(presence, cycle.layout.by_name(counts)))
    return case.spilled


def spill_whole(case: Case, count: int, cycle: Cycle, reserved: Collection[int] = ()) -> Counter[str]:
    """Takes the room of the cluster that must grow least. Pods would take even `reserved` nodes first."""
    if not cycle.growth.pools or case.growing:
        return Counter()
    layout, presence = cycle.layout, case.presence
    ask = case.ask(count, _caps(case, cycle), cycle)
    fixed, to_come = limits(cycle.nodes, ask), room(cycle.growth.nodes, cycle.growth.demand(presence))
    holding = (to_come > 0) & ((fixed + to_come).clip(0, ask.cap) >= count)
    holding[list(reserved)] &= fixed[list(reserved)] == 0
    tiers = [*group for group in ask.groups] or [holding]
    candidates = next((tier & holding for tier in tiers if (tier & holding).any()), None)
    if candidates is None:
        return Counter()
    name = cycle.nodes.clusters[int(((fixed + 1) * candidates).argmax())]
    per_node = bind(cycle.nodes, ask.demand, layout.per_cluster({name: count}))
    cycle.take(presence.ref, ask.demand, per_node)
    case.spilled = Counter(cycle.growth.take(presence, {name: count - int(per_node.sum())}))
    return Counter({name: count})


def _caps(case: Case, cycle: Cycle) -> Split:
    """Where headroom holds replicas back they would start in it, and no node would be added."""
    ask = case.ask(0, case.caps(cycle), cycle)
    unhindered = limits(cycle.nodes, ask) == limits(cycle.nodes, replace(ask, headroom=0))
    return cycle.layout.by_name(quota_room(cycle.nodes, ask.demand).clip(0, ask.cap) * unhindered)


def report_growth(case: Case) -> None:
    if waiting := case.growing + case.spilled:
        case.report(Reason.WaitingForNodes, f"waits for clusters to add nodes: {show_split(waiting)}.")
