"""Counts, node by node, the pods that a rule is about."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from smartprop.cluster.arrays import Bools, Ints, joined, starts_of
from smartprop.cluster.domains.topology import Topology
from smartprop.cluster.member_arrays import BoundPods
from smartprop.cluster.members import PodGroup
from smartprop.cluster.occupancy.ledger import Change, Ledger
from smartprop.cluster.occupancy.pod_index import PodIndex, PodTable
from smartprop.workloads.pod.traits import Term, Traits
from smartprop.workloads.workload import Workload


class Known(Protocol):
    """A workload's pods, by cluster. Where the source does not show their labels, its template does."""

    @property
    def workload(self) -> Workload: ...

    @property
    def pods(self) -> Mapping[str, list[PodGroup]]: ...


class Occupants:
    def __init__(
        self,
        topology: Topology,
        cluster_index: Mapping[str, int],
        known: Collection[Known],
        notable: Collection[Known],
    ) -> None:
        self.topology, self._cluster_index, self._known = topology, cluster_index, known
        self._notable = notable
        self.blind: Bools = np.array([member.occupants is None for member in topology.members], np.bool_)
        # Rules, a ledger and their verdict. Only one is kept, since it has several values for each node.
        self.last_verdict: tuple[Any, ...] = ()
        # The snapshot's share of each count is found once. The ledger's is added on each call.
        self._picked: dict[tuple[tuple[Term, ...], bool], Ints] = {}
        self._clashing: dict[Traits, Ints] = {}
        self._repelling: dict[Traits, dict[str, Ints]] = {}

    def picked_by(self, terms: tuple[Term, ...], ledger: Ledger, terminating: bool = True) -> Ints:
        """Pods that all the terms pick."""
        if (terms, terminating) not in self._picked:
            self._picked[terms, terminating] = self._seen(lambda index: index.picked_by(terms), terminating)
        recent = [
            self._within(terms, change.traits.namespace, change)
            for change in ledger.maybe_picked(terms[0])
            if picks(terms, change.traits)
            if terminating or not change.traits.terminating
        ]
        return self._count(self._picked[terms, terminating], recent)

    def clashing_with(self, newcomer: Traits, ledger: Ledger) -> Ints:
        """Pods that hold one of its host ports."""
        if newcomer not in self._clashing:
            self._clashing[newcomer] = self._seen(lambda index: index.clashing_with(newcomer))
        recent = [item for item in ledger.with_ports if newcomer.clashes(item.traits)]
        return self._count(self._clashing[newcomer], recent)

    def repelling(self, newcomer: Traits, ledger: Ledger) -> dict[str, Ints]:
        """By topology key, pods whose anti-affinity picks it."""
        if newcomer not in self._repelling:
            self._repelling[newcomer] = self._seen_repelling(newcomer)
        seen, recent = self._repelling[newcomer], defaultdict(list)
        for term, change in ledger.maybe_repelling(newcomer):
            if picks((term,), newcomer):
                recent[term.topology_key].append(self._within((term,), newcomer.namespace, change))
        return {key: self._count(seen.get(key, joined([])), recent[key]) for key in sorted({*seen, *recent})}

    def covering(self, terms: tuple[Term, ...], namespace: str) -> Bools:
        """The clusters in which all the terms reach this namespace, whose labels may differ among them."""
        if all(term.namespace_tests is None for term in terms):
            return np.full(len(self.blind), all(namespace in term.namespaces for term in terms))
        labels = [member.namespaces.get(namespace, frozenset()) for member in self.topology.members]
        covered = {
            own: all(term.covers(namespace, {namespace: own}) for term in terms) for own in set(labels)
        }
        return np.array([covered[own] for own in labels], np.bool_)

    def workload_of(self, group: PodGroup) -> Workload | None:
        return self._workloads.get(id(group))

    def _within(self, terms: tuple[Term, ...], namespace: str, change: Change) -> Change:
        if all(namespace in term.namespaces for term in terms):
            return change
        reached = self.covering(terms, namespace)[self.topology.cluster_of[change.node]]
        return change._replace(pods=change.pods * reached)

    def _count(self, seen: Ints, recent: list[Change]) -> Ints:
        pods = np.bincount(seen, minlength=len(self.topology.cluster_of))
        if not recent:
            return pods
        np.add.at(pods, joined(item.node for item in recent), joined(item.pods for item in recent))
        return np.maximum(pods, 0)

    def _seen(self, search: Callable[[PodIndex], Ints], terminating: bool = True) -> Ints:
        """The node of each pod that the search finds."""
        found = search(self._index)
        shown = self._nodes_of(found if terminating else found[~self._index.terminating[found]])
        inferred = search(self._inferred_index).tolist() if self._inferred else ()
        return joined([shown, *(self._inferred_nodes(pod, terminating) for pod in inferred)])

    def _seen_repelling(self, newcomer: Traits) -> dict[str, Ints]:
        shown, found = defaultdict(list), defaultdict(list)
        for term, pod in self._index.repelling(newcomer):
            shown[term.topology_key].append(pod)
        for key, pods in shown.items():
            found[key].append(self._nodes_of(np.array(pods)))
        for term, pod in self._inferred_index.repelling(newcomer) if self._may_infer_terms else ():
            found[term.topology_key].append(self._inferred_nodes(pod, terminating=True))
        return {key: joined(nodes) for key, nodes in found.items()}

    def _nodes_of(self, pods: Ints) -> Ints:
        if not len(pods):
            return pods
        residents, counts = self._residents, self._residents.pods[pods]
        shift = self._first_resident[pods] - starts_of(counts)
        local = residents.node[shift.repeat(counts) + np.arange(counts.sum())]
        return np.asarray(self._first_node[pods].repeat(counts) + local)

    def _inferred_nodes(self, pod: int, terminating: bool) -> Ints:
        nodes = [
            node
            for pods in self._inferred_pods[pod]
            for name, groups in pods.items()
            if self.blind[cluster := self._cluster_index[name]]
            for group in groups
            for by_node in (group.bound, group.terminating)[: 1 + terminating]
            for node in self.topology.find(cluster, by_node.elements())
        ]
        return np.array(nodes, np.int64)

    @cached_property
    def _index(self) -> PodIndex:
        return PodIndex([part.pods for part in self.topology.arrays])

    @cached_property
    def _residents(self) -> BoundPods:
        parts = [part.residents for part in self.topology.arrays]
        node = np.concatenate([np.zeros(0, np.uint8), *(part.node for part in parts)])
        return BoundPods(joined(part.pods for part in parts), node)

    @cached_property
    def _first_node(self) -> Ints:
        """For each entry of the index, that of its cluster."""
        return np.repeat(self.topology.starts, [len(part.pods.pods) for part in self.topology.arrays])

    @cached_property
    def _first_resident(self) -> Ints:
        return starts_of(self._residents.pods)

    @cached_property
    def _may_infer_terms(self) -> bool:
        return bool(self.blind.any()) and any(item.workload.pod.anti_affinity for item in self._notable)

    @cached_property
    def _inferred(self) -> dict[Traits, list[Mapping[str, list[PodGroup]]]]:
        inferred = defaultdict(list)
        for item in self._known if self.blind.any() else ():
            inferred[item.workload.traits].append(item.pods)
        return inferred

    @cached_property
    def _inferred_index(self) -> PodIndex:
        return PodIndex([PodTable(self._inferred, {})])

    @cached_property
    def _inferred_pods(self) -> list[list[Mapping[str, list[PodGroup]]]]:
        return list(self._inferred.values())

    @cached_property
    def _workloads(self) -> dict[int, Workload]:
        return {
            id(group): item.workload
            for item in self._known
            for groups in item.pods.values()
            for group in groups
        }


def picks(terms: tuple[Term, ...], pod: Traits) -> bool:
    """In some cluster: a namespace's labels may differ among them."""
    return all(term.may_cover(pod.namespace) and term.picks(pod.labels) for term in terms)
