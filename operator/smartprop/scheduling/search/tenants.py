"""Running workloads that may move, and what a move does to the nodes."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smartprop.cluster.arrays import Bools, Floats, Ints
from smartprop.cluster.nodes import Nodes
from smartprop.scheduling.choice import choose
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.model.replicaset import deleted, surely_deleted
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.costs import Costs, CostTerm
from smartprop.scheduling.scoring.objectives import Objective, objective_of
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.scoring.units import pods_per_share

# A price that outweighs every objective, though not a cluster's unsuitability.
FIRM = 100.0


@dataclass(frozen=True, eq=False)
class Tenant:
    key: Hashable
    # For all its replicas, with none staying. Its cap is how many more each cluster may take.
    request: PlacementRequest
    pods: Ints  # [nodes]
    split: Ints  # [clusters]
    min_gain: float = 0
    # Its controller deletes pods as a ReplicaSet does.
    ranked: bool = True
    # [least and most, CPU and memory, 1]: the bounds of its replicas' excess, which is only a guess.
    excess_range: Floats | None = None
    # Each pod's deletion cost in the order of their nodes, if any has one.
    deletion_costs: Ints | None = None

    @cached_property
    def objective(self) -> Objective:
        return objective_of(self.request.costs)

    def beyond_cap(self, split: Ints) -> int:
        """The replicas that this split has in one cluster beyond the default spread."""
        return 0 if self.request.soft_cap is None else int((split - self.request.soft_cap).clip(0).sum())

    @cached_property
    def reach(self) -> Bools:
        """The clusters that it is in or may go to."""
        return (
            np.ones_like(self.split, np.bool_)
            if self.request.cap is None
            else self.request.cap + self.split > 0
        )


@dataclass(frozen=True, eq=False)
class Relocation:
    tenant: Tenant
    target: Ints  # [clusters]

    @cached_property
    def leaving(self) -> Ints:
        return (self.tenant.split - self.target).clip(0)

    @cached_property
    def arriving(self) -> Ints:
        return (self.target - self.tenant.split).clip(0)

    @cached_property
    def pods(self) -> int:
        return int(self.leaving.sum())

    @property
    def spreads(self) -> bool:
        return self.tenant.beyond_cap(self.target) < self.tenant.beyond_cap(self.tenant.split)

    def applied(self, nodes: Nodes, surely: bool = False) -> Nodes:
        """With `surely`, only the pods that are certain to go are taken off their nodes."""
        tenant, replica = self.tenant, self.tenant.request.replica
        if surely:
            gone = surely_deleted(nodes, tenant.pods, self.leaving, tenant.ranked, tenant.deletion_costs)
        else:
            gone = deleted(nodes, tenant.pods, self.leaving, costs=tenant.deletion_costs)
        return nodes.with_pods(replica, bind(nodes, replica, self.arriving) - gone)

    def has_room(self, nodes: Nodes) -> bool:
        return bool((self.arriving <= limits(nodes, self.tenant.request)).all())

    def is_allowed(self, nodes: Nodes, table: Table) -> bool:
        """By every rule of its policy: when nothing else counts, the agent can choose this split."""
        again = relocate(nodes, self.tenant, table, {beyond(self.target): 1})
        return again is not None and np.array_equal(again.target, self.target)


def other_excesses(after: Nodes, relocations: Iterable[Relocation]) -> list[Floats]:
    """The clusters' excess if the guesses are wrong: no mover has much of it, one has, or all have."""
    cool, heats = after.excess, []
    for each in relocations:
        excess_range, guess, flow = (
            each.tenant.excess_range,
            each.tenant.request.replica.excess,
            each.arriving - each.leaving,
        )
        if excess_range is not None and guess is not None:
            cool = cool + (excess_range[0] - guess) * flow
            heats.append((excess_range[1] - excess_range[0]) * flow)
    if not heats:
        return []
    # Together they cannot take more than a cluster has.
    together = np.sum(heats, axis=0)
    held = np.divide(cool, -together, out=np.ones_like(cool), where=together < 0)
    together *= held.min(axis=1, keepdims=True).clip(0, 1)
    return [np.maximum(cool + heat, 0) for heat in (0, together, *heats)]


def relocate(
    nodes: Nodes, tenant: Tenant, table: Table, costs: Costs, wariness: float = 0
) -> Relocation | None:
    """The agent's choice for the whole workload, in the capacity that it holds and the capacity that is free.

    `wariness` takes its excess from the guess, at 0, to the most that it can be, at 1.
    """
    request, replica = tenant.request, replace(tenant.request.replica, resident=None)
    if wariness and tenant.excess_range is not None and replica.excess is not None:
        replica = replace(
            replica, excess=replica.excess + wariness * (tenant.excess_range[1] - replica.excess)
        )
    afresh = replace(request, replica=replica, cap=tenant.split + limits(nodes, request), headroom=0)
    relocation = Relocation(tenant, choose(nodes.with_pods(replica, -tenant.pods), afresh, table, costs))
    return relocation if relocation.pods and relocation.target.sum() == request.count else None


def evict(nodes: Nodes, tenant: Tenant, table: Table, most: Ints, costs: Costs) -> Relocation | None:
    """Lowers the clusters where `most` is below its split, if its rules let it, and moves nothing else."""
    lowered = most < tenant.split
    relocation = relocate(nodes, tenant, table, {**costs, beyond(most, np.where(lowered, 2.0, 1.0)): FIRM})
    return relocation if relocation and (relocation.target <= most)[lowered].all() else None


def beyond(anchor: Ints, prices: Floats | None = None) -> CostTerm:
    """A term that charges for each replica that a cluster has beyond the anchor."""

    def moving(options: Options, table: Table) -> Floats:
        resident = options.replica.resident
        spare = anchor if resident is None else (anchor - options.nodes.per_cluster(resident)).clip(0)
        extra = np.maximum(np.arange(options.allowed.shape[1]) - spare[:, None], 0)
        priced = extra if prices is None else extra * prices[:, None]
        return np.asarray(priced * max(pods_per_share(options, table), 1), dtype=np.float64)

    return moving


def played(
    nodes: Nodes, relocations: Iterable[Relocation], table: Table | None = None, surely: bool = False
) -> tuple[Nodes, list[Relocation]]:
    """The nodes after these in turn, and those that fitted. With a table, every rule is checked too."""
    made = []
    for relocation in relocations:
        if relocation.has_room(nodes) and (table is None or relocation.is_allowed(nodes, table)):
            nodes = relocation.applied(nodes, surely)
            made.append(relocation)
    return nodes, made


def pods_moved(relocations: Iterable[Relocation]) -> int:
    return sum(relocation.pods for relocation in relocations)
