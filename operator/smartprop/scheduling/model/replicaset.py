"""Which pods a ReplicaSet deletes when its count is lowered.

Among ready pods it takes those of the lowest pod-deletion-cost, and then those whose node holds the most of
the workload's pods, ranked once for each change of count. Ties go by age on a logarithmic scale and then by
UID, so at random as far as we can tell.
"""

from typing import NamedTuple

import numpy as np

from smartprop.cluster.arrays import Ints
from smartprop.cluster.nodes import PODS, Nodes


class Rung(NamedTuple):
    """Once a cluster has lost this many pods, no node keeps more than `left`, whichever way ties fall."""

    pods: int
    left: Ints


def deleted(
    nodes: Nodes,
    resident: Ints,
    counts: Ints,
    rng: np.random.Generator | None = None,
    costs: Ints | None = None,
) -> Ints:
    """Pods gone from each node when each cluster loses its count. Without `rng`, ties leave busy nodes.

    `costs` has each pod's deletion cost, in the order of their nodes.
    """
    node = np.repeat(np.arange(len(resident)), resident)
    cluster = nodes.cluster_of[node]
    ties = rng.random(len(node)) if rng else -nodes.requested[PODS, node]
    turn = np.arange(len(node)) - np.searchsorted(cluster, cluster)
    keys = ties, -resident[node], *([] if costs is None else [costs]), cluster
    gone = node[np.lexsort(keys)[turn < counts[cluster]]]
    return np.bincount(gone, minlength=len(resident))


def to_level(resident: Ints, level: int) -> int:
    """How many pods one cluster must lose so that no node keeps more than `level`, whichever way ties fall.

    While a node is above the level, only nodes above it lose pods. At worst all the others lose theirs first.
    """
    return max(int(resident[resident > level].sum()) - level, 0)


def ladder(resident: Ints, here: slice, ranked: bool = True, costs: Ints | None = None) -> list[Rung]:
    """What is certain in the cluster of these nodes, from losing every pod to losing none.

    A StatefulSet's pods are not `ranked`. Where costs differ, only whole classes of one cost are certain.
    """
    held, first = resident[here], int(resident[: here.start].sum())
    own = None if costs is None else costs[first : first + int(held.sum())]
    if ranked and own is not None and own.min() < own.max():
        node = np.repeat(np.arange(len(held)), held)
        kept = (own > cost for cost in (*np.unique(own)[::-1], own.min() - 1))
        return [Rung(int((~each).sum()), np.bincount(node[each], minlength=len(held))) for each in kept]
    levels = range(held.max() + 1) if ranked else (0, int(held.max()))
    return [Rung(to_level(held, level), np.minimum(held, level)) for level in levels]


def surely_deleted(
    nodes: Nodes, resident: Ints, counts: Ints, ranked: bool = True, costs: Ints | None = None
) -> Ints:
    """The pods that go for certain, in steps of any size."""
    gone = np.zeros_like(resident)
    for cluster in np.flatnonzero(counts):
        here = slice(*np.searchsorted(nodes.cluster_of, [cluster, cluster + 1]))
        reached = next(rung for rung in ladder(resident, here, ranked, costs) if rung.pods <= counts[cluster])
        gone[here] = resident[here] - reached.left
    return gone
