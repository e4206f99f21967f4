"""One member's nodes as arrays. A Member outlives many cycles, so each array is made once for it."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from itertools import chain, count
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from smartprop.api.quantity import as_rows
from smartprop.cluster.arrays import Floats, Ints
from smartprop.cluster.members import Member
from smartprop.cluster.occupancy.pod_index import PodTable

HOSTNAME = "kubernetes.io/hostname"


class Coded(NamedTuple):
    """One value a node, as the number that `codes` gives it."""

    code: Ints
    codes: dict[Any, int]

    @classmethod
    def of(cls, per_node: list[Hashable]) -> Coded:
        codes = dict(zip(dict.fromkeys(per_node), count()))
        return cls(np.fromiter(map(codes.__getitem__, per_node), np.int64, len(per_node)), codes)


class BoundPods(NamedTuple):
    pods: Ints  # for each entry of a `PodTable`, the bound pods that it stands for
    node: NDArray[
        np.unsignedinteger[Any]
    ]  # of them all, entry after entry; narrow, since each cycle copies it


class MemberArrays:
    """Every node, usable or not, in order of name."""

    def __init__(self, member: Member) -> None:
        self.nodes = sorted(member.nodes, key=lambda node: node.name)
        self.index = {node.name: index for index, node in enumerate(self.nodes)}
        self.ready = np.array([node.ready for node in self.nodes], np.bool_)
        self.cordoned = np.array([node.cordoned for node in self.nodes], np.bool_)
        self.pods = PodTable(member.occupants or (), member.namespaces)
        self._node_names = list((member.occupants or {}).values())
        # What admission may add to a pod that asks for none of it.
        ranges = (*items for items in member.limit_ranges.values())
        self.added_resources = {
            name
            for item in ranges
            for bounds in item.bounds
            if bounds.type == "Container"
            for name in bounds.default_requests
        }.union(*(runtime.overhead for runtime in member.runtime_classes.values()))
        self._amounts: dict[tuple[str, ...], Floats] = {}
        self._labels: dict[str | None, Coded] = {}

    def amounts(self, resources: tuple[str, ...]) -> Floats:
        """[allocatable and requested, resources, nodes]"""
        if resources not in self._amounts:
            sides = [node.allocatable for node in self.nodes], [node.requested for node in self.nodes]
            self._amounts[resources] = np.array([as_rows(side, resources) for side in sides], np.float64)
        return self._amounts[resources]

    def label(self, key: str | None) -> Coded:
        """None stands for a missing label, and for one that the source cannot see."""
        if key not in self._labels:
            self._labels[key] = Coded.of([node.labels.get(key or "") for node in self.nodes])
        return self._labels[key]

    @cached_property
    def hosts(self) -> Coded:
        """The hostname label. Where no node shows it, their names stand in."""
        return self.label(HOSTNAME) if any(self.label(HOSTNAME).codes) else self.names

    @cached_property
    def names(self) -> Coded:
        return Coded.of([node.name for node in self.nodes])

    @cached_property
    def taints(self) -> Coded:
        """Each as its key, value and effect, which are quicker to compare than a Taint."""
        return Coded.of(
            [tuple((each.key, each.value, each.effect) for each in node.taints) for node in self.nodes]
        )

    @cached_property
    def residents(self) -> BoundPods:
        nodes = [[self.index[name] for name in names if name in self.index] for names in self._node_names]
        node = np.fromiter(chain.from_iterable(nodes), np.min_scalar_type(len(self.nodes)))
        return BoundPods(np.fromiter(map(len, nodes), np.int64), node)

    @cached_property
    def excess(self) -> list[float]:
        """Measured CPU and memory beyond requests."""
        usable = [node for node in self.nodes if node.usable and node.measured]
        beyond = (
            sum(node.measured[name] - node.requested.get(name, 0) for node in usable if name in node.measured)
            for name in ("cpu", "memory")
        )
        return [max(amount, 0) for amount in beyond]


_MADE: WeakKeyDictionary[Member, MemberArrays] = WeakKeyDictionary()


def arrays_of(member: Member) -> MemberArrays:
    if member not in _MADE:
        _MADE[member] = MemberArrays(member)
    return _MADE[member]


def confirmed(member: Member, observed_at: float) -> Member:
    """The same picture at a later time, which keeps its arrays."""
    if member.observed_at == observed_at:
        return member
    later = replace(member, observed_at=observed_at)
    if member in _MADE:
        _MADE[later] = _MADE[member]
    return later
