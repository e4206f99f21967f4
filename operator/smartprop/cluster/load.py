"""How full each cluster is, and how even the fleet."""

import numpy as np

from smartprop.cluster.arrays import Floats
from smartprop.cluster.nodes import PODS, Nodes


def imbalance(nodes: Nodes) -> float:
    """The standard deviation across clusters of the share requested, in points: the mean of CPU and RAM."""
    return deviation(totals(nodes, nodes.requested), totals(nodes, nodes.allocatable))


def deviation(load: Floats, allocatable: Floats) -> float:
    """The same from totals. Clusters without capacity are left out."""
    shares = [used[held > 0] / held[held > 0] for used, held in zip(load, allocatable, strict=True)]
    return float(100 * np.mean([share.std() if share.size else 0 for share in shares]))


def totals(nodes: Nodes, amounts: Floats) -> Floats:
    """Sums [resources, nodes] into [CPU and memory, clusters]."""
    return nodes.per_cluster(amounts[:PODS])
