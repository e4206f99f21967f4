"""Large-neighbourhood search for the moves that gain most for the workloads' objectives.

Each round takes a few workloads out of the plan and lets the agent choose their splits again, with a price on
every pod that moves. The search yields after each decision, so that its caller can pause or end it.
"""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smartprop.cluster.arrays import Bools, Floats, Ints
from smartprop.cluster.nodes import PODS, Nodes
from smartprop.scheduling.scoring.costs import Costs
from smartprop.scheduling.scoring.crowding import crowding_points
from smartprop.scheduling.scoring.objectives import BALANCE, Consolidate, Cost, Objective
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.search.tenants import (
    FIRM,
    Relocation,
    Tenant,
    beyond,
    evict,
    other_excesses,
    played,
    pods_moved,
    relocate,
)

# The budget of work: decisions in all, and decisions in a row that gain nothing, for each pair of workloads.
DECISIONS, _PATIENCE = 2000, 4
# While workloads come and go, a long plan would be out of date before it was carried out.
FEW_DECISIONS = 60
# Moves that gain nothing else must avert this many waiting pods, and this many for each pod that they move.
_LEAST_AVERTED, _AVERTED_PER_POD = 2.0, 1.0
# Points of an objective that a move must gain for each pod that it will leave waiting.
_POINTS_PER_WAITING_POD = 0.1
# The share of rounds that start by pushing a few workloads out of a cluster, for others to take their nodes.
_EXCHANGES = 0.15
# A round weighs the objective up to this many times more than a placement does, against the other terms.
_EMPHASIS = 10
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Improvement:
    relocations: list[Relocation]  # in the order to make them
    gain: float  # in points of their objective
    # The same by requests alone, which no passing load changes.
    gain_in_requests: float = 0
    # The pods to come that the table expects to find a node, and that would not have.
    averted: float = 0

    @property
    def is_worthwhile(self) -> bool:
        return self.spreads or self.averts or self.gain >= self.min_gain

    @property
    def min_gain(self) -> float:
        return max((each.tenant.min_gain for each in self.relocations), default=np.inf)

    @property
    def averts(self) -> bool:
        return self.averted >= max(_LEAST_AVERTED, _AVERTED_PER_POD * pods_moved(self.relocations))

    @property
    def spreads(self) -> bool:
        """It needs no gain: each of its moves is toward the default spread."""
        return bool(self.relocations) and all(each.spreads for each in self.relocations)


def improve(
    nodes: Nodes,
    tenants: Sequence[Tenant],
    table: Table,
    rng: np.random.Generator,
    decisions: int = DECISIONS,
    packing: Objective | None = None,
) -> Iterator[Improvement | None]:
    """The best worthwhile plan so far, again and again. A plan serves one objective.

    Moves for Balance may not worsen `packing`, or the two would chase each other through the fleet.
    """
    objectives = sorted({tenant.objective for tenant in tenants}, key=_precedence)
    for objective in objectives:
        own = [tenant for tenant in tenants if tenant.objective is objective]
        guard = packing if objective is BALANCE else None
        while own:
            best = yield from _Search(nodes, own, table, rng, guard).run(decisions)
            if best.is_worthwhile:
                yield best
                return
            content = [tenant for tenant in own if tenant.min_gain <= best.gain]
            own = content if best.relocations else []
    yield from _spreading(nodes, tenants, table)


def _spreading(nodes: Nodes, tenants: Sequence[Tenant], table: Table) -> Iterator[Improvement | None]:
    """The fewest moves that bring workloads within the default spread."""
    draft = _Draft([], nodes)
    for tenant in (each for each in tenants if each.beyond_cap(each.split)):
        relocation = relocate(
            draft.after, tenant, table, {**tenant.request.costs, beyond(tenant.split): FIRM}
        )
        draft = draft.then(relocation if relocation and relocation.spreads else None)
        yield (
            Improvement(draft.relocations, _gain(nodes, draft.after, draft.relocations))
            if draft.relocations
            else None
        )


def last[Found](search: Iterator[Found | None]) -> Found | None:
    """Runs a search to the end of its budget."""
    return next(iter(deque(search, maxlen=1)), None)


