"""The mask: which splits may be chosen at all."""

import numpy as np

from smartprop.fleet.nodes import Demand, Ints, Nodes
from smartprop.simulator.scheduler import node_slots


def room(nodes: Nodes, demand: Demand) -> Ints:
    """How many more replicas each cluster can hold. Exact, because replicas are identical."""
    return limits(nodes, node_slots(nodes, demand), None)


def limits(nodes: Nodes, slots: Ints, cap: Ints | None) -> Ints:
    """The most replicas that each cluster may take: its nodes' slots, within the policy's cap."""
    held = nodes.per_cluster(slots).astype(np.int64)
    return held if cap is None else np.clip(cap, 0, held).astype(np.int64)
