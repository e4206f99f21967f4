"""The labels and taints of every node. Unusable ones are included: they and their pods count in domains."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from smartprop.api.spec.selectors import Taint, label_passes
from smartprop.cluster.arrays import Bools, Ints, flags_of, joined, starts_of
from smartprop.cluster.member_arrays import HOSTNAME, Coded, arrays_of
from smartprop.cluster.members import Member
from smartprop.workloads.pod.spec import NodeRequirement


@dataclass(frozen=True, eq=False)
class Domains:
    """The nodes that share a value within a cluster. Those without the label are a domain too."""

    of_node: Ints  # [all nodes]
    cluster: Ints  # [domains]
    hidden: Bools  # [domains]: the source cannot see the label
    # For each cluster, its first domain, and how far after it each value's comes.
    codes: list[tuple[int, dict[Any, int]]]

    @cached_property
    def labelled(self) -> Bools:
        labelled = np.ones(len(self.cluster), np.bool_)
        labelled[[first + codes[None] for first, codes in self.codes if None in codes]] = False
        return labelled

    @cached_property
    def keyed(self) -> Bools:
        """[all nodes]: those that have the label, or may."""
        return np.asarray((self.labelled | self.hidden)[self.of_node])

    @cached_property
    def single_nodes(self) -> bool:
        return bool(np.count_nonzero(self.labelled[self.of_node]) == np.count_nonzero(self.labelled))

    @cached_property
    def values(self) -> Coded:
        """Each domain's value, numbered across the fleet."""
        return Coded.of([value for _, codes in self.codes for value in codes])

    def having(self, nodes: Bools) -> Bools:
        """[domains]: those with one of these nodes."""
        if nodes.all():
            return np.ones(len(self.cluster), np.bool_)
        found = np.zeros(len(self.cluster), np.bool_)
        found[self.of_node.compress(nodes)] = True
        return found

    def near(self, pods: Ints) -> Bools:
        """[all nodes]: those that share a labelled domain with one of these pods."""
        return np.asarray((self.labelled & self.having(pods > 0))[self.of_node])

    def among(self, wanted: set[Any]) -> Bools:
        found = np.zeros(len(self.cluster), np.bool_)
        found[[first + codes[value] for first, codes in self.codes for value in codes.keys() & wanted]] = True
        return found

    def where(self, passes: Callable[[Any], bool]) -> Bools:
        """[domains]. Each distinct value is tested once."""
        code, codes = self.values
        return np.fromiter(map(passes, codes), np.bool_, len(codes))[code]

    def passing(self, rule: NodeRequirement) -> Bools:
        """[all nodes]. A label that the source cannot see is assumed to match."""
        if rule.operator in ("In", "NotIn"):
            passes = self.among(set(rule.values)) == (rule.operator == "In")
        elif rule.operator in ("Exists", "DoesNotExist"):
            passes = self.labelled == (rule.operator == "Exists")
        else:
            passes = self.where(lambda text: label_passes(text, rule.operator, rule.values))
        return np.asarray((passes | self.hidden)[self.of_node])


class Topology:
    def __init__(self, members: Sequence[Member]) -> None:
        self.members = members
        self.arrays = [arrays_of(member) for member in members]
        sizes = np.array([len(part.nodes) for part in self.arrays], np.int64)
        self.starts: list[int] = starts_of(sizes).tolist()
        self.cluster_of = np.repeat(np.arange(len(sizes)), sizes)
        self.ready = flags_of(part.ready for part in self.arrays)
        self.cordoned = flags_of(part.cordoned for part in self.arrays)
        self._labels: dict[str, Domains] = {}

    def find(self, cluster: int, names: Iterable[str]) -> list[int]:
        """These nodes' places among all nodes. Unknown names are left out."""
        start, index = self.starts[cluster], self.arrays[cluster].index
        return [start + index[name] for name in names if name in index]

    def domains(self, key: str) -> Domains:
        return self._hosts if key == HOSTNAME else self.label(key)

    def label(self, key: str) -> Domains:
        if key not in self._labels:
            spelled = [member.label_key(key) for member in self.members]
            parts = [part.label(name) for part, name in zip(self.arrays, spelled, strict=True)]
            self._labels[key] = self._joined(parts, [name is None for name in spelled])
        return self._labels[key]

    @cached_property
    def _hosts(self) -> Domains:
        return self._joined([part.hosts for part in self.arrays])

    @cached_property
    def names(self) -> Domains:
        return self._joined([part.names for part in self.arrays])

    @cached_property
    def taints(self) -> Domains:
        return self._joined([part.taints for part in self.arrays])

    @cached_property
    def each_taint(self) -> dict[tuple[str, str, str], Taint]:
        distinct = set().union(*self.taints.values.codes)
        return {each: Taint(key=each[0], value=each[1], effect=each[2]) for each in distinct}

    def _joined(self, parts: list[Coded], hidden: list[bool] | None = None) -> Domains:
        sizes = np.array([len(part.codes) for part in parts], np.int64)
        cluster, first = np.repeat(np.arange(len(parts)), sizes), starts_of(sizes)
        return Domains(
            joined([part.code for part in parts]) + first[self.cluster_of],
            cluster,
            np.array(hidden or [False] * len(parts), np.bool_)[cluster],
            list(zip(first.tolist(), (part.codes for part in parts), strict=True)),
        )
