"""Finds the pods that a term may pick, and the terms that may pick a pod, without trying them all."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from smartprop.fleet.traits import Term, Traits

_Anchor = tuple[str, str] | None


class PodIndex:
    def __init__(self, pods: Collection[Traits]) -> None:
        self._pods = pods

    def candidates(self, term: Term) -> Iterable[Traits]:
        if not (anchors := term.anchors):
            return self._pods
        return [pod for anchor in anchors for pod in self._by_label.get(anchor, ())]

    def repelling(self, newcomer: Traits) -> Iterator[tuple[Term, Traits]]:
        """Anti-affinity terms that pick its labels, each with the pod that has it."""
        for anchor in (None, *newcomer.labels):
            for term, pod in self.terms.get(anchor, ()):
                if term.picks(newcomer.labels):
                    yield term, pod

    @cached_property
    def with_ports(self) -> list[Traits]:
        return [pod for pod in self._pods if pod.ports]

    @cached_property
    def terms(self) -> dict[_Anchor, list[tuple[Term, Traits]]]:
        terms: dict[_Anchor, list[tuple[Term, Traits]]] = defaultdict(list)
        for pod in self._pods:
            for term in pod.repels:
                for anchor in term.anchors or (None,):
                    terms[anchor].append((term, pod))
        return terms

    @cached_property
    def _by_label(self) -> dict[tuple[str, str], list[Traits]]:
        by_label = defaultdict(list)
        for pod in self._pods:
            for label in pod.labels:
                by_label[label].append(pod)
        return by_label
