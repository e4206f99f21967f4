"""What the rules about other pods leave of the nodes."""

from dataclasses import dataclass, field

import numpy as np

from smartprop.cluster.arrays import ENDLESS, Bools, Ints, min_by, sum_by, sum_sorted
from smartprop.cluster.domains.ceilings import Ceiling
from smartprop.cluster.domains.certainty import certain_capacity

# Each is tried in turn when ceilings apply too. With more, only the first pod is counted on.
_MOST_GATHERINGS = 16


@dataclass(eq=False)
class Verdict:
    cluster_of: Ints
    clusters: int
    # The nodes that each rule closes, under words that name it.
    barred: dict[str, Bools] = field(default_factory=dict)
    # Nodes that take one replica at most.
    single: list[Bools] = field(default_factory=list)
    ceilings: list[Ceiling] = field(default_factory=list)
    # In `unsettled` clusters all replicas will join the first, in whichever gathering of nodes it lands.
    gathering: Ints | None = None
    unsettled: Bools | None = None

    def slots(self, slots: Ints) -> Ints:
        if closed := [nodes for nodes in self.barred.values() if nodes.any()]:
            slots = slots * ~np.any(closed, axis=0)
        for single in self.single:
            slots = np.where(single, np.minimum(slots, 1), slots)
        if self.gathering is None or self.unsettled is None:
            return slots
        return np.where(self.unsettled[self.cluster_of], self._worst_gathering(slots, self.gathering), slots)

    def capacity(self, slots: Ints) -> Ints:
        if self.ceilings:
            return certain_capacity(self.ceilings, slots, self.cluster_of)
        return sum_sorted(self.cluster_of, slots, self.clusters)

    def _worst_gathering(self, slots: Ints, gathering: Ints) -> Ints:
        held = sum_by(gathering, slots, 0)
        cluster = min_by(gathering, self.cluster_of, len(held))
        live = np.flatnonzero(held)
        rank = np.full(len(held), -1)
        rank[live] = np.arange(len(live)) - np.searchsorted(cluster[live], cluster[live])
        if self.ceilings and rank.max(initial=0) >= _MOST_GATHERINGS:
            return self._first_only(slots)
        for turn in range(rank.max(initial=-1) + 1) if self.ceilings else ():
            held[rank == turn] = self.capacity(slots * (rank == turn)[gathering])[cluster[rank == turn]]
        live = np.flatnonzero(held)
        worst = min_by(cluster[live], held[live] * len(held) + live, self.clusters)
        return np.asarray(slots * (gathering == (worst % max(len(held), 1))[self.cluster_of]))

    def _first_only(self, slots: Ints) -> Ints:
        allowed = [ceiling.open_now for ceiling in self.ceilings]
        node = np.flatnonzero(np.all([slots > 0, *allowed], axis=0))
        first = min_by(self.cluster_of[node], node, self.clusters)
        return np.bincount(first[first < ENDLESS], minlength=len(slots))
