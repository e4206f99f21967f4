"""The mask: which splits may be chosen at all."""

import numpy as np

from smartprop.fleet.nodes import Demand, Ints, Nodes
from smartprop.simulator.scheduler import node_slots


def room(nodes: Nodes, demand: Demand) -> Ints:
    """How many more replicas each cluster can hold. Exact, because replicas are identical."""
    return nodes.per_cluster(node_slots(nodes, demand)).astype(np.int64)
