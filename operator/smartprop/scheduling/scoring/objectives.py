"""A policy's objective: a term of the one cost, and a measure of the whole fleet for searches to lower."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from smartprop.cluster.arrays import Bools, Floats
from smartprop.cluster.load import deviation, totals
from smartprop.cluster.nodes import CPU, PODS, Nodes
from smartprop.scheduling.scoring.balance import balance
from smartprop.scheduling.scoring.costs import COSTS, Costs, CostTerm
from smartprop.scheduling.scoring.fragmentation import fragmentation
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.scarcity import scarcity
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.scoring.units import pods_per_share, scored_request

# Of two sets of as many nodes, the smaller is the fuller. This much of a node's weight goes by its size.
_BY_SIZE = 0.1
# Waking a node is charged in part at once. The rest is shared by the pods that will fill it.
_AT_ONCE = 0.03
# Among clusters that are awake the fuller ones come first, so that the others can drain.
_TOWARD_FULL = 0.02
_CONSOLIDATE_WEIGHT, _COST_WEIGHT = 300.0, 300.0
_TIE_BREAK = 0.1
_MOVABLE = 0.03


class Objective(ABC):
    name: ClassVar[str]
    # What `points` measures, for messages.
    measure: ClassVar[str]
    # The points that moving one percent of a full fleet's pods must gain.
    move_price: ClassVar[float] = 0.05
    # About what its term charges for 100 points, in shares of the fleet.
    weight: ClassVar[float] = 1
    # The share of a search's rounds that try to empty whole clusters.
    drains: ClassVar[float] = 0

    @abstractmethod
    def term(self, options: Options, table: Table) -> Floats: ...

    @abstractmethod
    def points(self, nodes: Nodes, counted: Bools) -> float:
        """Over the counted clusters, in percentage points. Less is better."""

    @abstractmethod
    def pressure(self, nodes: Nodes, counted: Bools) -> Floats:
        """[resources, clusters]: roughly what one more unit adds to the points. It only guides searches."""

    @property
    @abstractmethod
    def costs(self) -> Costs:
        """Every term for a workload with this objective."""

    def varied(self, rng: np.random.Generator) -> Self:
        """The same objective, with other preferences where it has to guess."""
        return self

    def term_for_moves(self, options: Options, table: Table) -> Floats:
        return self.term(options, table)

    def steered(self, costs: Costs, emphasis: float, variant: CostTerm) -> Costs:
        """`costs` with this objective's term replaced by the variant, and weighed more or less."""
        return dict(
            (variant, weight * emphasis) if term == self.term else (term, weight)
            for term, weight in costs.items()
        )


class Balance(Objective):
    name, measure = "Balance", "imbalance"
    move_price, weight = 0.15, 8
    term = staticmethod(balance)

    def term_for_moves(self, options: Options, table: Table) -> Floats:
        """A pod is moved for what the fleet gains now, and never for how it will leave."""
        return balance(options, table, departure=0)

    def points(self, nodes: Nodes, counted: Bools) -> float:
        load = totals(nodes, nodes.requested) + nodes.excess
        return deviation(load, totals(nodes, nodes.allocatable) * counted)

    def pressure(self, nodes: Nodes, counted: Bools) -> Floats:
        allocatable = np.maximum(totals(nodes, nodes.allocatable), 1)
        load = (totals(nodes, nodes.requested) + nodes.excess) / allocatable
        offset = load - load[:, counted].mean(axis=1, keepdims=True)
        return _for_all_resources(
            nodes, offset / allocatable / (offset[:, counted].std(axis=1, keepdims=True) + 1e-3)
        )

    @property
    def costs(self) -> Costs:
        return COSTS


