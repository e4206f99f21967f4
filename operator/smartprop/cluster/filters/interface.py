"""The two forms of filter, and what they are given."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from smartprop.cluster.arrays import Bools, Ints
from smartprop.cluster.domains.topology import Domains, Topology
from smartprop.cluster.filters.verdict import Verdict
from smartprop.cluster.members import Node
from smartprop.cluster.occupancy.ledger import Ledger
from smartprop.cluster.occupancy.occupants import Occupants
from smartprop.workloads.pod.spec import PodSpec
from smartprop.workloads.pod.terms import AffinityTerm
from smartprop.workloads.pod.traits import Term, Traits


class NodeFilter(NamedTuple):
    """Judges a node by itself."""

    # What is wrong with the nodes that it removes, and what to do about that.
    cause: str
    fixes: tuple[str, ...]
    # Equal for pods that get the same answer, which is then worked out once.
    key: Callable[[PodSpec], Hashable]
    # [all nodes]
    passing: Callable[[PodSpec, Topology], Bools]
    # The labels or taints for which it has removed these nodes.
    culprits: Callable[[PodSpec, list[Node]], Iterable[str]] = lambda pod, nodes: ()


class PodFilter(NamedTuple):
    """Judges a node by the pods on it and near it, so its answer changes as replicas are placed."""

    applies: Callable[[Newcomer], object]
    judge: Callable[[Newcomer, Ledger, Verdict], None]


@dataclass(eq=False)
class Newcomer:
    """One more replica, and the fleet that it would join."""

    pod: PodSpec
    traits: Traits
    occupants: Occupants
    usable: Ints  # [nodes]: each one's place among all nodes
    cluster_of: Ints  # [nodes]
    # [all nodes]: those that pass its node affinity, and those whose taints it tolerates.
    selected: Bools
    tolerated: Bools

    @property
    def clusters(self) -> int:
        return len(self.occupants.blind)

    @cached_property
    def attractions(self) -> tuple[Term, ...]:
        return tuple(map(self.term_of, self.pod.pod_affinity))

    def term_of(self, written: AffinityTerm) -> Term:
        return written.of_pod(self.traits.namespace, dict(self.traits.labels))

    def domains(self, key: str) -> Domains:
        return self.occupants.topology.domains(key)

    def picks_itself(self, terms: tuple[Term, ...]) -> Bools:
        """[clusters]"""
        picked = all(term.picks(self.traits.labels) for term in terms)
        return self.occupants.covering(terms, self.traits.namespace) & picked

    def of_usable[Array: (Bools, Ints)](self, values: Array) -> Array:
        """From all nodes to the usable ones, which are often all."""
        return values if len(values) == len(self.usable) else values[self.usable]

    def bar(self, verdict: Verdict, rule: str, nodes: Bools) -> None:
        """`nodes` is over all nodes."""
        barred = self.of_usable(nodes)
        verdict.barred[rule] = verdict.barred[rule] | barred if rule in verdict.barred else barred
