"""Which pods a ReplicaSet deletes when its count is lowered.

Among ready pods of equal pod-deletion-cost it takes those whose node holds the most of the workload's
pods, ranked once for each change of count. Ties go by age on a logarithmic scale and then by UID, so at
random as far as we can tell.
"""

import numpy as np

from smartprop.cluster.nodes import PODS, Ints, Nodes


def deleted(nodes: Nodes, resident: Ints, counts: Ints, rng: np.random.Generator | None = None) -> Ints:
    """Pods gone from each node when each cluster loses its count. Without `rng`, ties leave busy nodes."""
    node = np.repeat(np.arange(len(resident)), resident)
    cluster = nodes.cluster_of[node]
    ties = rng.random(len(node)) if rng else -nodes.requested[PODS, node]
    turn = np.arange(len(node)) - np.searchsorted(cluster, cluster)
    gone = node[np.lexsort((ties, -resident[node], cluster))[turn < counts[cluster]]]
    return np.bincount(gone, minlength=len(resident))


def to_level(resident: Ints, level: int) -> int:
    """How many pods one cluster must lose so that no node keeps more than `level`, whichever way ties fall.

    While a node is above the level, only nodes above it lose pods. At worst all the others lose theirs first.
    """
    return max(int(resident[resident > level].sum()) - level, 0)


def surely_deleted(nodes: Nodes, resident: Ints, counts: Ints, ranked: bool = True) -> Ints:
    """The pods that go for certain, in steps of any size. A StatefulSet's are not `ranked`."""
    gone = np.zeros_like(resident)
    for cluster in np.flatnonzero(counts):
        here = resident * (nodes.cluster_of == cluster)
        held = here[here > 0]
        levels = range(held.max(initial=0) if ranked else 1)
        level = next((level for level in levels if to_level(held, level) <= counts[cluster]), here.max())
        gone += np.maximum(here - level, 0)
    return gone
