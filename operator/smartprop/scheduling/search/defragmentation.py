"""Makes room: the fewest pods to move out of one cluster so that a waiting workload's replicas fit there.

Only pods that the ReplicaSet is certain to delete count as gone. Choosing evictions is a set cover, so each
of the nearest nodes gets a greedy cover of its own, and the best of those is extended while replicas wait.
"""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smartprop.cluster.arrays import Floats, Ints
from smartprop.cluster.nodes import Nodes, request_on
from smartprop.scheduling.choice import choose
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import node_slots
from smartprop.scheduling.model.replicaset import Rung, ladder
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.search.improvement import last
from smartprop.scheduling.search.tenants import Relocation, Tenant, evict, played, pods_moved

# The budget of work: clusters searched, covers added in each, nodes tried for one cover, and retries when
# evicted pods find no capacity.
_CLUSTERS, _STAGES, _NODES, _RETRIES = 12, 40, 12, 6
# The clusters searched for a chain, and for each of its links.
_FEW_CLUSTERS = 2
# A cover takes longer in a larger fleet, so there one search makes less capacity and the next goes on.
_NODE_STAGES = 100_000

# For each workload that is to lose pods in the cluster, its rung there.
Levels = dict[Tenant, int]


@dataclass(frozen=True, eq=False)
class Evacuation:
    relocations: list[Relocation]  # in the order to make them
    cluster: int
    replicas: int  # of the waiting workload, that fit there afterwards

    @property
    def price(self) -> tuple[float, int]:
        return pods_moved(self.relocations) / self.replicas, -self.replicas


def defragment(
    nodes: Nodes, tenants: Sequence[Tenant], need: PlacementRequest, table: Table, *, thoroughly: bool = True
) -> Iterator[Evacuation | None]:
    """The evacuation that moves the fewest pods for each replica, so far. It may not hold all that wait.

    If there is none, a thorough search makes room for the evicted pods in turn.
    """
    best: Evacuation | None = None
    reachable = _reachable(nodes, tenants, need)
    nearest = reachable[np.argsort(lacking(nodes, need)[reachable], kind="stable")]
    clusters = list(dict.fromkeys(nodes.cluster_of[nearest].tolist()))
    elsewhere = {tenant: limits(nodes, tenant.request) for tenant in tenants if clusters}
    for chained in (False, True)[: 1 + thoroughly]:
        for cluster in (
            clusters[: _CLUSTERS if thoroughly and not chained else _FEW_CLUSTERS] if not best else ()
        ):
            movable = {
                tenant: int(
                    tenant.split[cluster]
                    if chained and tenant.reach.sum() > 1
                    else held.sum() - held[cluster]
                )
                for tenant, held in elsewhere.items()
            }
            site = _Site(
                nodes, need, cluster, nearest[nodes.cluster_of[nearest] == cluster], movable, chained
            )
            for found in site.clear(table):
                best = found if found and (best is None or found.price < best.price) else best
                yield best


def fitting(nodes: Nodes, need: PlacementRequest, cluster: int, table: Table) -> int:
    """Replicas that the workload's rules and the capacity let into this cluster."""
    cap = limits(nodes, need) * (np.arange(len(nodes.clusters)) == cluster)
    return int(choose(nodes, replace(need, cap=cap), table).sum())


def lacking(nodes: Nodes, need: PlacementRequest) -> Floats:
    """[nodes]: what each lacks for one replica, in replicas, summed over resources."""
    request = need.replica.size
    return np.asarray((np.maximum(request - nodes.free, 0) / np.maximum(request, 1)).sum(axis=0))


def _reachable(nodes: Nodes, tenants: Sequence[Tenant], need: PlacementRequest) -> Ints:
    """The nodes that would hold more replicas if every tenant left."""
    emptied = nodes
    for tenant in tenants:
        emptied = emptied.with_pods(tenant.request.replica, -tenant.pods)
    gains = node_slots(emptied, need.replica) > node_slots(nodes, need.replica)
    return np.flatnonzero(gains & (limits(emptied, need) > 0)[nodes.cluster_of])


