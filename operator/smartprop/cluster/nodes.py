"""Every node of the fleet as arrays, and what one replica asks of them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self
from weakref import ref

import numpy as np

from smartprop.cluster.arrays import Bools as Bools
from smartprop.cluster.arrays import Floats as Floats
from smartprop.cluster.arrays import Ints as Ints
from smartprop.cluster.arrays import differing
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


def request_on(replica: ReplicaRequirements, node: Ints) -> Floats:
    """The replica's size on these nodes, as [resources, 1 or len(node)]."""
    return replica.size if replica.size.shape[1] == 1 else replica.size.take(node, axis=1)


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
    # Shared by all later states of these nodes, for work that is done again only where they have changed.
    memo: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def free(self) -> Floats:
        return np.maximum(self.allocatable - self.requested, 0)

    def free_on(self, node: Ints) -> Floats:
        return np.maximum(self.allocatable.take(node, axis=1) - self.requested.take(node, axis=1), 0)

    def changed_since(self, requested: Floats) -> Ints:
        """The nodes whose requests may differ from these."""
        earlier, node = self._last_step
        return node if earlier() is requested else differing(requested, self.requested)

    @cached_property
    def _last_step(self) -> tuple[Callable[[], Floats | None], Ints]:
        """What `with_pods` began from, if that is still in use, and the nodes that it changed."""
        return type(None), np.zeros(0, np.int64)

    @cached_property
    def sizes(self) -> Ints:
        """[clusters]: the nodes of each."""
        return np.bincount(self.cluster_of, minlength=len(self.clusters))

    @cached_property
    def total_allocatable(self) -> Floats:
        """[CPU and memory, clusters]"""
        return self.per_cluster(self.allocatable[:PODS])

    @cached_property
    def _starts(self) -> tuple[Ints, Ints]:
        """The clusters that have nodes, and the first node of each."""
        filled = self.sizes.nonzero()[0]
        return filled, self.cluster_of.searchsorted(filled)

    def per_cluster(self, values: Floats | Ints | Bools) -> Floats:
        """Sums one value per node into one per cluster, along the last axis."""
        sums, (filled, starts) = np.zeros((*values.shape[:-1], len(self.clusters))), self._starts
        sums[..., filled] = np.add.reduceat(values, starts, axis=-1)
        return sums

    def with_excess(self, excess: Floats) -> Self:
        return self._having(excess=excess)

    def with_pods(self, replica: ReplicaRequirements, per_node: Ints) -> Self:
        """The fleet after these replicas bind. Negative counts remove them."""
        node = (per_node != 0).nonzero()[0]
        usage = self.usage and self.usage.with_pods(replica.profile, replica.size, per_node)
        ledger = replica.rules.after(self.ledger, per_node) if replica.rules else self.ledger
        requested, excess = self.requested.astype(np.float64), self.excess
        requested[:, node] += request_on(replica, node) * per_node[node]
        if (carried := replica.unrequested if replica.excess is None else replica.excess) is not None:
            excess = excess + self.per_cluster(carried * per_node)
        step = ref(self.requested), node
        return self._having(requested=requested, excess=excess, usage=usage, ledger=ledger, _last_step=step)

    def __getstate__(self) -> dict[str, object]:
        """Training's subprocess is sent no caches."""
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"memo": {}}

    def _having(self, **changes: object) -> Self:
        """Unlike `replace`, this keeps the cached properties, but for `free`."""
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), **changes)
        vars(changed).pop("free", None)
        return changed
