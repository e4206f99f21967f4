"""kube-scheduler's scores for CPU and memory, rounded down where it rounds."""

import numpy as np

from smartprop.cluster.arrays import Floats, Ints
from smartprop.cluster.nodes import CPU, MEMORY, PODS, Nodes, ReplicaRequirements
from smartprop.cluster.nodes import request_on as request_on

SCORE_RANGE = 256  # Two scores of 0 to 100 fit below it.


def node_scores(nodes: Nodes, replica: ReplicaRequirements, node: Ints, earlier: Ints | int) -> Ints:
    """NodeResourcesFit plus BalancedAllocation, for a replica that follows `earlier` others to its node."""
    allocatable = np.maximum(nodes.allocatable[:PODS].take(node, axis=1), 1)
    requested, request = nodes.requested[:PODS].take(node, axis=1), request_on(replica, node)[:PODS]
    used = np.minimum(requested + request * (earlier + 1), allocatable)
    liked, balanced = allocatable - used, _balance(used / allocatable)
    if nodes.scoring:
        packs, scores_improvement = nodes.scoring.of_clusters(nodes.cluster_of[node])
        if packs.any():
            liked = np.where(packs, used, liked)
        if scores_improvement.any():
            before = _balance(np.minimum((requested + request * earlier) / allocatable, 1))
            balanced = np.where(scores_improvement, 50 + np.floor((50 + balanced - before) / 2), balanced)
    fit = np.floor(liked * 100 / allocatable)
    return np.asarray(np.floor((fit[CPU] + fit[MEMORY]) / 2) + balanced, np.int64)


def _balance(share: Floats) -> Floats:
    return np.asarray(np.floor((1 - np.abs(share[CPU] - share[MEMORY]) / 2) * 100))
