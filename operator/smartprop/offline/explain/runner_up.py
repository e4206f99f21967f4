"""A split's cost, term by term, beside that of the cheapest other split."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from smartprop.cluster.arrays import Ints
from smartprop.cluster.nodes import Nodes
from smartprop.scheduling.choice import choose
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import node_slots
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.costs import CostTerm, total_cost
from smartprop.scheduling.scoring.objectives import objective_of
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.table import Table


def _name(term: CostTerm, request: PlacementRequest) -> str:
    """An objective's term is a method, and goes by what the objective measures."""
    if hasattr(term, "__self__"):
        return objective_of(request.costs).measure
    return getattr(term, "__name__", type(term).__name__.lower())


class Pricing:
    """`nodes` hold none of the replicas that `request` is for."""

    def __init__(self, nodes: Nodes, request: PlacementRequest, table: Table) -> None:
        self._nodes, self._ask, self._table = nodes, request, table
        slots = node_slots(nodes, request.replica)
        self._limit = limits(nodes, request, slots)
        options = Options(
            nodes, request.replica, slots, np.minimum(self._limit, request.count), request.count
        )
        self._curves = [
            (_name(term, request), total_cost(options, table.for_resources(nodes.resources), {term: weight}))
            for term, weight in request.costs.items()
            if weight
        ]

    @cached_property
    def best(self) -> Ints:
        return choose(self._nodes, self._ask, self._table)

    def terms(self, split: Ints) -> dict[str, float]:
        terms: dict[str, float] = {}
        for name, curves in self._curves:
            terms[name] = terms.get(name, 0) + float(curves[np.arange(len(split)), split].sum())
        return terms

    def runner_up(self, split: Ints) -> Ints | None:
        """Any other split has fewer in one of this one's clusters, so the agent is asked once for each."""
        best = self.best
        if not np.array_equal(best, split):
            return best if best.sum() == split.sum() else None
        others = (other for other in self._with_one_lowered(split) if self._obeys_as_well(other, best))
        return min(others, key=lambda other: sum(self.terms(other).values()), default=None)

    def _with_one_lowered(self, split: Ints) -> Iterator[Ints]:
        for cluster in np.flatnonzero(split):
            cap = self._limit.copy()
            cap[cluster] = split[cluster] - 1
            yield choose(self._nodes, replace(self._ask, cap=cap), self._table)

    def _obeys_as_well(self, other: Ints, best: Ints) -> bool:
        """A lower cap can push the agent into a later tier, or below a minimum."""
        spread, soft_cap = self._ask.spread, self._ask.soft_cap
        return (
            other.sum() == best.sum()
            and (soft_cap is None or bool((other <= np.maximum(soft_cap, best)).all()))
            and all(np.array_equal(tiers @ other, tiers @ best) for tiers in self._ask.groups)
            and (not spread or spread.is_met(other, self._limit) or not spread.is_met(best, self._limit))
        )
