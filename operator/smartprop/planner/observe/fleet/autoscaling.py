"""The capacity that clusters could add, kept apart so that fixed capacity is always spent first."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from smartprop.api.record import Split
from smartprop.cluster.arrays import Ints
from smartprop.cluster.clusters import Cluster
from smartprop.cluster.layout import Layout
from smartprop.cluster.members import Member
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.cluster.pools import ANNOTATION, Pool, read_pools
from smartprop.planner.observe.requirements import requirements_of
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.scheduling.mask import capacity
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.workloads.workload import Ref


class Autoscaling:
    def __init__(self, clusters: Mapping[str, Cluster], fixed: Layout) -> None:
        self._fixed = fixed
        self.pools: dict[str, list[Pool]] = {}
        self.faults: dict[str, str] = {}
        self._taken: dict[Ref, Ints] = {}
        for name, cluster in clusters.items():
            if cluster.ready and ANNOTATION in cluster.annotations:
                try:
                    self.pools[name] = read_pools(cluster.annotations[ANNOTATION])
                except ValueError as error:
                    self.faults[name] = str(error)

    @cached_property
    def _layout(self) -> Layout:
        members = {name: self._grown(name, member) for name, member in self._fixed.members.items()}
        return Layout(members, self._fixed.nodes.resources, clusters=self._fixed.clusters)

    @cached_property
    def nodes(self) -> Nodes:
        """Shrinks by each assumed replica and each decision of this cycle."""
        return self._layout.nodes

    def requirements(self, info: WorkloadInfo) -> ReplicaRequirements:
        return requirements_of(info, self._layout)

    def capacity(self, info: WorkloadInfo) -> Ints:
        """How many more replicas each cluster could add nodes for."""
        return capacity(self.nodes, self.requirements(info)) if self.pools else self._fixed.per_cluster({})

    def patience(self, info: WorkloadInfo, cluster: str) -> int:
        """How long a cluster may take to add a node for this workload, or 0 if it never will."""
        if cluster not in self.pools:
            return 0
        fits = capacity(self._layout.nodes, self.requirements(info))[self._layout.cluster_index[cluster]]
        return max(pool.ready_seconds for pool in self.pools[cluster]) if fits else 0

    def take(self, info: WorkloadInfo, wanted: Split) -> Split:
        """Spends what it can of the capacity wanted, and says how much that was."""
        if self.pools.keys().isdisjoint(wanted):
            return {}
        replica = self.requirements(info)
        per_node = bind(self.nodes, replica, self._layout.per_cluster(wanted))
        self.nodes = self.nodes.with_pods(replica, per_node)
        self._taken[info.ref] = self._taken.get(info.ref, 0) + per_node
        return self._layout.by_name(self.nodes.per_cluster(per_node))

    def give_back(self, info: WorkloadInfo) -> None:
        if info.ref in self._taken:
            self.nodes = self.nodes.with_pods(self.requirements(info), -self._taken.pop(info.ref))

    def _grown(self, cluster: str, member: Member) -> Member:
        nodes = [
            pool.node(f"new-{number}-{index}")
            for number, pool in enumerate(self.pools.get(cluster, ()))
            for index in range(pool.nodes_to_come(member))
        ]
        # Present nodes give no capacity here, but their pods count in rules about zones.
        present = [replace(node, ready=False) for node in member.nodes] if nodes else []
        return replace(member, nodes=nodes + present, exported_labels=None)
