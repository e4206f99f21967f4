"""The mask: which splits may be chosen at all."""

import numpy as np

from smartprop.api.schema import MAX_INT32
from smartprop.cluster.load import totals
from smartprop.cluster.nodes import PODS, Demand, Ints, Nodes
from smartprop.scheduling.model.kube_scheduler import node_slots, room_in_clusters
from smartprop.scheduling.request import Ask


def room(nodes: Nodes, demand: Demand) -> Ints:
    """How many more replicas each cluster can hold. Exact, because replicas are identical."""
    return room_in_clusters(nodes, demand, node_slots(nodes, demand))


def limits(nodes: Nodes, ask: Ask, slots: Ints | None = None) -> Ints:
    """The most replicas that each cluster may take: its room, within the policy's rules."""
    held = room(nodes, ask.demand) if slots is None else room_in_clusters(nodes, ask.demand, slots)
    if ask.headroom:
        held = np.minimum(held, _outside_headroom(nodes, ask))
    return held if ask.cap is None else np.clip(ask.cap, 0, held).astype(np.int64)


def _outside_headroom(nodes: Nodes, ask: Ask) -> Ints:
    spare = totals(nodes, nodes.free) - ask.headroom * totals(nodes, nodes.allocatable)
    size = np.zeros_like(spare)
    size[:, nodes.cluster_of] = ask.demand.request[:PODS]
    fitting = np.divide(spare, size, out=np.full_like(spare, MAX_INT32), where=size > 0)
    return np.asarray(fitting.min(axis=0).clip(0, MAX_INT32), dtype=np.int64)
