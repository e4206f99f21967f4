"""The replicas that are certain to start under some ceilings.

With one ceiling the count does not depend on the nodes that kube-scheduler picks. With several it may,
and then the count is one that no order of picks falls short of.
"""

from typing import NamedTuple

import numpy as np

from smartprop.cluster.arrays import Bools, Ints, min_by, sum_by, sum_sorted
from smartprop.cluster.domains import worst_order
from smartprop.cluster.domains.ceilings import Ceiling, cells_of
from smartprop.cluster.domains.nesting import nested_capacity


class _Cells(NamedTuple):
    """Groups of nodes that have capacity and that no ceiling tells apart."""

    node: Ints  # one of each
    slots: Ints
    cluster: Ints

    @classmethod
    def of(cls, ceilings: list[Ceiling], slots: Ints) -> _Cells:
        live = np.flatnonzero(slots > 0)
        cell = cells_of([ceiling.domain[live] for ceiling in ceilings])
        held = sum_by(cell, slots[live], 0)
        node = min_by(cell, live, len(held))
        return cls(node, held, ceilings[0].cluster[ceilings[0].domain[node]])


def certain_capacity(ceilings: list[Ceiling], slots: Ints, cluster_of: Ints) -> Ints:
    """[clusters], under one ceiling or more."""
    if len(ceilings) == 1:
        return ceilings[0].per_cluster(ceilings[0].capacity(slots))
    binding = np.array([ceiling.binds for ceiling in ceilings])
    inside = np.array([[_inside(inner, outer, slots) for outer in ceilings] for inner in ceilings])
    # Clusters are usually labelled alike, so there is one shape and one pass.
    shapes = [shape.tobytes() for shape in np.vstack([binding, *inside]).T]
    capacity = np.zeros(len(shapes), np.int64)
    for shape in set(shapes):
        alike, cluster = np.array([other == shape for other in shapes]), shapes.index(shape)
        nested = inside[..., cluster]
        finest_first = sorted(np.flatnonzero(binding[:, cluster]), key=lambda index: -nested[index].sum())
        around = {ceilings[i]: {ceilings[o] for o in np.flatnonzero(nested[i])} for i in finest_first}
        capacity[alike] = _capacity_of_shape(around, slots * alike[cluster_of], cluster_of, alike)[alike]
    return capacity


def _inside(inner: Ceiling, outer: Ceiling, slots: Ints) -> Bools:
    """[clusters]: no domain of the inner one reaches into two of the outer."""
    if inner is outer or inner.single_nodes:
        return np.ones(len(inner.flat), np.bool_)
    live = np.flatnonzero((slots > 0) & inner.counted[inner.domain])
    mine, theirs = inner.domain[live], outer.domain[live]
    strays = min_by(mine, theirs, len(inner.cluster))[mine] != theirs
    return np.asarray(sum_sorted(inner.cluster[mine], strays, len(inner.flat)) == 0)


def _capacity_of_shape(
    around: dict[Ceiling, set[Ceiling]], slots: Ints, cluster_of: Ints, alike: Bools
) -> Ints:
    """`around` has the ceilings that bind, finest first, each with those that it lies inside."""
    left = list(around)
    for ceiling in around:
        # The others cannot tell apart the nodes of such a domain, so it does not matter which are used.
        if ceiling.flat[alike].all() and around[ceiling].issuperset(left):
            slots = ceiling.trimmed(slots)
            left.remove(ceiling)
    if not left:
        return sum_sorted(cluster_of, slots, len(alike))
    if len(left) == 1:
        return left[0].per_cluster(left[0].capacity(slots))
    if len(left) == 2 and left[1] in around[left[0]] and left[1].counted[left[1].domain[slots > 0]].all():
        return nested_capacity(left[0], left[1], slots)
    cells = _Cells.of(left, slots)
    capacity = np.maximum(
        _capacity_now(left, around, slots, cluster_of), _capacity_until_a_cell_fills(left, cells)
    )
    few = np.bincount(cells.cluster, minlength=len(capacity)) <= worst_order.MOST_CELLS
    if len(small := np.flatnonzero(few & (capacity > 0) & (capacity < worst_order.MOST_REPLICAS))):
        capacity[small] = np.maximum(capacity[small], _searched_capacity(left, cells, small))
    return capacity


def _capacity_now(
    ceilings: list[Ceiling], around: dict[Ceiling, set[Ceiling]], slots: Ints, cluster_of: Ints
) -> Ints:
    """Counts no rise of the emptiest domains. A pod takes the place of at most one other in each nest."""
    outermost: list[Ceiling] = []
    slots = slots * np.all([ceiling.open_now for ceiling in ceilings], axis=0)
    for ceiling in ceilings:
        slots = ceiling.trimmed(slots)
        if nest := next((other for other in outermost if ceiling in around[other]), None):
            outermost.remove(nest)
        outermost.append(ceiling)
    return -(-sum_sorted(cluster_of, slots, len(ceilings[0].flat)) // len(outermost))


def _capacity_until_a_cell_fills(ceilings: list[Ceiling], cells: _Cells) -> Ints:
    """Where every spread's emptiest domain meets the others', a pod is welcome until those nodes are full."""
    meetings = np.prod(
        [each.per_cluster(each.counted) * ~each.flat for each in ceilings], axis=0, dtype=float
    )
    all_meet = (meetings > 0) & (np.bincount(cells.cluster, minlength=len(meetings)) == meetings)
    capacities = []
    for each in ceilings:
        reached = (
            min_by(cells.cluster, each.pods[each.domain[cells.node]] + cells.slots, len(meetings)) * all_meet
        )
        capacities.append(each.per_cluster(np.maximum(reached[each.cluster] - each.pods, 0) * each.counted))
    return np.asarray(np.max(capacities, axis=0))


def _searched_capacity(ceilings: list[Ceiling], cells: _Cells, clusters: Ints) -> Ints:
    first, end = (cells.cluster.searchsorted(clusters + edge)[:, None] for edge in (0, 1))
    cell = first + np.arange(worst_order.MOST_CELLS)
    real = np.minimum(cell, end - 1)
    return worst_order.shortest_runs(ceilings, cells.node[real], cells.slots[real] * (cell < end))
