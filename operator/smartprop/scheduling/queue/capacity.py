"""Which clusters can hold a whole Job."""

from collections.abc import Hashable

import numpy as np

from smartprop.cluster.nodes import Bools, Ints, Nodes
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.request import Ask


def holding_all(nodes: Nodes, ask: Ask) -> Bools:
    """The clusters that may take every pod of the Job."""
    return limits(nodes, ask) >= max(ask.count, 1)


def bind_whole(nodes: Nodes, ask: Ask, cluster: int) -> Ints:
    return bind(nodes, ask.demand, ask.count * (np.arange(len(nodes.clusters)) == cluster))


class Room:
    """One state of the fleet. Jobs that share a Demand and their policy's rules are counted once."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self._limits: dict[Hashable, list[int]] = {}

    def holding(self, ask: Ask) -> list[int]:
        key = ask.demand, ask.headroom, None if ask.cap is None else ask.cap.tobytes()
        if key not in self._limits:
            self._limits[key] = limits(self.nodes, ask).tolist()
        pods = max(ask.count, 1)
        return [cluster for cluster, limit in enumerate(self._limits[key]) if limit >= pods]
