"""Counts, node by node, the pods that a rule is about."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from smartprop.fleet.arrays import Bools, Ints, joined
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
        self._picked: dict[tuple[tuple[Term, ...], bool], Ints] = {}
        self._clashing: dict[Traits, Ints] = {}
        self._repelling: dict[Traits, dict[str, Ints]] = {}

    def picked_by(self, terms: tuple[Term, ...], ledger: Ledger, terminating: bool = True) -> Ints:
        """Pods that all the terms pick."""
        if (terms, terminating) not in self._picked:
            self._picked[terms, terminating] = self._seen(lambda index: index.picked_by(terms), terminating)
        recent = [
            self._within(terms, change.traits.namespace, change)
            for change in ledger.changes
            if _may_pick(terms[0], change.traits) and picks(terms, change.traits)
            if terminating or not change.traits.terminating
        ]
        return self._count(self._picked[terms, terminating], recent)

    def clashing_with(self, newcomer: Traits, ledger: Ledger) -> Ints:
        """Pods that hold one of its host ports."""
        if newcomer not in self._clashing:
            self._clashing[newcomer] = self._seen(lambda index: index.clashing_with(newcomer))
        recent = [item for item in ledger.changes if item.traits.ports and newcomer.clashes(item.traits)]
        return self._count(self._clashing[newcomer], recent)

    def repelling(self, newcomer: Traits, ledger: Ledger) -> dict[str, Ints]:
        """By topology key, pods whose anti-affinity picks it."""
        if newcomer not in self._repelling:
            self._repelling[newcomer] = self._seen_repelling(newcomer)
        seen, recent = self._repelling[newcomer], defaultdict(list)
        for change in ledger.repelling:
            for term in change.traits.repels:
                if _may_pick(term, newcomer) and picks((term,), newcomer):
                    recent[term.topology_key].append(self._within((term,), newcomer.namespace, change))
        return {key: self._count(seen.get(key, joined([])), recent[key]) for key in sorted({*seen, *recent})}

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

    def _count(self, seen: Ints, recent: list[Change]) -> Ints:
        pods = np.bincount(seen, minlength=len(self.topology.cluster_of))
        if recent:
            np.add.at(pods, joined(item.node for item in recent), joined(item.pods for item in recent))
        return np.maximum(pods, 0)

    def _seen(self, search: Callable[[PodIndex], Iterable[int]], terminating: bool = True) -> Ints:
        """The node of each pod that the search finds."""
        nodes: list[int] = []
        for cluster in self._seeing:
            index = self.topology.arrays[cluster].pods
            found = [pod for pod in search(index) if terminating or not index.pods[pod].terminating]
            nodes += self._nodes_of(found, cluster)
        for pod in search(self._inferred_index):
            nodes += self._inferred_nodes(pod, terminating)
        return np.array(nodes, np.int64)

    def _seen_repelling(self, newcomer: Traits) -> dict[str, Ints]:
        found: dict[str, list[int]] = defaultdict(list)
        for cluster in self._with_terms:
            for term, pod in self.topology.arrays[cluster].pods.repelling(newcomer):
                found[term.topology_key] += self._nodes_of([pod], cluster)
        for term, pod in self._inferred_index.repelling(newcomer) if self._may_infer_terms else ():
            found[term.topology_key] += self._inferred_nodes(pod, terminating=True)
        return {key: np.array(nodes, np.int64) for key, nodes in found.items()}

    def _nodes_of(self, pods: list[int], cluster: int) -> list[int]:
        start, part = self.topology.starts[cluster], self.topology.arrays[cluster]
        return [start + node for pod in pods for node in part.nodes_of[pod]]

    def _inferred_nodes(self, pod: int, terminating: bool) -> list[int]:
        return [
            node
            for pods in self._inferred[self._inferred_index.pods[pod]]
            for name, groups in pods.items()
            if self.blind[cluster := self._cluster_index[name]]
            for group in groups
            for by_node in (group.bound, group.terminating)[: 1 + terminating]
            for node in self.topology.find(cluster, by_node.elements())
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
        return PodIndex(self._inferred, {})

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


def _may_pick(term: Term, pod: Traits) -> bool:
    """A quick first test."""
    return not (term.anchors and term.anchors.isdisjoint(pod.labels))
