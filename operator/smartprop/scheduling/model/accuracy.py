"""Compares the model of kube-scheduler with the nodes that replicas really got."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from smartprop.cluster.arrays import Ints, ranks_in, sum_by
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.scheduling.model.kube_scheduler import bind, node_slots
from smartprop.scheduling.model.node_scores import node_scores


class Votes(NamedTuple):
    """Nodes that were chosen over others that the model likes less, and over others that it likes more."""

    agreeing: int = 0
    disagreeing: int = 0


def rightly_predicted(nodes: Nodes, replica: ReplicaRequirements, bound: Ints) -> Ints:
    """For each cluster, how many of the replicas in `bound` got the predicted node, or one that tied with it.

    `nodes` and `replica` are as they were before.
    """
    predicted = bind(nodes, replica, nodes.per_cluster(bound).astype(np.int64))
    common = _standings(nodes, replica, predicted) & _standings(nodes, replica, bound)
    clusters = np.array([cluster for cluster, *_ in common], np.int64)
    return sum_by(clusters, np.array([*common.values()], np.int64), len(nodes.clusters))


def _standings(nodes: Nodes, replica: ReplicaRequirements, per_node: Ints) -> Counter[tuple[int, ...]]:
    """All that kube-scheduler's choice of each replica's node went by."""
    node, earlier = np.arange(len(per_node)).repeat(per_node), ranks_in(per_node)
    siblings = earlier if replica.resident is None else earlier + replica.resident[node]
    columns = nodes.cluster_of[node], siblings, node_scores(nodes, replica, node, earlier)
    return Counter(map(tuple, np.column_stack(columns).tolist()))


def votes(nodes: Nodes, replica: ReplicaRequirements, bound: Ints) -> Votes:
    """For the first replicas of a workload in a fleet of one cluster.

    A chosen node agrees if it scores above most of those that were passed over. Unlike an exact prediction,
    that survives zones, node sampling, and pods that have left since.
    """
    feasible = np.flatnonzero(node_slots(nodes, replica) > 0)
    scores, chosen = node_scores(nodes, replica, feasible, np.zeros_like(feasible)), bound[feasible] > 0
    passed_over = np.sort(scores[~chosen])
    worse = passed_over.searchsorted(scores[chosen], "left")
    better = len(passed_over) - passed_over.searchsorted(scores[chosen], "right")
    return Votes(int((worse > better).sum()), int((worse < better).sum()))
