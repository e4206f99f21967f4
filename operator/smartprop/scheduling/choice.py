"""Chooses one workload's split: the cheapest that the mask allows."""

from dataclasses import dataclass, field, replace

import numpy as np

from smartprop.cluster.arrays import Bools, Ints, first_of
from smartprop.cluster.nodes import Nodes
from smartprop.scheduling.cheapest import cheapest
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import bind, node_slots
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.costs import Costs, total_cost
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.scoring.units import pods_per_share
from smartprop.scheduling.spread import bounds, softly_capped

# Pricing simulates every replica in every cluster, so only this many of a huge workload are priced.
PRICED_REPLICAS = 2000
# For each replica. It outweighs every objective, though not a cluster where the replica is unlikely to start.
_BEYOND_SOFT_CAP = 500


def choose(nodes: Nodes, request: PlacementRequest, table: Table, costs: Costs | None = None) -> Ints:
    """Replicas per cluster. They sum to the count, or to all that the mask allows if that is less."""
    return _Choice.of(nodes, request, table, costs).split()


def choose_and_bind(
    nodes: Nodes, request: PlacementRequest, table: Table, costs: Costs | None = None
) -> tuple[Ints, Ints]:
    """Replicas per cluster and per node. Pricing has usually found their nodes already."""
    choice = _Choice.of(nodes, request, table, costs)
    split = choice.split()
    for options in choice.priced:
        landed = options.landings
        if (
            options.nodes is nodes
            and len(node := landed.node[landed.turn < split[landed.cluster]]) == split.sum()
        ):
            return split, np.bincount(node, minlength=len(choice.slots))
    return split, bind(nodes, request.replica, split)


def _fewest(tiers: Bools, limit: Ints, used: Bools) -> Bools:
    """Each cluster as a tier of its own: within a tier those in use, and then the largest."""
    order = np.lexsort((-limit, ~used, tiers.argmax(axis=0)))
    return np.eye(len(limit), dtype=np.bool_)[order[tiers.any(axis=0)[order]]]


def placeable(request: PlacementRequest, limit: Ints) -> int:
    return min(request.count, int(limit.max(initial=0) if request.whole else limit.sum()))


@dataclass(frozen=True, eq=False)
class _Choice:
    nodes: Nodes
    request: PlacementRequest
    slots: Ints
    table: Table
    costs: Costs
    priced: list[Options] = field(default_factory=list)

    @classmethod
    def of(cls, nodes: Nodes, request: PlacementRequest, table: Table, costs: Costs | None) -> _Choice:
        slots = node_slots(nodes, request.replica)
        return cls(nodes, request, slots, table.for_resources(nodes.resources), costs or request.costs)

    def split(self) -> Ints:
        request = self.request
        limit, groups = limits(self.nodes, request, self.slots), request.groups
        if request.aggregated is not None:
            groups = tuple(
                _fewest(tiers, limit, request.aggregated) for tiers in groups or (limit[None] >= 0,)
            )
        if not groups:
            return self.spread_over(limit)
        splits = []
        for tiers in groups:
            splits.append(self.overflowing(tiers, limit))
            if self.shortfall(splits[-1]) == (0, 0):
                break
        return min(splits, key=self.shortfall)

    def shortfall(self, split: Ints) -> tuple[int, int]:
        """Replicas left over, and groups too few."""
        spread = self.request.spread
        lack = int(spread.lack(spread.staying + split > 0)) if spread else 0
        return self.request.count - int(split.sum()), lack

    def overflowing(self, tiers: Bools, limit: Ints) -> Ints:
        split = np.zeros_like(limit)
        for reached in np.logical_or.accumulate(tiers):
            split = self.spread_over(limit * reached, split * (not self.request.whole))
            if self.shortfall(split) == (0, 0):
                break
        return split

    def spread_over(self, limit: Ints, first: Ints | None = None) -> Ints:
        """`first` is filled before the rest, as far as the spread rules let it."""
        request = self.request
        preferred = self.between(first, limit)
        if request.spread is None or request.spread.is_met(request.spread.staying + preferred, limit):
            return preferred
        least, most = bounds(request.spread, limit, request.count, preferred)
        if (least <= preferred).all() and (preferred <= most).all():
            return preferred
        if first is not None:
            least = least + first_of(first.clip(least, most) - least, request.count - least.sum())
        return self.between(least, most)

    def between(self, least: Ints | None, most: Ints) -> Ints:
        count, soft_cap = placeable(self.request, most), self.request.soft_cap
        options = Options(self.nodes, self.request.replica, self.slots, np.minimum(most, count), count)
        if options.limit.sum() == count:
            return options.limit
        if self.request.whole:
            return self._one_cluster(options)
        if least is not None and least.any():
            return self._on_top_of(least, most, count)
        if count > PRICED_REPLICAS + len(most):
            shares = most if soft_cap is None else softly_capped(most, soft_cap, count)
            return self._on_top_of(
                (shares * ((count - PRICED_REPLICAS) / shares.sum())).astype(np.int64), most, count
            )
        self.priced.append(options)
        curves = total_cost(options, self.table, self.costs)
        if soft_cap is not None:
            beyond = np.maximum(np.arange(curves.shape[1]) - soft_cap[:, None], 0)
            curves += _BEYOND_SOFT_CAP * max(pods_per_share(options, self.table), 1) * beyond
        return cheapest(curves, count)

    def _one_cluster(self, options: Options) -> Ints:
        priced = min(options.count, PRICED_REPLICAS)
        holding_all = replace(options, limit=priced * (options.limit == options.count), count=priced)
        split = np.zeros_like(options.limit)
        split[total_cost(holding_all, self.table, self.costs)[:, priced].argmin()] = options.count
        return split

    def _on_top_of(self, settled: Ints, most: Ints, count: int) -> Ints:
        if settled.sum() == count:
            return settled
        replica = self.request.replica
        bound = bind(self.nodes, replica, settled)
        resident = bound if replica.resident is None else replica.resident + bound
        soft_cap = None if self.request.soft_cap is None else np.maximum(self.request.soft_cap - settled, 0)
        request = PlacementRequest(
            replace(replica, resident=resident), count - int(settled.sum()), soft_cap=soft_cap
        )
        rest = replace(
            self, nodes=self.nodes.with_pods(replica, bound), request=request, slots=self.slots - bound
        )
        return settled + rest.between(None, most - settled)
