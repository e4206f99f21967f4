"""The order in which replicas bind under MostAllocated.

Its score draws a replica to the nodes that the last ones took, and the default topology spread pushes it
away. Neither outweighs the other, so they are added up.
"""

from typing import NamedTuple

import numpy as np

from smartprop.cluster.arrays import Ints, before_in_group, ranks_in, stable_order
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.scheduling.model.node_scores import SCORE_RANGE, node_scores

# PodTopologySpread scores up to 100 with a weight of 2. By default it allows a skew of 3 among nodes.
_SPREAD_POINTS, _SKEW = 200, 3
# More replicas than this on one node are not told apart, which bounds the arrays.
_DEEPEST = 256


class RankedReplicas(NamedTuple):
    node: Ints
    earlier: Ints
    rank: Ints  # Within a cluster, the lowest binds first.


def packed(
    nodes: Nodes, replica: ReplicaRequirements, slots: Ints, resident: Ints, counts: Ints
) -> RankedReplicas:
    """At least each cluster's count of replicas, if that many fit."""
    live = np.flatnonzero((slots > 0) & (counts[nodes.cluster_of] > 0))
    cluster = nodes.cluster_of[live]
    feasible = np.bincount(cluster, minlength=len(counts))
    deepest = min(int(resident.max(initial=0) + counts.max()), _DEEPEST)
    spread = _spread_penalties(feasible, deepest) * replica.spread_by_default

    def lack(node: Ints, earlier: Ints) -> Ints:
        penalty: Ints = spread[nodes.cluster_of[node], np.minimum(resident[node] + earlier, deepest)]
        return SCORE_RANGE - node_scores(nodes, replica, node, earlier) + penalty

    first = lack(live, np.zeros_like(live))
    order = stable_order(cluster * (first.max(initial=0) + 1) + first)
    # Each better node takes at least one replica before this one gets any, and at most its slots.
    held, wanted = slots[live[order]], counts[cluster]
    most, least = wanted - ranks_in(feasible), wanted - before_in_group(cluster, held)
    depth = np.empty_like(live)
    depth[order] = np.maximum(np.minimum(most, _DEEPEST), least).clip(0, held)
    node, earlier = live.repeat(depth), ranks_in(depth)
    return RankedReplicas(node, earlier, _worst_so_far(node, lack(node, earlier)))


def _spread_penalties(feasible: Ints, deepest: int) -> Ints:
    """[clusters, 0 to `deepest` replicas on a node]: the points that it is behind a node with none.

    The plugin divides by the most crowded node's figure. That is taken to be the node in question.
    """
    crowding = np.round(np.log(feasible + 2)[:, None] * np.arange(deepest + 1) + _SKEW - 1)
    steps = np.diff(crowding, prepend=crowding[:, :1]) / crowding
    return np.asarray(_SPREAD_POINTS * steps.cumsum(axis=1), np.int64)


def _worst_so_far(node: Ints, lack: Ints) -> Ints:
    """A node's later replica may score better, but cannot bind before the earlier ones."""
    apart = node * (lack.max(initial=0) + 1)
    return np.asarray(np.maximum.accumulate(lack + apart) - apart)
