"""Spread rules pick the set of clusters, before costs divide the replicas among them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from smartprop.cluster.arrays import Bools, Ints, first_of

# Up to this many candidates every set is tried. Beyond it, sets are built greedily from a few starts.
_MOST_ENUMERATED, _STARTS = 11, 8


@dataclass(frozen=True, eq=False)
class Grouping:
    members: Bools  # [groups, clusters]. A cluster may span several zones.
    least: int
    most: int

    def used(self, clusters: Bools) -> Ints:
        """The groups that each set touches. The last axis is the cluster."""
        touched = clusters.astype(np.float32) @ self._columns
        return np.asarray(touched[..., 0] + np.add.reduce(touched[..., 1:] > 0, axis=-1), np.int64)

    @cached_property
    def _columns(self) -> NDArray[np.float32]:
        """[clusters, columns]. Groups of one cluster need no column each: the first counts them all."""
        alone = self.members.sum(axis=1) == 1
        return np.column_stack([self.members[alone].sum(axis=0), self.members[~alone].T]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Spread:
    groupings: tuple[Grouping, ...]
    least_each: int  # in every cluster that can take it, or 0
    staying: Ints  # [clusters]: the workload's replicas that are placed already

    def excess(self, clusters: Bools) -> Ints:
        """Groups beyond a maximum. What is placed already may exceed it, but gains no further group."""
        pairs = zip(self.groupings, self._most, strict=True)
        over = (np.maximum(each.used(clusters) - most, 0) for each, most in pairs)
        return sum(over, np.zeros(clusters.shape[:-1], dtype=np.int64))

    @cached_property
    def _most(self) -> list[int]:
        return [max(each.most, int(each.used(self.staying > 0))) for each in self.groupings]

    def is_met(self, split: Ints, usable: Ints) -> bool:
        return not (self.excess(split > 0) or self.lack(split > 0) or self.shortfall(split, usable))

    def shortfall(self, split: Ints, usable: Ints | Bools) -> int:
        """Replicas missing from the minimum, in the usable clusters that the maximums leave a place for."""
        if not self.least_each:
            return 0
        joinable = self.excess((split > 0) | np.eye(len(split), dtype=np.bool_)) == 0
        return int(np.maximum(self.least_each - split, 0) @ (joinable & (usable > 0)))

    def lack(self, clusters: Bools) -> Ints:
        short = (np.maximum(each.least - each.used(clusters), 0) for each in self.groupings)
        return sum(short, np.zeros(clusters.shape[:-1], dtype=np.int64))


def default_cap(replicas: int, staying: Ints) -> Ints | None:
    """The default spread: no cluster has all replicas, or more than two thirds, rounded up."""
    most = min(-(-2 * replicas // 3), replicas - 1)
    return np.maximum(most - staying, 0) if replicas > 1 else None


def softly_capped(most: Ints, soft_cap: Ints, count: int) -> Ints:
    """`most`, lowered toward the cap for as long as `count` still fits."""
    capped = np.minimum(most, soft_cap)
    return capped + first_of(most - capped, max(count - int(capped.sum()), 0))


def bounds(spread: Spread, limit: Ints, count: int, preferred: Ints) -> tuple[Ints, Ints]:
    """The fewest and the most of `count` replicas for each cluster, as near to `preferred` as rules allow.

    No maximum is ever broken. Placing more replicas comes before meeting a minimum.
    """
    placed = spread.staying > 0
    owed = np.minimum(np.maximum(max(spread.least_each, 1) - spread.staying, 0), limit)
    sets = _candidates(spread, limit, count, preferred)
    # Too few replicas for the minimum everywhere still give each chosen cluster one.
    sets = sets[(spread.excess(sets) == 0) & ((sets & ~placed).sum(axis=1) <= count)]
    size = sets.sum(axis=1)
    ranks = (
        -np.minimum(sets @ limit, count),
        spread.lack(sets),
        np.maximum(sets @ owed - count, 0),
        -size * bool(spread.least_each),
        -(sets @ preferred),
        size,
        -(sets @ limit),
    )
    chosen = sets[np.lexsort(ranks[::-1])[0]]
    return _within(owed * chosen, chosen & ~placed, count), limit * chosen


def _within(owed: Ints, new: Bools, count: int) -> Ints:
    return np.asarray(new + first_of(owed - new, count - new.sum()))


def _candidates(spread: Spread, limit: Ints, count: int, preferred: Ints) -> Bools:
    """[sets, clusters]. The first set adds no cluster."""
    placed = spread.staying > 0
    free = np.flatnonzero((limit > 0) & ~placed)
    if len(free) <= _MOST_ENUMERATED:
        sets = np.tile(placed, (2 ** len(free), 1))
        sets[:, free] = np.arange(len(sets))[:, None] >> np.arange(len(free)) & 1
        return sets
    orders = [free[np.lexsort((-limit[free], -merit[free]))] for merit in _merits(spread, limit, preferred)]
    largest = orders[1]
    others = (np.insert(np.delete(largest, start), 0, largest[start]) for start in range(1, _STARTS))
    built = [placed]
    for order in chain(orders, others):
        built += grown(spread, order, count)
        if built[-1] @ limit >= count and not spread.lack(built[-1]):
            break
    return np.array(built)


def _merits(spread: Spread, limit: Ints, preferred: Ints) -> list[Ints]:
    capacity_of_groups = [(each.members @ limit) @ each.members for each in spread.groupings]
    return [preferred, limit, *capacity_of_groups]


def grown(spread: Spread, order: Ints, count: int) -> list[Bools]:
    """Adds clusters in this order, except that those go first that help to meet a minimum."""
    steps, each_alone = [spread.staying > 0], np.eye(len(spread.staying), dtype=np.bool_)
    while len(order) and len(steps) <= count:
        options = steps[-1] | each_alone[order]
        permitted = spread.excess(options) == 0
        if not permitted.any():
            break
        options, order = options[permitted], order[permitted]
        best = int(spread.lack(options).argmin())
        steps.append(options[best])
        order = order[order != order[best]]
    return steps[1:]
