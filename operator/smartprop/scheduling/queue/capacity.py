"""Which clusters can hold a whole Job."""

from collections.abc import Hashable

import numpy as np

from smartprop.cluster.arrays import Bools, Ints
from smartprop.cluster.nodes import Nodes
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.request import PlacementRequest


def holding_all(nodes: Nodes, request: PlacementRequest) -> Bools:
    """The clusters that may take every pod of the Job."""
    return limits(nodes, request) >= max(request.count, 1)


def bind_whole(nodes: Nodes, request: PlacementRequest, cluster: int) -> Ints:
    return bind(nodes, request.replica, request.count * (np.arange(len(nodes.clusters)) == cluster))


class ClusterCapacity:
    """One state of the fleet. Jobs that share requirements and their policy's rules are counted once."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self._limits: dict[Hashable, list[int]] = {}

    def holding(self, request: PlacementRequest) -> list[int]:
        key = request.replica, request.headroom, None if request.cap is None else request.cap.tobytes()
        if key not in self._limits:
            self._limits[key] = limits(self.nodes, request).tolist()
        pods = max(request.count, 1)
        return [cluster for cluster, limit in enumerate(self._limits[key]) if limit >= pods]
