"""Finds the pods that terms pick, and the terms that pick a pod, without trying them all."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property

from smartprop.fleet.traits import Namespaces, Term, Traits

_Anchor = tuple[str, str] | None
_NONE: frozenset[int] = frozenset()


class PodIndex:
    """Answers are places in `pods`."""

    def __init__(self, pods: Iterable[Traits], namespaces: Namespaces) -> None:
        self.pods, self._namespaces = list(pods), namespaces

    def picked_by(self, terms: tuple[Term, ...]) -> Iterable[int]:
        picked = self._everyone
        for term in terms:
            if term.tests is None:
                return _NONE
            if term.namespace_tests is None:
                picked &= _any_of(term.namespaces, self._by_namespace)
            for test in term.tests:
                having = _any_of(test.labels or [test.key], self._by_label)
                picked = picked & having if test.wanted else picked - having
            if term.namespace_tests:
                picked &= _any_of(self._covered(term, picked), self._by_namespace)
        return picked

    def repelling(self, newcomer: Traits) -> Iterator[tuple[Term, int]]:
        """Anti-affinity terms that pick it, each with the pod that has it."""
        for anchor in (None, *newcomer.labels):
            for term, pod in self.terms.get(anchor, ()):
                if term.covers(newcomer.namespace, self._namespaces) and term.picks(newcomer.labels):
                    yield term, pod

    def clashing_with(self, newcomer: Traits) -> Iterable[int]:
        return (pod for pod in self._with_ports if newcomer.clashes(self.pods[pod]))

    @cached_property
    def terms(self) -> dict[_Anchor, list[tuple[Term, int]]]:
        terms: dict[_Anchor, list[tuple[Term, int]]] = defaultdict(list)
        for place, pod in enumerate(self.pods):
            for term in pod.repels:
                for anchor in term.anchors or (None,):
                    terms[anchor].append((term, place))
        return terms

    def _covered(self, term: Term, picked: frozenset[int]) -> list[str]:
        namespaces = {self.pods[pod].namespace for pod in picked}
        return [name for name in namespaces if term.covers(name, self._namespaces)]

    @cached_property
    def _everyone(self) -> frozenset[int]:
        return frozenset(range(len(self.pods)))

    @cached_property
    def _with_ports(self) -> list[int]:
        return [place for place, pod in enumerate(self.pods) if pod.ports]

    @cached_property
    def _by_namespace(self) -> dict[Hashable, list[int]]:
        return _inverted([pod.namespace] for pod in self.pods)

    @cached_property
    def _by_label(self) -> dict[Hashable, list[int]]:
        """Under each label, and under its key alone."""
        return _inverted([*pod.labels, *dict(pod.labels)] for pod in self.pods)


def _inverted(keys_of_pods: Iterable[Iterable[Hashable]]) -> dict[Hashable, list[int]]:
    places = defaultdict(list)
    for place, keys in enumerate(keys_of_pods):
        for key in keys:
            places[key].append(place)
    return places


def _any_of(keys: Iterable[Hashable], places: dict[Hashable, list[int]]) -> frozenset[int]:
    return _NONE.union(*[places[key] for key in keys if key in places])
