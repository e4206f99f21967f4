"""Every node of the fleet as arrays, and what one replica asks of them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from smartprop.cluster.arrays import Bools as Bools
from smartprop.cluster.arrays import Floats as Floats
from smartprop.cluster.arrays import Ints as Ints
from smartprop.cluster.arrays import reduce_sorted
from smartprop.cluster.filters.rules import Rules
from smartprop.cluster.occupancy.ledger import Ledger
from smartprop.cluster.scoring import Scoring
from smartprop.cluster.usage.hourly import Profile, Usage

# The first rows of every resource array. Extended resources follow.
BASE_RESOURCES = ("cpu", "memory", "pods")
CPU, MEMORY, PODS = range(3)
# What kube-scheduler assumes, when scoring, of a pod that requests nothing.
_ASSUMED_REQUEST = np.array([[100.0], [200 * 2**20]])


@dataclass(frozen=True, eq=False)
class ReplicaRequirements:
    """One replica of a workload."""

    # [resources, 1], or [resources, nodes] when an override sizes the pod differently in some cluster.
    size: Floats
    # [nodes]: the most replicas that a node's rules admit, whatever its capacity. None admits any number.
    node_limit: Floats | None = None
    # [nodes]: replicas already there, which kube-scheduler spreads away from.
    resident: Ints | None = None
    # What the replica really uses. None counts as its request.
    profile: Profile | None = None
    # How it bears on other pods and on quotas, and they on it.
    rules: Rules | None = None
    # [CPU and memory, 1]: the part of its cluster's excess that a running replica takes along.
    excess: Floats | None = None
    # kube-scheduler prefers nodes with fewer of its siblings, which it does not for a Job.
    spread_by_default: bool = True

    @cached_property
    def unrequested(self) -> Floats | None:
        """[CPU and memory, 1 or nodes]: its mean use of what it does not request, if any is known."""
        if self.profile is None or self.size[:PODS].all():
            return None
        return np.where(self.size[:PODS] > 0, 0, np.nan_to_num(self._mean_use))

    @cached_property
    def assumed(self) -> Floats:
        """[CPU and memory, 1]: its weight in a cluster's load where it requests nothing."""
        return np.where(np.isnan(self._mean_use), _ASSUMED_REQUEST, self._mean_use)

    @property
    def _mean_use(self) -> Floats:
        if self.profile is None:
            return np.full((PODS, 1), np.nan)
        return np.asarray(self.profile.hourly[:PODS].mean(axis=1, keepdims=True), np.float64)


@dataclass(frozen=True, eq=False)
class Nodes:
    """The usable nodes, grouped by cluster in the order of `clusters`. A cluster may have none.

    Amounts are whole millicores, bytes and counts, kept as floats: below 2**53 their floor division
    is exact, and several times faster than on integers.
    """

    clusters: tuple[str, ...]
    resources: tuple[str, ...]
    cluster_of: Ints  # [nodes], ascending
    allocatable: Floats  # [resources, nodes]
    requested: Floats  # [resources, nodes]
    # [CPU and memory, clusters]: measured use beyond requests. Load is requested plus this.
    excess: Floats
    # Predicted use hour by hour. None when no workload has a profile.
    usage: Usage | None = None
    ledger: Ledger = field(default_factory=Ledger)
    # None when every cluster's kube-scheduler scores as `Scheduler()` does.
    scoring: Scoring | None = None

    @cached_property
    def free(self) -> Floats:
        return np.maximum(self.allocatable - self.requested, 0)

    def per_cluster(self, values: Floats | Ints | Bools) -> Floats:
        """Sums one value per node into one per cluster, along the last axis."""
        sums = np.zeros((*values.shape[:-1], len(self.clusters)))
        return reduce_sorted(np.add, self.cluster_of, values, sums)

    def with_pods(self, replica: ReplicaRequirements, per_node: Ints) -> Self:
        """The fleet after these replicas bind. Negative counts remove them."""
        usage = self.usage and self.usage.with_pods(replica.profile, replica.size, per_node)
        ledger = replica.rules.after(self.ledger, per_node) if replica.rules else self.ledger
        requested, excess = self.requested + replica.size * per_node, self.excess
        if (carried := replica.unrequested if replica.excess is None else replica.excess) is not None:
            excess = excess + self.per_cluster(carried * per_node)
        return replace(self, requested=requested, excess=excess, usage=usage, ledger=ledger)
