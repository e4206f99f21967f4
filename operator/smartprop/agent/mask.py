"""The mask: which splits may be chosen at all."""

import numpy as np

from smartprop.agent.ask import Ask
from smartprop.fleet.nodes import Demand, Ints, Nodes
from smartprop.simulator.scheduler import node_slots, room_in_clusters


def room(nodes: Nodes, demand: Demand) -> Ints:
    """How many more replicas each cluster can hold. Exact, because replicas are identical."""
    return room_in_clusters(nodes, demand, node_slots(nodes, demand))


def limits(nodes: Nodes, ask: Ask, slots: Ints | None = None) -> Ints:
    """The most replicas that each cluster may take: its room, within the policy's rules."""
    held = room(nodes, ask.demand) if slots is None else room_in_clusters(nodes, ask.demand, slots)
    return held if ask.cap is None else np.clip(ask.cap, 0, held).astype(np.int64)