def assess(nodes: Nodes, relocations: Sequence[Relocation], table: Table) -> Improvement:
    """What a plan gains on these nodes, over the clusters that its workloads can use."""
    after, made = played(nodes, relocations, table)
    if not made:
        return Improvement([], 0)
    tenants = [each.tenant for each in made]
    was, now = (
        tenants[0].objective.points(replace(each, excess=each.excess * 0), _reach(tenants))
        for each in (nodes, after)
    )
    return Improvement(
        made, _gain(nodes, after, made), was - now, table.shortfall(nodes) - table.shortfall(after)
    )


def _gain(before: Nodes, after: Nodes, relocations: Sequence[Relocation]) -> float:
    if not relocations:
        return 0
    tenants = [each.tenant for each in relocations]
    gain = _points(before, tenants, _reach(tenants)) - _points(after, tenants, _reach(tenants))
    return gain if gain - _risk(after, relocations) > _ROUNDING else min(gain, 0)


def _risk(after: Nodes, relocations: Sequence[Relocation]) -> float:
    """The points of the gain that are lost if the measured excess is not where it was guessed to be."""
    if not (excesses := other_excesses(after, relocations)):
        return 0
    objective, counted = relocations[0].tenant.objective, _reach([each.tenant for each in relocations])
    worst = max(objective.points(replace(after, excess=excess), counted) for excess in excesses)
    return max(worst - objective.points(after, counted), 0)


def _points(nodes: Nodes, tenants: Sequence[Tenant], counted: Bools) -> float:
    hot = crowding_points(nodes, (tenant.request.costs for tenant in tenants))
    return tenants[0].objective.points(nodes, counted) + hot


def _reach(tenants: Sequence[Tenant]) -> Bools:
    return np.asarray(np.any([tenant.reach for tenant in tenants], axis=0))


def _precedence(objective: Objective) -> int:
    return {Cost.name: 0, Consolidate.name: 1}.get(objective.name, 2)


@dataclass(frozen=True, eq=False)
class _Draft:
    relocations: list[Relocation]
    after: Nodes

    def then(self, relocation: Relocation | None) -> _Draft:
        return _Draft([*self.relocations, relocation], relocation.applied(self.after)) if relocation else self


