"""What one pod's rules can see of another: its namespace, labels, host ports and anti-affinity."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

Labels = frozenset[tuple[str, str]]
Namespaces = Mapping[str, Labels]

# Different on every pod. They are dropped, so that a workload's pods share one record.
PER_POD_LABELS = frozenset(
    {
        "statefulset.kubernetes.io/pod-name",
        "apps.kubernetes.io/pod-index",
        "batch.kubernetes.io/job-completion-index",
    }
)
NAME_LABEL = "kubernetes.io/metadata.name"
ANY_ADDRESS = "0.0.0.0"


@dataclass(frozen=True)
class Test:
    """In and NotIn. With no values, Exists and DoesNotExist."""

    key: str
    values: frozenset[str]
    wanted: bool = True

    @cached_property
    def labels(self) -> Labels:
        return frozenset((self.key, value) for value in self.values)

    def passes(self, labels: Labels) -> bool:
        if self.values:
            return self.labels.isdisjoint(labels) != self.wanted
        return any(key == self.key for key, _ in labels) == self.wanted


@dataclass(frozen=True)
class Term:
    """The pods that a rule is about, and the node label whose values are its domains."""

    topology_key: str
    tests: tuple[Test, ...] | None  # None picks no pod
    namespaces: frozenset[str]
    namespace_tests: tuple[Test, ...] | None = None

    def picks(self, labels: Labels) -> bool:
        return self.tests is not None and all(test.passes(labels) for test in self.tests)

    def covers(self, namespace: str, known: Namespaces) -> bool:
        if namespace in self.namespaces or self.namespace_tests is None:
            return namespace in self.namespaces
        labels = namespace_labels(namespace, known)
        return all(test.passes(labels) for test in self.namespace_tests)

    def may_cover(self, namespace: str) -> bool:
        return namespace in self.namespaces or self.namespace_tests is not None

    @cached_property
    def anchors(self) -> Labels:
        """Labels of which every picked pod has one, for looking pods up. Empty if there are none."""
        test = next((test for test in self.tests or () if test.values and test.wanted), None)
        return test.labels if test else frozenset()

    def renamed(self, key: str, old: str, new: str) -> Term:
        tests = self.tests and tuple(
            replace(test, values=frozenset({new}))
            if (test.key, test.values) == (key, frozenset({old}))
            else test
            for test in self.tests
        )
        return replace(self, tests=tests)


class Port(NamedTuple):
    number: int
    protocol: str
    address: str

    def clashes(self, other: Port) -> bool:
        return self[:2] == other[:2] and (
            self.address == other.address or ANY_ADDRESS in (self.address, other.address)
        )


class Traits(NamedTuple):
    namespace: str
    labels: Labels
    ports: frozenset[Port] = frozenset()
    repels: tuple[Term, ...] = ()
    # Topology spread does not count such a pod. The other rules do.
    terminating: bool = False

    def clashes(self, other: Traits) -> bool:
        return any(port.clashes(taken) for port in self.ports for taken in other.ports)

    @lru_cache(maxsize=16384)  # noqa: B019 - A workload's clusters share one copy.
    def relabelled(self, key: str, value: str) -> Traits:
        """With another value for a label that it has, in its own anti-affinity too."""
        labels = dict(self.labels)
        if key not in labels:
            return self
        repels = tuple(term.renamed(key, labels[key], value) for term in self.repels)
        return self._replace(labels=frozenset((labels | {key: value}).items()), repels=repels)


def namespace_labels(namespace: str, known: Namespaces) -> Labels:
    return known.get(namespace, frozenset()) | {(NAME_LABEL, namespace)}
