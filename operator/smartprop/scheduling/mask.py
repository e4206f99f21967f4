"""The mask: which splits may be chosen at all."""

import numpy as np

from smartprop.api.schema import MAX_INT32
from smartprop.cluster.arrays import Ints
from smartprop.cluster.load import totals
from smartprop.cluster.nodes import PODS, Nodes, ReplicaRequirements
from smartprop.scheduling.model.kube_scheduler import capacity_in_clusters, node_slots
from smartprop.scheduling.request import PlacementRequest


def capacity(nodes: Nodes, replica: ReplicaRequirements) -> Ints:
    """How many more replicas each cluster can hold. Exact, because replicas are identical."""
    return capacity_in_clusters(nodes, replica, node_slots(nodes, replica))


def limits(nodes: Nodes, request: PlacementRequest, slots: Ints | None = None) -> Ints:
    """The most replicas that each cluster may take: its capacity, within the policy's rules."""
    held = (
        capacity(nodes, request.replica)
        if slots is None
        else capacity_in_clusters(nodes, request.replica, slots)
    )
    if request.headroom:
        held = np.minimum(held, _outside_headroom(nodes, request))
    return held if request.cap is None else np.clip(request.cap, 0, held).astype(np.int64)


def _outside_headroom(nodes: Nodes, request: PlacementRequest) -> Ints:
    spare = totals(nodes, nodes.free) - request.headroom * totals(nodes, nodes.allocatable)
    size = np.zeros_like(spare)
    size[:, nodes.cluster_of] = request.replica.size[:PODS]
    fitting = np.divide(spare, size, out=np.full_like(spare, MAX_INT32), where=size > 0)
    return np.asarray(fitting.min(axis=0).clip(0, MAX_INT32), dtype=np.int64)
