"""Which clusters can hold a whole Job."""

from collections.abc import Hashable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from smartprop.cluster.arrays import Bools, Ints
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.request import PlacementRequest


class BoundPart(NamedTuple):
    replica: ReplicaRequirements
    pods: Ints  # each one's node: a count for every node would take more memory than all else about a Job


def nodes_of(per_node: Ints) -> Ints:
    """Turns pods on each node into the node of each pod."""
    return np.repeat(np.arange(len(per_node)), per_node)


def per_node_of(pods: Ints, nodes: Nodes) -> Ints:
    return np.bincount(pods, minlength=len(nodes.cluster_of))


def holding_all(nodes: Nodes, request: PlacementRequest) -> Bools:
    """The clusters that may take every pod of the Job, whether its first part or its last binds first."""
    if not request.parts:
        return limits(nodes, request) >= max(request.count, 1)
    return _holding_in_turn(nodes, request.parts) & _holding_in_turn(nodes, request.parts[::-1])


def _holding_in_turn(nodes: Nodes, parts: tuple[PlacementRequest, ...]) -> Bools:
    holding = holding_all(nodes, parts[0])
    for part, following in pairwise(parts):
        nodes = nodes.with_pods(part.replica, bind(nodes, part.replica, part.count * holding))
        holding = holding & holding_all(nodes, following)
    return holding


def bind_whole(nodes: Nodes, request: PlacementRequest, cluster: int) -> tuple[Nodes, list[BoundPart]]:
    """The fleet once the cluster has the Job, and where each part has gone."""
    there, bound = np.arange(len(nodes.clusters)) == cluster, []
    for part in request.parts or (request,):
        per_node = bind(nodes, part.replica, part.count * there)
        bound.append(BoundPart(part.replica, nodes_of(per_node)))
        nodes = nodes.with_pods(part.replica, per_node)
    return nodes, bound


class ClusterCapacity:
    """One state of the fleet. Jobs that share requirements and their policy's rules are counted once."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self._limits: dict[Hashable, list[int]] = {}

    def holding(self, request: PlacementRequest) -> list[int]:
        if request.parts:
            return list(map(int, np.flatnonzero(holding_all(self.nodes, request))))
        key = request.replica, request.headroom, None if request.cap is None else request.cap.tobytes()
        if key not in self._limits:
            self._limits[key] = limits(self.nodes, request).tolist()
        pods = max(request.count, 1)
        return [cluster for cluster, limit in enumerate(self._limits[key]) if limit >= pods]