@dataclass(frozen=True, eq=False)
class _Search:
    nodes: Nodes
    tenants: list[Tenant]
    table: Table
    rng: np.random.Generator
    guard: Objective | None

    def run(self, decisions: int) -> Generator[Improvement | None, None, Improvement]:
        best, found, worth = _Draft([], self.nodes), Improvement([], 0), 0.0
        spent = gained_at = 0
        patience = min(_PATIENCE * len(self.tenants) ** 2, decisions // 3)
        while spent < decisions and spent - gained_at < patience:
            draft = best
            for draft in self._neighbour(best):  # noqa: B007
                spent += 1
                yield found if found.is_worthwhile else None
            if draft.relocations != best.relocations and (value := self._worth(draft)) > worth + _ROUNDING:
                best, worth, gained_at = draft, value, spent
                found = Improvement(best.relocations, _gain(self.nodes, best.after, best.relocations))
        return found

    def _worth(self, draft: _Draft) -> float:
        guard, counted = self.guard, self._counted
        if guard and guard.points(draft.after, counted) > guard.points(self.nodes, counted) + _ROUNDING:
            return -np.inf
        gain = self._points - _points(draft.after, self.tenants, counted)
        risk = _risk(draft.after, draft.relocations) if gain > 0 else 0
        if risk and risk > gain - _ROUNDING:
            return -np.inf
        gain -= _POINTS_PER_WAITING_POD * max(self.table.shortfall(draft.after) - self._shortfall, 0)
        return gain - risk / 2 - self._objective.move_price * 100 * pods_moved(draft.relocations) / self._pods

    def _neighbour(self, best: _Draft) -> Iterator[_Draft]:
        """The new draft after each of its decisions."""
        splits = {each.tenant: each.target for each in best.relocations}
        held = np.array([splits.get(tenant, tenant.split) for tenant in self.tenants])
        cleared, pushed = self._to_push(held)
        pulled = [] if cleared.sum() > 1 else self._to_pull(best.after, held, pushed)
        draft, variant = self._without(best, [*pushed, *pulled]), self._objective.varied(self.rng)
        for tenant in pushed:
            costs = self._objective.steered(tenant.request.costs, 1, variant.term_for_moves)
            most = splits.get(tenant, tenant.split) * ~cleared
            relocation = evict(draft.after, tenant, self.table, most, costs)
            yield (draft := draft.then(relocation))
            if relocation is None and (tenant.split > most).any():
                return
        for tenant in pulled:
            costs = self._costs_to_pull(tenant)
            wariness = 0 if tenant.excess_range is None else self.rng.random()
            yield (draft := draft.then(relocate(draft.after, tenant, self.table, costs, wariness)))

    def _costs_to_pull(self, tenant: Tenant) -> Costs:
        objective, emphasis = self._objective, _EMPHASIS ** self.rng.random()
        price = objective.move_price * objective.weight / self._pods * self.rng.lognormal(0, 1)
        return {
            **objective.steered(tenant.request.costs, emphasis, objective.term_for_moves),
            beyond(tenant.split): price * emphasis,
        }

    def _to_push(self, held: Ints) -> tuple[Bools, list[Tenant]]:
        """No workload, a few of one cluster's, or all of one or two clusters'. The largest pods go first."""
        cleared, roll, drains = np.zeros(held.shape[1], np.bool_), self.rng.random(), self._objective.drains
        if roll > drains + _EXCHANGES:
            return cleared, []
        used = self.rng.permutation(np.flatnonzero(held.any(axis=0)))
        cleared[used[: 2 if roll < drains / 3 else 1]] = True
        there = self.rng.permutation(np.flatnonzero(held @ cleared))[: None if roll < drains else 2]
        size = self._shares[there] * self.rng.lognormal(0, 0.3, len(there))
        return cleared, [self.tenants[index] for index in there[np.argsort(-size)]]

    def _to_pull(self, nodes: Nodes, held: Ints, pushed: list[Tenant]) -> list[Tenant]:
        """Mostly the workloads whose pods would gain most by changing cluster."""
        cost = self._requests @ self._objective.pressure(nodes, self._counted)
        gain = np.where(held > 0, cost, -np.inf).max(axis=1) - np.where(self._open, cost, np.inf).min(axis=1)
        drawn = np.log(gain.clip(1e-12)) + self.rng.gumbel(size=len(gain))
        chosen = (self.tenants[index] for index in np.argsort(-drawn)[: 2 if pushed else 1])
        return [tenant for tenant in chosen if tenant not in pushed]

    def _without(self, draft: _Draft, tenants: list[Tenant]) -> _Draft:
        kept = [each for each in draft.relocations if each.tenant not in tenants]
        if len(kept) == len(draft.relocations):
            return draft
        after, made = played(self.nodes, kept)
        return replace(draft, relocations=made, after=after)

    @cached_property
    def _objective(self) -> Objective:
        return self.tenants[0].objective

    @cached_property
    def _shortfall(self) -> float:
        return self.table.shortfall(self.nodes)

    @cached_property
    def _counted(self) -> Bools:
        return _reach(self.tenants)

    @cached_property
    def _open(self) -> Bools:
        return np.array([tenant.reach for tenant in self.tenants])

    @cached_property
    def _points(self) -> float:
        return _points(self.nodes, self.tenants, self._counted)

    @cached_property
    def _pods(self) -> float:
        """How many pods like today's would fill the fleet."""
        included = self._counted[self.nodes.cluster_of]
        requested, size = self.nodes.requested @ included, self.nodes.allocatable @ included
        return max(float(requested[PODS] / max((requested / np.maximum(size, 1)).max(), 1e-9)), 1)

    @cached_property
    def _requests(self) -> Floats:
        """[tenants, resources]"""
        return np.array([tenant.request.replica.size.max(axis=1) for tenant in self.tenants])

    @cached_property
    def _shares(self) -> Floats:
        return np.asarray((self._requests / np.maximum(self.nodes.allocatable.sum(axis=1), 1)).max(axis=1))
