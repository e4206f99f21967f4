"""Finds the pods that terms pick, and the terms that pick a pod, without trying them all."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from smartprop.cluster.arrays import Bools, Ints, flags_of, starts_of
from smartprop.workloads.pod.traits import Namespaces, Term, Test, Traits, namespace_labels

_Anchor = tuple[str, str] | None
# Arrays of the standard library: as quick to build as lists, and joined without a loop.
_Places = dict[Hashable, "array[int]"]
_no_places = partial(array, "q")


class PodTable:
    """The distinct pods of one source, by what rules look for. Values are places in `pods`."""

    def __init__(self, pods: Iterable[Traits], namespaces: Namespaces) -> None:
        self.pods, self.namespaces = list(pods), namespaces

    @cached_property
    def by_label(self) -> _Places:
        """Under each label, and under its key alone."""
        return _inverted([*pod.labels, *dict(pod.labels)] for pod in self.pods)

    @cached_property
    def by_namespace(self) -> _Places:
        return _inverted([pod.namespace] for pod in self.pods)

    @cached_property
    def by_namespace_label(self) -> _Places:
        places: _Places = defaultdict(_no_places)
        for name, pods in self.by_namespace.items():
            labels = namespace_labels(str(name), self.namespaces)
            for key in (*labels, *dict(labels)):
                places[key] += pods
        return places

    @cached_property
    def by_anchor(self) -> dict[_Anchor, list[tuple[Term, int]]]:
        """Anti-affinity terms, each with the pod that has it."""
        terms: dict[_Anchor, list[tuple[Term, int]]] = defaultdict(list)
        for place, pod in enumerate(self.pods):
            for term in pod.repels:
                for anchor in term.anchors or (None,):
                    terms[anchor].append((term, place))
        return terms

    @cached_property
    def with_ports(self) -> list[int]:
        return [place for place, pod in enumerate(self.pods) if pod.ports]

    @cached_property
    def terminating(self) -> Bools:
        return np.array([pod.terminating for pod in self.pods], np.bool_)


class PodIndex:
    """Several tables as one. Answers are places among all their pods, table after table."""

    def __init__(self, tables: Sequence[PodTable]) -> None:
        sizes = np.array([len(table.pods) for table in tables], np.int64)
        self._tables, self._starts, self._size = tables, starts_of(sizes), int(sizes.sum())

    def picked_by(self, terms: tuple[Term, ...]) -> Ints:
        picked = np.full(self._size, all(term.tests is not None for term in terms))
        for term in terms:
            picked &= self._passing(term.tests or (), self._by_label) & self._covered(term)
        return np.flatnonzero(picked)

    def repelling(self, newcomer: Traits) -> Iterator[tuple[Term, int]]:
        """Anti-affinity terms that pick it, each with the pod that has it."""
        anchors = {None, *newcomer.labels}
        for start, table in self._with_terms:
            for anchor in table.by_anchor.keys() & anchors:
                for term, pod in table.by_anchor[anchor]:
                    if term.covers(newcomer.namespace, table.namespaces) and term.picks(newcomer.labels):
                        yield term, start + pod

    def clashing_with(self, newcomer: Traits) -> Ints:
        holders = ((start, table, pod) for start, table in self._parts for pod in table.with_ports)
        return np.array(
            [start + pod for start, table, pod in holders if newcomer.clashes(table.pods[pod])], np.int64
        )

    @cached_property
    def terminating(self) -> Bools:
        return flags_of(table.terminating for table in self._tables)

    def _covered(self, term: Term) -> Bools:
        named = self._any_of(term.namespaces, self._by_namespace)
        if term.namespace_tests is None:
            return named
        return named | self._passing(term.namespace_tests, [each.by_namespace_label for each in self._tables])

    def _passing(self, tests: tuple[Test, ...], tables: list[_Places]) -> Bools:
        passing = np.ones(self._size, np.bool_)
        for test in tests:
            passing &= self._any_of(test.labels or [test.key], tables) == test.wanted
        return passing

    def _any_of(self, keys: Iterable[Hashable], tables: list[_Places]) -> Bools:
        found, none = np.zeros(self._size, np.bool_), _no_places()
        for key in keys:
            places = [table.get(key, none) for table in tables]
            starts = self._starts.repeat(list(map(len, places)))
            found[starts + np.frombuffer(b"".join(places), np.int64)] = True
        return found

    @cached_property
    def _parts(self) -> list[tuple[int, PodTable]]:
        return list(zip(self._starts.tolist(), self._tables, strict=True))

    @cached_property
    def _with_terms(self) -> list[tuple[int, PodTable]]:
        return [(start, table) for start, table in self._parts if table.by_anchor]

    @cached_property
    def _by_label(self) -> list[_Places]:
        return [table.by_label for table in self._tables]

    @cached_property
    def _by_namespace(self) -> list[_Places]:
        return [table.by_namespace for table in self._tables]


def _inverted(keys_of_pods: Iterable[Iterable[Hashable]]) -> _Places:
    places: _Places = defaultdict(_no_places)
    for place, keys in enumerate(keys_of_pods):
        for key in keys:
            places[key].append(place)
    return places
