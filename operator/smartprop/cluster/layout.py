"""Turns members' nodes into arrays, and pods into what they require of them."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from functools import cached_property
from itertools import repeat

import numpy as np

from smartprop.api.quantity import Amounts, as_rows
from smartprop.cluster.arrays import Bools, Floats, Ints
from smartprop.cluster.clusters import Cluster
from smartprop.cluster.domains.topology import Topology
from smartprop.cluster.filters.interface import NodeFilter
from smartprop.cluster.filters.node_unschedulable import CORDON
from smartprop.cluster.filters.registry import NODE_FILTERS, admission_key
from smartprop.cluster.filters.resource_quota import Account
from smartprop.cluster.members import Member
from smartprop.cluster.nodes import BASE_RESOURCES, Nodes
from smartprop.cluster.occupancy.occupants import Known, Occupants
from smartprop.cluster.scoring import Scheduler, Scoring
from smartprop.workloads.pod.admission import Admitted, admit
from smartprop.workloads.pod.spec import PodSpec


class Layout:
    def __init__(
        self,
        members: Mapping[str, Member],
        resources: Iterable[str],
        known: Collection[Known] = (),
        clusters: Mapping[str, Cluster] = frozendict(),
        notable: Collection[Known] = (),
    ) -> None:
        """`notable` are those of the known that `is_notable` picks."""
        self.members, self.clusters = dict(sorted(members.items())), clusters
        self.cluster_index = {name: index for index, name in enumerate(self.members)}
        self.topology = topology = Topology(list(self.members.values()))
        self.occupants = Occupants(topology, self.cluster_index, known, notable)
        # A cordoned node is of use only to a pod that tolerates the cordon.
        cordons_hold = not (
            topology.cordoned.any() and any(item.workload.pod.tolerates(CORDON) for item in notable)
        )
        # Each usable node's place among all nodes, and the other way round.
        self.usable = np.flatnonzero(topology.ready & ~(topology.cordoned & cordons_hold))
        self.position = np.full(len(topology.ready), -1)
        self.position[self.usable] = np.arange(len(self.usable))
        wanted = set(resources).union(*(part.added_resources for part in topology.arrays))
        self._resources = (*BASE_RESOURCES, *sorted(wanted - set(BASE_RESOURCES)))
        self._admitted: dict[Hashable, Bools] = {}
        self._limits: dict[Hashable, Floats | None] = {}
        self._passing: dict[Hashable, Bools] = {}
        self._accounts: dict[str, Account] = {}
        self.nodes = self._nodes()

    def _nodes(self) -> Nodes:
        parts, none = self.topology.arrays, np.zeros((2, len(self._resources), 0))
        amounts = np.concatenate([none, *(part.amounts(self._resources) for part in parts)], axis=2)
        allocatable, requested = amounts.take(self.usable, axis=2)
        excess = np.array([part.excess for part in parts], np.float64).reshape(-1, 2).T
        cluster_of = self.topology.cluster_of[self.usable]
        names, usual = tuple(self.members), Scheduler()
        scoring = Scoring.of(
            self.clusters[name].scheduler if name in self.clusters else usual for name in names
        )
        return Nodes(names, self._resources, cluster_of, allocatable, requested, excess, scoring=scoring)

    @cached_property
    def node_index(self) -> dict[tuple[str, str], int]:
        parts = zip(self.members, self.topology.arrays, strict=True)
        names = [(cluster, node.name) for cluster, part in parts for node in part.nodes]
        return {names[place]: index for index, place in enumerate(self.usable.tolist())}

    def columns(self, amounts: list[Amounts]) -> Floats:
        return np.array(as_rows(amounts, self._resources), dtype=np.float64)

    def per_cluster(self, counts: Mapping[str, int]) -> Ints:
        return np.fromiter(
            map(counts.get, self.members, repeat(0), strict=False), np.int64, len(self.members)
        )

    def by_name(self, counts: Ints | Floats) -> dict[str, int]:
        return {name: int(count) for name, count in zip(self.members, counts.tolist(), strict=True) if count}

    def places(self, cluster: str, by_node: Counter[str]) -> list[int]:
        """For each pod, its node's place among all nodes."""
        index = self.cluster_index.get(cluster)
        return self.topology.find(index, by_node.elements()) if by_node and index is not None else []

    def per_node(self, pods: Iterable[tuple[str, Counter[str]]]) -> Ints:
        """Counts by cluster and node name, as one array. Pods on unusable nodes are left out."""
        node = self.position[[place for cluster, by_node in pods for place in self.places(cluster, by_node)]]
        return np.bincount(node[node >= 0], minlength=len(self.usable))

    def request(self, usual: Amounts, by_cluster: Mapping[str, Amounts]) -> Floats:
        column = self.columns([usual])
        if all(size == usual or np.array_equal(self.columns([size]), column) for size in by_cluster.values()):
            return column
        sizes = self.columns([by_cluster.get(name, usual) for name in self.members])
        return sizes[:, :1] if (sizes == sizes[:, :1]).all() else sizes[:, self.nodes.cluster_of]

    def admitted(self, pod: PodSpec) -> Bools:
        """The usable nodes that every node filter passes."""
        if (key := admission_key(pod)) not in self._admitted:
            passes = np.logical_and.reduce([self.passing(each, pod) for each in NODE_FILTERS])
            self._admitted[key] = passes[self.usable]
        return self._admitted[key]

    def node_limit(self, pod: PodSpec) -> Floats | None:
        """`admitted` as a replica's requirements hold it. Like pods share one array."""
        if (key := admission_key(pod)) not in self._limits:
            admitted = self.admitted(pod)
            self._limits[key] = None if admitted.all() else np.where(admitted, np.inf, 0)
        return self._limits[key]

    def passing(self, node_filter: NodeFilter, pod: PodSpec) -> Bools:
        """[all nodes]. A RuntimeClass adds a selector and tolerations, which may differ among clusters."""
        passes = self._filtered(node_filter, pod)
        for name, created in self.as_created("", pod).items():
            here = self.topology.cluster_of == self.cluster_index[name]
            passes = np.where(here, self._filtered(node_filter, created.pod), passes)
        return passes

    def as_created(self, namespace: str, pod: PodSpec) -> dict[str, Admitted]:
        """The pod in each cluster whose API server would change or refuse it."""
        if not pod.runtime_class_name and namespace not in self._limited_namespaces:
            return {}
        alike: dict[str, Admitted] = {}
        created = {}
        for name, member in self.members.items():
            ranges, runtime = (
                member.limit_ranges.get(namespace, []),
                member.runtime_classes.get(pod.runtime_class_name),
            )
            if pod.runtime_class_name and not runtime and member.source == "memberApi":
                created[name] = Admitted(pod, f"it has no RuntimeClass {pod.runtime_class_name}")
            elif ranges or runtime:
                key = repr((ranges, runtime))
                created[name] = alike[key] = alike.get(key) or admit(pod, ranges, runtime)
        return created

    def account(self, namespace: str) -> Account | None:
        """None if no cluster has a quota in the namespace."""
        if namespace in self._metered_namespaces and namespace not in self._accounts:
            self._accounts[namespace] = Account(namespace, self.topology.members)
        return self._accounts.get(namespace)

    def hidden_labels(self, pod: PodSpec, clusters: Iterable[str]) -> list[str]:
        keys = {rule.key for term in pod.node_choices for rule in term.match_expressions}
        members = [self.members[name] for name in clusters if name in self.members]
        return sorted(key for key in keys if any(member.label_key(key) is None for member in members))

    def hidden_devices(self, cluster: str, resources: Iterable[str]) -> list[str]:
        """The extended resources that no node there lists, if DRA could serve them unseen by the source."""
        member = self.members[cluster]
        unseen = member.device_problem or member.source == "prometheus"
        if not (unseen and cluster in self.clusters and self.clusters[cluster].may_serve_devices):
            return []
        listed = self.nodes.allocatable[:, self.nodes.cluster_of == self.cluster_index[cluster]].any(axis=1)
        absent = {name for name, found in zip(self._resources, listed, strict=True) if not found}
        return sorted(name for name in absent.intersection(resources) if "/" in name)

    @cached_property
    def _limited_namespaces(self) -> set[str]:
        return {namespace for member in self.members.values() for namespace in member.limit_ranges}

    @cached_property
    def _metered_namespaces(self) -> set[str]:
        return {namespace for member in self.members.values() for namespace in member.quotas}

    def _filtered(self, node_filter: NodeFilter, pod: PodSpec) -> Bools:
        if (key := (node_filter.cause, node_filter.key(pod))) not in self._passing:
            self._passing[key] = node_filter.passing(pod, self.topology)
        return self._passing[key]


def is_notable(known: Known) -> bool:
    """Its rules bear on the whole layout."""
    return bool(known.workload.pod.anti_affinity) or known.workload.pod.tolerates(CORDON)