@dataclass(frozen=True, eq=False)
class Consolidate(Objective):
    """kube-scheduler prefers empty nodes, so pods sent to a cluster wake its nodes until all are in use."""

    name: ClassVar[str] = "Consolidate"
    measure: ClassVar[str] = "nodes in use"
    drains: ClassVar[float] = 0.4
    # [nodes]: pods that keep no node in use, such as a DaemonSet's.
    resting: Floats
    # Draws a factor for each cluster, by which it misjudges what waking its nodes costs.
    seed: int | None = None

    def in_use(self, nodes: Nodes) -> Bools:
        return np.asarray(nodes.requested[PODS] > self.resting)

    def term(self, options: Options, table: Table) -> Floats:
        nodes, landed, asleep = options.nodes, options.landings, ~self.in_use(options.nodes)
        sizes = nodes.per_cluster(np.ones_like(asleep))
        wakes = asleep[landed.node] & (landed.earlier == 0)
        left_asleep = nodes.per_cluster(asleep)[:, None] - options.curves(wakes * 1.0)
        to_wake = left_asleep[landed.cluster, landed.turn] / sizes[landed.cluster]
        node_size = options.allocatable / np.maximum(sizes, 1)
        taken = (scored_request(options) / node_size[:, landed.cluster]).max(axis=0)
        waking = to_wake * taken + _AT_ONCE * wakes
        if self.seed is not None:
            waking *= np.random.default_rng(self.seed).lognormal(0, 1, len(sizes))[landed.cluster]
        emptiness = 1 - (totals(nodes, nodes.requested) / options.allocatable).max(axis=0)
        per_landing = waking + _TOWARD_FULL * emptiness[landed.cluster] * taken.mean()
        return options.curves(per_landing) * pods_per_share(options, table) / float(sizes @ options.usable)

    def points(self, nodes: Nodes, counted: Bools) -> float:
        included = counted[nodes.cluster_of]
        size = nodes.allocatable[CPU] * included
        weight = (1 - _BY_SIZE) * included / max(included.sum(), 1) + _BY_SIZE * size / max(size.sum(), 1)
        return 100 * float(weight @ self.in_use(nodes))

    def pressure(self, nodes: Nodes, counted: Bools) -> Floats:
        awake = nodes.per_cluster(self.in_use(nodes))
        return _for_all_resources(nodes, awake / np.maximum(totals(nodes, nodes.requested), 1))

    @property
    def costs(self) -> Costs:
        shared = {term: weight for term, weight in COSTS.items() if term is not balance}
        return shared | {self.term: _CONSOLIDATE_WEIGHT}

    def varied(self, rng: np.random.Generator) -> Self:
        return replace(self, seed=int(rng.integers(2**32)))


@dataclass(frozen=True, eq=False)
class Cost(Objective):
    name: ClassVar[str] = "Cost"
    measure: ClassVar[str] = "cost"
    # [resources, clusters]: for one millicore, byte or device.
    prices: Floats

    def term(self, options: Options, table: Table) -> Floats:
        """A replica pays for its share of the fleet, times its price there against the lowest."""
        request = options.request.copy()
        request[:PODS] = scored_request(options)
        bill = (request * self.prices[:, options.landings.cluster]).sum(axis=0)
        if not bill.any():
            return np.zeros(options.allowed.shape)
        # A logarithm, so that an absurd price cannot drown the differences between the others.
        relative = np.log1p(bill / bill[bill > 0].min())
        share = float((request[:PODS].mean(axis=1) / options.usable_allocatable).max())
        return options.curves(relative) * share * pods_per_share(options, table)

    def points(self, nodes: Nodes, counted: Bools) -> float:
        """The price of all requests, in percent of what they would cost at the fleet's mean prices."""
        included = counted[nodes.cluster_of]
        prices, size = self.prices[:, nodes.cluster_of], nodes.allocatable * included
        mean_prices = (prices * size).sum(axis=1) / np.maximum(size.sum(axis=1), 1)
        requested = nodes.requested * included
        return 100 * float((prices * requested).sum() / (mean_prices @ requested.sum(axis=1) or 1))

    def pressure(self, nodes: Nodes, counted: Bools) -> Floats:
        return self.prices

    @property
    def costs(self) -> Costs:
        """Between clusters of one price, load stays even."""
        return {**COSTS, balance: _TIE_BREAK * COSTS[balance], self.term: _COST_WEIGHT}


BALANCE = Balance()


def for_movable(costs: Costs) -> Costs:
    """Capacity that a workload destroys matters less if it will move again for one that needs it."""
    lasting = scarcity, fragmentation
    return {term: weight * (_MOVABLE if term in lasting else 1) for term, weight in costs.items()}


def objective_of(costs: Costs) -> Objective:
    owners = (getattr(term, "__self__", None) for term in costs)
    return next((owner for owner in owners if isinstance(owner, Objective)), BALANCE)


def _for_all_resources(nodes: Nodes, cpu_and_memory: Floats) -> Floats:
    return np.pad(cpu_and_memory, ((0, len(nodes.resources) - PODS), (0, 0)))