@dataclass(frozen=True, eq=False)
class _Site:
    nodes: Nodes
    need: PlacementRequest
    cluster: int
    candidates: Ints
    # The most pods of each workload that other clusters could take.
    movable: dict[Tenant, int]
    # Others may move to make room for those.
    chained: bool

    def clear(self, table: Table) -> Iterator[Evacuation | None]:
        for _ in range(_RETRIES):
            levels = yield from self._cheapest()
            if evicted := self._evicted(levels, table):
                after, relocations = evicted
                replicas = fitting(after, self.need, self.cluster, table)
                if replicas > fitting(self.nodes, self.need, self.cluster, table):
                    yield Evacuation(relocations, self.cluster, replicas)
                return

    def _evicted(self, levels: Levels, table: Table) -> tuple[Nodes, list[Relocation]] | None:
        """None if a workload cannot go, in which case the next try asks less of it."""
        after, relocations = self.nodes, list[Relocation]()
        for tenant in sorted(levels, key=lambda tenant: self.movable[tenant]):
            leaving = self._ladders[tenant][levels[tenant]].pods
            most = tenant.split - leaving * (np.arange(len(tenant.split)) == self.cluster)
            relocation = evict(after, tenant, table, most, tenant.request.costs)
            if relocation is None and self.chained:
                busy = {*levels, *(each.tenant for each in relocations)}
                after, links = self._room_for(tenant, leaving, after, busy, table)
                relocation, relocations = (
                    evict(after, tenant, table, most, tenant.request.costs),
                    relocations + links,
                )
            if relocation is None:
                self.movable[tenant] = leaving - 1
                return None
            relocations.append(relocation)
            after = relocation.applied(after, surely=True)
        return after, relocations

    def _room_for(
        self, tenant: Tenant, leaving: int, nodes: Nodes, busy: set[Tenant], table: Table
    ) -> tuple[Nodes, list[Relocation]]:
        """Moves that let other clusters take the pods that leave this one, and the fleet after them."""
        cap = np.full_like(tenant.split, leaving) if tenant.request.cap is None else tenant.request.cap.copy()
        cap[self.cluster] = 0
        need = replace(tenant.request, cap=cap)
        need = replace(need, count=max(leaving - int(limits(nodes, need).sum()), 1))
        others = [each for each in self.movable if each not in busy]
        # They must not come here instead.
        full = np.where(nodes.cluster_of == self.cluster, nodes.allocatable, nodes.requested)
        found = last(defragment(replace(nodes, requested=full), others, need, table, thoroughly=False))
        return played(nodes, found.relocations if found else [], surely=True)

    def _cheapest(self) -> Generator[None, None, Levels]:
        """Adds a node's cover at a time, and keeps the stage with the fewest pods for each replica."""
        levels: Levels = {}
        stages: list[Levels] = []
        most = np.clip(_NODE_STAGES // len(self.nodes.cluster_of), 2, _STAGES)
        while len(stages) < most and self._gained(levels) < self.need.count:
            if not (levels := self._widened(levels) or {}):
                break
            stages.append(self._pruned(levels))
            yield
        return min(reversed(stages), key=self._price, default={})

    def _widened(self, levels: Levels) -> Levels | None:
        freed, gained = self._freed(levels), self._gained(levels)
        request = request_on(self.need.replica, self.candidates)
        wanted = request * (node_slots(freed, self.need.replica)[self.candidates] + 1)
        lack = np.maximum(wanted - freed.free[:, self.candidates], 0)
        nearest = np.argsort((lack / np.maximum(request, 1)).sum(axis=0), kind="stable")[:_NODES]
        covers = (self._cover(levels, int(self.candidates[index]), lack[:, index]) for index in nearest)
        return min((each for each in covers if self._gained(each) > gained), key=self._price, default=None)

    def _cover(self, levels: Levels, node: int, lack: Floats) -> Levels:
        """Lowers levels until the node has what it lacks, by the most of it for each pod moved."""
        levels, scale = dict(levels), np.maximum(lack, 1)
        while lack.any():
            offers = [
                (float((np.minimum(freed, lack) / scale).sum()) / pods, tenant, level, freed)
                for tenant, level, freed, pods in self._offers(levels, node)
            ]
            worth, tenant, level, freed = max(offers, key=lambda offer: offer[0], default=(0, None, 0, lack))
            if not (worth and tenant):
                break
            levels[tenant], lack = level, np.maximum(lack - freed, 0)
        return levels

    def _offers(self, levels: Levels, node: int) -> Iterator[tuple[Tenant, int, Floats, int]]:
        """Each lower level of each workload on the node, what it frees there, and the pods it adds."""
        place = node - self._here.start
        for tenant, rungs in self._ladders.items():
            now = rungs[levels.get(tenant, -1)]
            if there := int(now.left[place]):
                for level, rung in enumerate(rungs):
                    if rung.left[place] < there and rung.pods <= self.movable[tenant]:
                        freed = self._requests[tenant][:, 0] * (there - int(rung.left[place]))
                        yield tenant, level, freed, rung.pods - now.pods

    def _pruned(self, levels: Levels) -> Levels:
        """Spares the workloads that later choices made needless."""
        gained = self._gained(levels)
        for tenant in sorted(levels, key=lambda tenant: -self._ladders[tenant][levels[tenant]].pods):
            rest = {other: level for other, level in levels.items() if other is not tenant}
            levels = rest if self._gained(rest) == gained else levels
        return levels

    def _price(self, levels: Levels) -> float:
        return self._pods(levels) / self._gained(levels)

    def _pods(self, levels: Levels) -> int:
        return sum(self._ladders[tenant][level].pods for tenant, level in levels.items())

    def _gained(self, levels: Levels) -> int:
        if (key := frozenset(levels.items())) not in self._gains:
            capacity = int(limits(self._freed(levels), self.need)[self.cluster])
            self._gains[key] = min(capacity - self._capacity, self.need.count)
        return self._gains[key]

    @cached_property
    def _gains(self) -> dict[frozenset[tuple[Tenant, int]], int]:
        return {}

    def _freed(self, levels: Levels) -> Nodes:
        requested, here = self.nodes.requested.copy(), self._here
        for tenant, level in levels.items():
            requested[:, here] -= self._requests[tenant] * (
                tenant.pods[here] - self._ladders[tenant][level].left
            )
        return replace(self.nodes, requested=requested)

    @cached_property
    def _here(self) -> slice:
        return slice(*np.searchsorted(self.nodes.cluster_of, [self.cluster, self.cluster + 1]))

    @cached_property
    def _requests(self) -> dict[Tenant, Floats]:
        """[resources, 1]: a pod has one size within a cluster."""
        return {tenant: request_on(tenant.request.replica, self.candidates[:1]) for tenant in self._ladders}

    @cached_property
    def _capacity(self) -> int:
        return int(limits(self.nodes, self.need)[self.cluster])

    @cached_property
    def _ladders(self) -> dict[Tenant, list[Rung]]:
        return {
            each: ladder(each.pods, self._here, each.ranked and not each.request.whole, each.deletion_costs)
            for each in self.movable
            if each.split[self.cluster]
        }
