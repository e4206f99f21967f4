"""Hands a finished cycle to the optimiser, and names what it finds. None of this is on the decision path."""

from collections.abc import Iterator
from itertools import islice
from operator import attrgetter

import numpy as np

from smartprop.cluster.arrays import Floats
from smartprop.cluster.proposal import Beneficiary, Proposal, Shift
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.readiness import may_rebalance, opted_in
from smartprop.planner.disruption.voluntary.candidates import need_of, tenant_of
from smartprop.planner.disruption.voluntary.stabilization import Windows
from smartprop.planner.disruption.voluntary.state import QueueState
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.scoring.objectives import Consolidate
from smartprop.scheduling.search.anticipation import anticipate
from smartprop.scheduling.search.defragmentation import Evacuation, defragment, lacking
from smartprop.scheduling.search.improvement import DECISIONS, FEW_DECISIONS, improve
from smartprop.scheduling.search.tenants import Relocation, Tenant

# One search holds a few arrays of nodes for each workload, so a large fleet is searched a part at a time.
_MOST_TENANTS, _MOST_CELLS = 400, 2_000_000
_MOST_NEEDS = 8
_AT_REST = QueueState()
_by_ref = attrgetter("ref")


def proposing(
    decisions: list[Decision],
    waiting: list[Decision],
    windows: Windows | None,
    cycle: Cycle,
    queue: QueueState = _AT_REST,
) -> Iterator[tuple[Proposal, ...]]:
    """The best proposals so far, after each small piece of work.

    Capacity for those `waiting` comes first. With `windows`, the objectives are searched too.
    """
    if not windows and not waiting:
        return
    movable: list[Decision] = []
    for decision in sorted(decisions, key=_by_ref):
        if may_rebalance(decision, cycle):
            movable.append(decision)
            yield ()
    enforced, advised = (
        [each for each in movable if each.permission.advisory == mode] for mode in (False, True)
    )
    searches = [_for_defragmentation(sorted(waiting, key=_by_ref) if enforced else [], enforced, cycle)]
    if windows:
        groups = (list(filter(windows.is_searched, group)) for group in (enforced, advised))
        searches += [_for_objectives(decisions, group, cycle, queue) for group in groups if group]
    found: tuple[Proposal, ...] = ()
    for search in searches:
        earlier = found
        for proposal in search:
            yield (found := (*earlier, proposal) if proposal else earlier)


def is_searched_whole(workloads: int, cycle: Cycle) -> bool:
    return workloads <= _most_tenants(cycle)


def _most_tenants(cycle: Cycle) -> int:
    return min(_MOST_TENANTS, max(_MOST_CELLS // max(len(cycle.nodes.cluster_of), 1), 16))


def _generator(cycle: Cycle, *, repeatable: bool) -> np.random.Generator:
    """A quiet fleet gets the same moves at any time, so they can be previewed. Parts of one take turns."""
    return np.random.default_rng(0 if repeatable else int(cycle.now))


def _for_defragmentation(
    waiting: list[Decision], movable: list[Decision], cycle: Cycle
) -> Iterator[Proposal | None]:
    """By priority, and in turn within one, so that those for which no capacity can be made hold nobody up."""
    rng = _generator(cycle, repeatable=len(waiting) <= _MOST_NEEDS)
    turns = dict(zip(waiting, rng.random(len(waiting)), strict=True))
    for decision in sorted(waiting, key=lambda decision: (-decision.policy.spec.priority, turns[decision]))[
        :_MOST_NEEDS
    ]:
        need, found = need_of(decision, cycle), None
        tenants = _sample(movable, lacking(cycle.nodes, need), cycle, defragmenting=True)
        for found in defragment(cycle.nodes, list(tenants), need, cycle.table):
            yield _defragmenting(decision, found, tenants, cycle) if found else None
        if found:
            return


def _defragmenting(
    decision: Decision, found: Evacuation, tenants: dict[Tenant, Decision], cycle: Cycle
) -> Proposal:
    beneficiary = Beneficiary(decision.ref, cycle.nodes.clusters[found.cluster], found.replicas)
    return Proposal(_shifts(found.relocations, tenants, cycle), beneficiary)


def _for_objectives(
    decisions: list[Decision], movable: list[Decision], cycle: Cycle, queue: QueueState
) -> Iterator[Proposal | None]:
    nodes, churning = cycle.nodes, queue.churning_until > cycle.now
    rng = _generator(cycle, repeatable=not churning and is_searched_whole(len(movable), cycle))
    tenants = _sample(movable, rng.random(len(nodes.clusters))[nodes.cluster_of], cycle, defragmenting=False)
    packs = any(
        opted_in(decision) and decision.policy.spec.objective == Consolidate.name for decision in decisions
    )
    packing = cycle.objectives.named(Consolidate.name) if packs else None
    searches = [
        improve(nodes, list(tenants), cycle.table, rng, FEW_DECISIONS if churning else DECISIONS, packing)
    ]
    if queue.anticipated_at == cycle.now:
        searches.insert(0, anticipate(nodes, list(tenants), cycle.table))
    for search in searches:
        found = None
        for found in search:
            shifts = _shifts(found.relocations, tenants, cycle) if found else ()
            yield (
                Proposal(shifts, gain=found.gain, recommended=movable[0].permission.advisory)
                if found
                else None
            )
        if found:
            return


def _sample(
    decisions: list[Decision], rank: Floats, cycle: Cycle, *, defragmenting: bool
) -> dict[Tenant, Decision]:
    """As many as one search can hold: those with pods on the nodes of the lowest rank."""
    most, index = _most_tenants(cycle), cycle.layout.node_index

    def lowest_rank(decision: Decision) -> float:
        pods = decision.info.pods
        nodes = ((cluster, node) for cluster in pods for group in pods[cluster] for node in group.bound)
        return min((rank[index[node]] for node in nodes if node in index), default=np.inf)

    ordered = sorted(decisions, key=lowest_rank) if len(decisions) > most else decisions
    pairs = ((tenant_of(decision, cycle, defragmenting=defragmenting), decision) for decision in ordered)
    return dict(islice(((tenant, decision) for tenant, decision in pairs if tenant), most))


def _shifts(
    relocations: list[Relocation], decisions: dict[Tenant, Decision], cycle: Cycle
) -> tuple[Shift, ...]:
    by_name = cycle.layout.by_name
    return tuple(
        Shift(decisions[each.tenant].info.ref, by_name(each.tenant.split), by_name(each.target))
        for each in relocations
    )
