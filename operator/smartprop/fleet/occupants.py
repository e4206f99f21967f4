"""Counts, node by node, the pods that a rule is about."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from smartprop.fleet.arrays import Bools, Ints, joined, sum_by
from smartprop.fleet.ledger import Change, Ledger
from smartprop.fleet.members import PodGroup
from smartprop.fleet.pod_index import PodIndex
from smartprop.fleet.topology import Topology
from smartprop.fleet.traits import Term, Traits, newest_revision
from smartprop.fleet.workloads import Workload


class Known(NamedTuple):
    """A workload's pods, by cluster. Where the source does not show their labels, its template does."""

    workload: Workload
    pods: Mapping[str, list[PodGroup]]


def labels_of(workload: Workload) -> dict[str, str]:
    """Those of a new replica."""
    job = (
        dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), workload.name)
        if workload.kind == "Job"
        else {}
    )
    return job | workload.pod_labels | newest_revision(workload.kind, workload.name)


def traits_of(workload: Workload) -> Traits:
    return workload.pod.traits(workload.namespace, labels_of(workload))


class Occupants:
    def __init__(self, topology: Topology, cluster_index: Mapping[str, int], known: Sequence[Known]) -> None:
        self.topology, self._cluster_index, self._known = topology, cluster_index, known
        self.blind: Bools = np.array([member.occupants is None for member in topology.members], np.bool_)
        self._seeing: list[int] = np.flatnonzero(~self.blind).tolist()
        # Rules, a ledger and their verdict. Only one is kept, since it has several values for each node.
        self.last_verdict: tuple[Any, ...] = ()
        # The snapshot's share of each count is found once. The ledger's is added on each call.
        self._picked: dict[tuple[Term, ...], list[Change]] = {}
        self._clashing: dict[Traits, list[Change]] = {}
        self._repelling: dict[Traits, list[tuple[Term, Change]]] = {}

    def picked_by(self, terms: tuple[Term, ...], ledger: Ledger, terminating: bool = True) -> Ints:
        """Pods that all the terms pick."""
        if terms not in self._picked:
            self._picked[terms] = self._seen(
                lambda index: index.candidates(terms[0]), lambda pod: _picks(terms, pod)
            )
        anchors = terms[0].anchors
        recent = [
            change for change in ledger.changes if not (anchors and anchors.isdisjoint(change.traits.labels))
        ]
        found = self._picked[terms] + [change for change in recent if _picks(terms, change.traits)]
        return self._count(
            self._within(terms, change.traits.namespace, change)
            for change in found
            if terminating or not change.traits.terminating
        )

    def clashing_with(self, newcomer: Traits, ledger: Ledger) -> Ints:
        """Pods that hold one of its host ports."""
        if newcomer not in self._clashing:
            self._clashing[newcomer] = self._seen(lambda index: index.with_ports, newcomer.clashes)
        recent = [
            change for change in ledger.changes if change.traits.ports and newcomer.clashes(change.traits)
        ]
        return self._count(self._clashing[newcomer] + recent)

    def repelling(self, newcomer: Traits, ledger: Ledger) -> dict[str, Ints]:
        """By topology key, pods whose anti-affinity picks it."""
        if newcomer not in self._repelling:
            self._repelling[newcomer] = list(self._seen_repelling(newcomer))
        recent = [
            (term, change)
            for change in ledger.repelling
            for term in change.traits.repels
            if not (term.anchors and term.anchors.isdisjoint(newcomer.labels)) and term.picks(newcomer.labels)
        ]
        by_key = defaultdict(list)
        for term, change in self._repelling[newcomer] + recent:
            by_key[term.topology_key].append(self._within((term,), newcomer.namespace, change))
        return {key: self._count(changes) for key, changes in by_key.items()}

    def covering(self, terms: tuple[Term, ...], namespace: str) -> Bools:
        """The clusters in which all the terms reach this namespace, whose labels may differ among them."""
        if all(term.namespace_tests is None for term in terms):
            return np.full(len(self.blind), all(namespace in term.namespaces for term in terms))
        members = self.topology.members
        return np.array([all(term.covers(namespace, each.namespaces) for term in terms) for each in members])

    def workload_of(self, group: PodGroup) -> Workload | None:
        return self._workloads.get(id(group))

    def _within(self, terms: tuple[Term, ...], namespace: str, change: Change) -> Change:
        if all(namespace in term.namespaces for term in terms):
            return change
        reached = self.covering(terms, namespace)[self.topology.cluster_of[change.node]]
        return change._replace(pods=change.pods * reached)

    def _count(self, changes: Iterable[Change]) -> Ints:
        changes = list(changes)
        node, pods = joined(item.node for item in changes), joined(item.pods for item in changes)
        return np.maximum(sum_by(node, pods, len(self.topology.cluster_of)), 0)

    def _seen(
        self, candidates: Callable[[PodIndex], Iterable[Traits]], wanted: Callable[[Traits], bool]
    ) -> list[Change]:
        # Only the namespace and whether it is terminating matter from here on.
        found: dict[tuple[str, bool], list[int]] = defaultdict(list)
        for cluster in self._seeing:
            for pod in filter(wanted, candidates(self.topology.arrays[cluster].pods)):
                found[pod.namespace, pod.terminating] += self._nodes_of(pod, cluster)
        for pod in filter(wanted, candidates(self._inferred_index)):
            for terminating in (False, True):
                found[pod.namespace, terminating] += self._inferred_nodes(pod, terminating)
        return [
            _one_on_each(Traits(namespace, frozenset(), terminating=terminating), nodes)
            for (namespace, terminating), nodes in found.items()
        ]

    def _seen_repelling(self, newcomer: Traits) -> Iterator[tuple[Term, Change]]:
        found: dict[Term, list[int]] = defaultdict(list)
        for cluster in self._with_terms:
            for term, pod in self.topology.arrays[cluster].pods.repelling(newcomer):
                found[term] += self._nodes_of(pod, cluster)
        for term, pod in self._inferred_index.repelling(newcomer) if self._may_infer_terms else ():
            found[term] += self._inferred_nodes(pod, False) + self._inferred_nodes(pod, True)
        return ((term, _one_on_each(newcomer, nodes)) for term, nodes in found.items())

    def _nodes_of(self, pod: Traits, cluster: int) -> list[int]:
        return self.topology.find(cluster, (self.topology.members[cluster].occupants or {})[pod])

    def _inferred_nodes(self, pod: Traits, terminating: bool) -> list[int]:
        return [
            node
            for pods in self._inferred[pod]
            for name, groups in pods.items()
            if self.blind[cluster := self._cluster_index[name]]
            for group in groups
            for node in self.topology.find(
                cluster, (group.terminating if terminating else group.bound).elements()
            )
        ]

    @cached_property
    def _with_terms(self) -> list[int]:
        return [cluster for cluster in self._seeing if self.topology.arrays[cluster].pods.terms]

    @cached_property
    def _may_infer_terms(self) -> bool:
        return any(item.workload.pod.anti_affinity for item in self._known)

    @cached_property
    def _inferred(self) -> dict[Traits, list[Mapping[str, list[PodGroup]]]]:
        inferred = defaultdict(list)
        for workload, pods in self._known if self.blind.any() else ():
            inferred[traits_of(workload)].append(pods)
        return inferred

    @cached_property
    def _inferred_index(self) -> PodIndex:
        return PodIndex(self._inferred)

    @cached_property
    def _workloads(self) -> dict[int, Workload]:
        return {
            id(group): item.workload
            for item in self._known
            for groups in item.pods.values()
            for group in groups
        }


def _picks(terms: tuple[Term, ...], pod: Traits) -> bool:
    return all(term.may_cover(pod.namespace) and term.picks(pod.labels) for term in terms)


def _one_on_each(traits: Traits, nodes: list[int]) -> Change:
    return Change(traits, np.array(nodes, np.int64), np.ones(len(nodes), np.int64))
