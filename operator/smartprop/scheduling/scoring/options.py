"""Every count that the mask allows in each cluster, simulated once for all cost terms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smartprop.cluster.arrays import Bools, Floats, Ints
from smartprop.cluster.nodes import Nodes, ReplicaRequirements, request_on
from smartprop.scheduling.model.kube_scheduler import Landings, landings


@dataclass(frozen=True, eq=False)
class Options:
    nodes: Nodes
    replica: ReplicaRequirements
    slots: Ints  # [nodes]
    limit: Ints  # [clusters]: the mask
    count: int  # to place in all

    @cached_property
    def landings(self) -> Landings:
        return landings(self.nodes, self.replica, self.slots, self.limit)

    @cached_property
    def request(self) -> Floats:
        """[resources, 1 or landings]"""
        return request_on(self.replica, self.landings.node)

    @cached_property
    def free_before(self) -> Floats:
        """[resources, landings]: what each replica finds on its node."""
        return self.nodes.free_on(self.landings.node) - self.request * self.landings.earlier

    @cached_property
    def free_after(self) -> Floats:
        return self.free_before - self.request

    @cached_property
    def usable(self) -> Bools:
        return self.limit > 0

    @cached_property
    def allocatable(self) -> Floats:
        """[CPU and memory, clusters]"""
        return np.maximum(self.nodes.total_allocatable, 1)

    @cached_property
    def usable_allocatable(self) -> Floats:
        """[CPU and memory]"""
        return np.asarray(self.allocatable @ self.usable)

    @cached_property
    def allowed(self) -> Bools:
        """[clusters, 0 to the largest limit]: the shape of every cost curve."""
        return np.arange(self.limit.max() + 1) <= self.limit[:, None]

    def curves(self, per_landing: Floats) -> Floats:
        """Running totals: entry [c, x] sums the first x replicas of cluster c."""
        steps = np.zeros(self.allowed.shape)
        steps.ravel()[self._places] = per_landing
        return np.add.accumulate(steps, axis=1)

    def summed(self, request: Floats) -> Floats:
        """`curves` for each row of a request."""
        if request.shape[1] > 1:
            return np.array([self.curves(row) for row in request])
        landed = np.bincount(self.landings.cluster, minlength=len(self.limit))
        return request[..., None] * np.minimum(np.arange(self.allowed.shape[1]), landed[:, None])

    @cached_property
    def _places(self) -> Ints:
        return np.asarray(self.landings.cluster * self.allowed.shape[1] + self.landings.turn + 1)
