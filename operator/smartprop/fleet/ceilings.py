"""Limits on the replicas in each domain, and the count that is certain to start under them.

With one limit the count does not depend on the nodes that kube-scheduler picks. With several it may,
and then the count is one that no order of picks falls short of.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smartprop.fleet.arrays import ENDLESS, Bools, Ints, before_in_group, min_by, sum_by

# Bounds the table that two nested spreads need. Stopping early only lowers the count.
_MOST_CELLS = 2**21


@dataclass(frozen=True, eq=False)
class Ceiling:
    """A domain may hold `skew` more pods than the emptiest of its cluster, or just `skew` where `flat`.

    Anti-affinity to the pod's own kind is a flat ceiling of one.
    """

    rule: str
    domain: Ints  # [nodes]
    cluster: Ints  # [domains]
    counted: Bools  # [domains]: the others have no limit, and no say in which is emptiest
    pods: Ints  # [domains]
    skew: int
    flat: Bools  # [clusters]
    single_nodes: bool

    def least(self, pods: Ints) -> Ints:
        """[clusters]: the emptiest domain's count."""
        least = min_by(self.cluster[self.counted], pods[self.counted], len(self.flat))
        return np.where(self.flat, 0, least)

    def allowance(self, least: Ints) -> Ints:
        return np.where(self.counted, np.maximum(least[self.cluster] + self.skew - self.pods, 0), ENDLESS)

    @cached_property
    def allowance_now(self) -> Ints:
        return self.allowance(self.least(self.pods))

    @cached_property
    def binds(self) -> Bools:
        """[clusters]. A spread over one domain limits nothing."""
        return np.asarray(self.per_cluster(self.counted) > np.where(self.flat, 0, 1))

    def per_domain(self, slots: Ints) -> Ints:
        return sum_by(self.domain, slots, len(self.cluster))

    def per_cluster(self, per_domain: Ints | Bools) -> Ints:
        return sum_by(self.cluster, per_domain, len(self.flat))

    def room(self, slots: Ints) -> Ints:
        """[domains]. The emptiest domain rises until one is full, and holds the rest back from then on."""
        held = self.per_domain(slots)
        return np.asarray(np.minimum(held, self.allowance(self.least(self.pods + held))))

    def trimmed(self, slots: Ints) -> Ints:
        """Slots that could all be used even if the emptiest domain stayed as it is."""
        return np.clip(self.allowance_now[self.domain] - before_in_group(self.domain, slots), 0, slots)


def certain_room(ceilings: list[Ceiling], slots: Ints, cluster_of: Ints) -> Ints:
    """[clusters], under one ceiling or more."""
    if len(ceilings) == 1:
        return ceilings[0].per_cluster(ceilings[0].room(slots))
    binding = np.array([ceiling.binds for ceiling in ceilings])
    inside = np.array([[_inside(inner, outer, slots) for outer in ceilings] for inner in ceilings])
    # Clusters are usually labelled alike, so there is one shape and one pass.
    shapes = [shape.tobytes() for shape in np.vstack([binding, *inside]).T]
    room = np.zeros(len(shapes), np.int64)
    for shape in set(shapes):
        alike, cluster = np.array([other == shape for other in shapes]), shapes.index(shape)
        nested = inside[..., cluster]
        finest_first = sorted(np.flatnonzero(binding[:, cluster]), key=lambda index: -nested[index].sum())
        around = {ceilings[i]: {ceilings[o] for o in np.flatnonzero(nested[i])} for i in finest_first}
        room[alike] = _room_of_shape(around, slots * alike[cluster_of], cluster_of, alike)[alike]
    return room


def _inside(inner: Ceiling, outer: Ceiling, slots: Ints) -> Bools:
    """[clusters]: no domain of the inner one reaches into two of the outer."""
    if inner is outer or inner.single_nodes:
        return np.ones(len(inner.flat), np.bool_)
    live = (slots > 0) & inner.counted[inner.domain]
    mine, theirs = inner.domain[live], outer.domain[live]
    strays = min_by(mine, theirs, len(inner.cluster))[mine] != theirs
    return np.asarray(sum_by(inner.cluster[mine], strays, len(inner.flat)) == 0)


def _room_of_shape(around: dict[Ceiling, set[Ceiling]], slots: Ints, cluster_of: Ints, alike: Bools) -> Ints:
    """`around` has the ceilings that bind, finest first, each with those that it lies inside."""
    left = list(around)
    for ceiling in around:
        # The others cannot tell apart the nodes of such a domain, so it does not matter which are used.
        if ceiling.flat[alike].all() and around[ceiling].issuperset(left):
            slots = ceiling.trimmed(slots)
            left.remove(ceiling)
    if not left:
        return sum_by(cluster_of, slots, len(alike))
    if len(left) == 1:
        return left[0].per_cluster(left[0].room(slots))
    if len(left) == 2 and left[1] in around[left[0]] and left[1].counted[left[1].domain[slots > 0]].all():
        return _nested_room(left[0], left[1], slots)
    return np.maximum(_room_now(left, around, slots, cluster_of), _room_until_a_cell_fills(left, slots))


