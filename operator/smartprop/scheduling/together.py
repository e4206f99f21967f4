"""Chooses the clusters for workloads that stay together. Each of them is to run some of every workload."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from smartprop.cluster.arrays import Bools, Floats, Ints
from smartprop.cluster.nodes import Nodes
from smartprop.scheduling.choice import PRICED_REPLICAS, choose
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import bind, node_slots
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.costs import total_cost
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.spread import Spread, grown

# Sets that are played in full, node by node. They are tried in order of promise.
_MOST_PLAYED = 12


@dataclass(frozen=True, eq=False)
class GroupMember:
    # For all its replicas, with none staying. Its cap is how many more each cluster may take.
    request: PlacementRequest
    # [clusters]: its replicas that can stay where they are, and those that clusters could add nodes for.
    staying: Ints
    to_come: Ints
    # It goes to one of the clusters, and need not be in the others.
    guest: bool = False


class Shortfall(NamedTuple):
    """What is wrong with a set of clusters, the gravest first."""

    beyond_reach: int  # replicas that its nodes would not hold even if empty
    unplaced: int
    absent: int  # a workload from one of the clusters
    groups_lacking: int
    awaiting_nodes: int
    moved: int
    tier: int
    clusters_lacking: int

    @property
    def holds_all(self) -> bool:
        return not (self.unplaced or self.absent)


class GroupHome(NamedTuple):
    clusters: Bools
    shortfall: Shortfall
    # The fleet once the replicas are there.
    after: Nodes


@dataclass(frozen=True, eq=False)
class HomeSearch:
    nodes: Nodes
    members: Sequence[GroupMember]
    table: Table
    # [clusters]: those that it may use.
    usable: Bools
    # The rules on the set. Those that are `staying` must be part of it.
    spread: Spread
    # The number of clusters to aim at, and the most.
    wanted: int
    most: int

    def best(self) -> GroupHome | None:
        """None if no cluster is usable."""
        homes: dict[bytes, GroupHome] = {}
        for clusters in self._candidates():
            if clusters.tobytes() not in homes:
                home = homes[clusters.tobytes()] = self._played(clusters)
                if not any(home.shortfall) or len(homes) >= _MOST_PLAYED:
                    break
        return min(homes.values(), key=lambda home: (home.shortfall, home.clusters.sum()), default=None)

    def holders(self) -> int:
        """How many clusters could each hold all of it."""
        return int(np.count_nonzero((self._alone(1)[0] == 0) & self.usable))

    def _candidates(self) -> Iterator[Bools]:
        kept = self.spread.staying > 0
        largest = min(self.most, int((self.usable | kept).sum()))
        least = max([self.wanted, *(each.least for each in self.spread.groupings)])
        present = int(np.count_nonzero(self._resident * self.usable))
        sizes = [least, present, 1, *(least + 2**step for step in range(7))]
        for size in dict.fromkeys(max(min(size, largest), int(kept.sum()), 1) for size in sizes):
            for order in self._orders(size):
                sets = [kept, *grown(self.spread, order[(self.usable & ~kept)[order]], size)]
                if (clusters := sets[min(size - int(kept.sum()), len(sets) - 1)]).any():
                    yield clusters

    def _orders(self, size: int) -> Iterator[Ints]:
        """The clusters that hold their share, at the least cost, and then those that hold the most."""
        short, cost = self._alone(size)
        yield np.lexsort((cost, self._tiers, -self._resident, short > 0))
        short_of_all = self._alone(1)[0]
        yield np.lexsort((cost, short_of_all, -self._resident))
        to_come = sum(np.minimum(each.to_come, each.request.count) for each in self.members)
        counts = np.array([[each.request.count] for each in self._in_turn])
        never = np.maximum(counts - self._reach, 0).sum(axis=0)
        yield np.lexsort((cost, short_of_all, np.maximum(short_of_all - to_come, 0), never))

    def _alone(self, size: int) -> tuple[Ints, Floats]:
        """[clusters]: the replicas without a node and the cost, if each got one of `size` equal shares."""
        if size not in self._shares:
            nodes, table = self.nodes, self.table.for_resources(self.nodes.resources)
            short, cost = np.zeros(len(self.usable), np.int64), np.zeros(len(self.usable))
            for member in self._in_turn:
                request = member.request
                share = request.count if request.whole else -(-request.count // size)
                wanted, slots = np.maximum(share - member.staying, 0), node_slots(nodes, request.replica)
                counts = np.minimum(wanted, limits(nodes, request, slots))
                short += wanted - counts
                if counts.any():
                    priced = np.minimum(counts, PRICED_REPLICAS)
                    options = Options(nodes, request.replica, slots, priced, request.count)
                    cost += total_cost(options, table, request.costs)[np.arange(len(priced)), priced]
                    nodes = nodes.with_pods(request.replica, bind(nodes, request.replica, counts))
            self._shares[size] = short, cost
        return self._shares[size]

    def _played(self, clusters: Bools) -> GroupHome:
        nodes, faults = self.nodes, np.zeros(5, np.int64)
        for member, reach in zip(self._in_turn, self._reach, strict=True):
            request, staying = member.request, member.staying * clusters
            owed = clusters & (staying == 0) & (not member.guest)
            missing = request.count - int(staying.sum())
            rest = replace(
                request,
                count=max(missing, int(owed.sum())),
                cap=limits(nodes, request) * clusters,
                soft_cap=None if request.soft_cap is None else np.maximum(request.soft_cap - staying, 0),
                spread=Spread((), 1, staying) if owed.any() and not request.whole else None,
                groups=(),
            )
            counts = choose(nodes, rest, self.table) if rest.count else staying * 0
            nodes = nodes.with_pods(request.replica, bind(nodes, request.replica, counts))
            short = max(missing - int(counts.sum()), 0)
            faults += np.array(
                [
                    max(request.count - int(reach @ clusters), 0),
                    max(short - int(member.to_come @ clusters), 0),
                    (owed & (counts == 0) & (member.to_come == 0)).sum(),
                    short,
                    member.staying @ ~clusters + rest.count - missing,
                ]
            )
        beyond_reach, unplaced, absent, awaiting_nodes, moved = faults.tolist()
        lacking, tier = int(self.spread.lack(clusters)), int(self._tiers[clusters].max())
        few = max(self.wanted - int(clusters.sum()), 0)
        shortfall = Shortfall(beyond_reach, unplaced, absent, lacking, awaiting_nodes, moved, tier, few)
        return GroupHome(clusters, shortfall, nodes)

    @cached_property
    def _shares(self) -> dict[int, tuple[Ints, Floats]]:
        return {}

    @cached_property
    def _in_turn(self) -> list[GroupMember]:
        """Those with the least capacity first, as in a burst."""
        return sorted(self.members, key=lambda each: int(limits(self.nodes, each.request).sum()))

    @cached_property
    def _reach(self) -> list[Ints]:
        """For each in turn, what each cluster could ever hold of it."""
        empty = replace(self.nodes, requested=self.nodes.requested * 0)
        return [limits(empty, each.request) + each.staying + each.to_come for each in self._in_turn]

    @cached_property
    def _resident(self) -> Ints:
        return np.asarray(np.sum([each.staying for each in self.members], axis=0))

    @cached_property
    def _tiers(self) -> Ints:
        """[clusters]: how late each comes in any member's groups of clusters and their overflow."""
        ranks = [
            np.vstack(each.request.groups).argmax(axis=0) for each in self.members if each.request.groups
        ]
        return np.asarray(np.max([np.zeros(len(self.usable), np.int64), *ranks], axis=0))