def _nested_room(inner: Ceiling, outer: Ceiling, slots: Ints) -> Ints:
    """Raises the emptiest inner domain level by level, up to the first at which it could be passed over."""
    held, start = inner.per_domain(slots), inner.least(inner.pods)
    last = inner.least(inner.pods + held) - start
    levels = int(min(last.max(initial=0), _MOST_CELLS // len(outer.cluster))) + 1
    level, size = np.arange(levels), len(outer.cluster) * (levels + 1)

    live = np.flatnonzero(held)
    home = min_by(inner.domain[slots > 0], outer.domain[slots > 0], len(held))[live]
    above, held, row = (inner.pods - start[inner.cluster])[live], held[live], home * (levels + 1)
    opens, closes = (row + np.clip(above - inner.skew + edge, 0, levels) for edge in (0, held))
    rate = (np.bincount(opens, minlength=size) - np.bincount(closes, minlength=size)).reshape(-1, levels + 1)
    rate = rate.cumsum(axis=1)[:, :levels]
    # All three are [outer domains, levels].
    offered = (
        sum_by(home, np.clip(inner.skew - above, 0, held), len(rate))[:, None] + rate.cumsum(axis=1) - rate
    )
    taken = _taken(outer, offered)
    lowest_top = min_by(row + np.minimum(above, levels), above + held, size).reshape(-1, levels + 1)
    lowest_top = np.minimum.accumulate(lowest_top, axis=1)[:, :levels]

    passed_over = (lowest_top < ENDLESS) & (offered - taken >= np.minimum(lowest_top - level, inner.skew))
    first = np.where(passed_over.any(axis=1), passed_over.argmax(axis=1), levels - 1)
    stop = np.minimum(min_by(outer.cluster, first, len(last)), last)
    return outer.per_cluster(taken[np.arange(len(taken)), stop[outer.cluster]])


def _taken(ceiling: Ceiling, offered: Ints) -> Ints:
    """`Ceiling.room` for each column of slots by domain."""
    least = np.full((len(ceiling.flat), offered.shape[1]), ENDLESS)
    pods = ceiling.pods[:, None]
    np.minimum.at(least, ceiling.cluster[ceiling.counted], (pods + offered)[ceiling.counted])
    least[ceiling.flat] = 0
    return np.asarray(np.clip(least[ceiling.cluster] + ceiling.skew - pods, 0, offered))


def _room_now(
    ceilings: list[Ceiling], around: dict[Ceiling, set[Ceiling]], slots: Ints, cluster_of: Ints
) -> Ints:
    """Counts no rise of the emptiest domains. A pod takes the place of at most one other in each nest."""
    outermost: list[Ceiling] = []
    for ceiling in ceilings:
        slots = ceiling.trimmed(slots)
        if nest := next((other for other in outermost if ceiling in around[other]), None):
            outermost.remove(nest)
        outermost.append(ceiling)
    return -(-sum_by(cluster_of, slots, len(ceilings[0].flat)) // len(outermost))


def _room_until_a_cell_fills(ceilings: list[Ceiling], slots: Ints) -> Ints:
    """Where every spread's emptiest domain meets the others', a pod is welcome until those nodes are full."""
    clusters, first = len(ceilings[0].flat), ceilings[0]
    _, node, cell = np.unique(
        cells([ceiling.domain for ceiling in ceilings]), return_index=True, return_inverse=True
    )
    held = sum_by(cell, slots, len(node))
    node, held = node[held > 0], held[held > 0]
    cluster = first.cluster[first.domain[node]]
    meetings = np.prod(
        [each.per_cluster(each.counted) * ~each.flat for each in ceilings], axis=0, dtype=float
    )
    reached = (min_by(cluster, each.pods[each.domain[node]] + held, clusters) for each in ceilings)
    rooms = [
        each.per_cluster(np.maximum(least[each.cluster] - each.pods, 0) * each.counted)
        for each, least in zip(ceilings, reached, strict=True)
    ]
    return np.where(
        (meetings > 0) & (np.bincount(cluster, minlength=clusters) == meetings), np.max(rooms, axis=0), 0
    )


def cells(domains: list[Ints]) -> Ints:
    """Numbers the groups of nodes that share all these domains, in order of the first."""
    cell = domains[0]
    for domain in domains[1:]:
        cell = np.unique(cell * (domain.max(initial=0) + 1) + domain, return_inverse=True)[1]
    return cell
