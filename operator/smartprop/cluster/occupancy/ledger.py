"""The pods that have come and gone since the snapshot, as pod rules and quotas see them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from smartprop.cluster.arrays import Floats, Ints
from smartprop.workloads.pod.traits import Term, Traits
from smartprop.workloads.workload import Ref

_PARTS = 128


class Change(NamedTuple):
    traits: Traits
    node: Ints  # among all nodes, usable or not
    pods: Ints  # on each of them; negative for pods that have gone


# The newest items, and the pile below them.
type _Pile[Item] = tuple[list[Item], _Pile[Item]] | None


@dataclass(frozen=True, eq=False)
class _Shelf[Item]:
    """Items by key, never changed. It is kept in parts, so that adding to it copies only a little."""

    parts: tuple[Mapping[Hashable, _Pile[Item]], ...] = ({},) * _PARTS

    def under(self, keys: Iterable[Hashable]) -> list[Item]:
        found: list[Item] = []
        for key in keys:
            pile = self.parts[hash(key) % _PARTS].get(key)
            while pile:
                items, pile = pile
                found += items
        return found

    def including(self, entries: Iterable[tuple[Hashable, Item]]) -> _Shelf[Item]:
        new = defaultdict(list)
        for key, item in entries:
            new[key].append(item)
        if not new:
            return self
        parts = list(self.parts)
        for key, items in new.items():
            part = hash(key) % _PARTS
            parts[part] = {**parts[part], key: (items, parts[part].get(key))}
        return _Shelf(tuple(parts))


@dataclass(frozen=True, eq=False)
class Ledger:
    # Each change is under its labels and under None. Each anti-affinity term is under its anchors, or None.
    by_label: _Shelf[Change] = field(default_factory=_Shelf)
    by_anchor: _Shelf[tuple[Term, Change]] = field(default_factory=_Shelf)
    with_ports: tuple[Change, ...] = ()
    # By namespace, one amount for each row of its `Account`.
    spent: Mapping[str, Floats] = field(default_factory=dict)
    # For workloads under a quota, the replicas added to each cluster.
    added: Mapping[Ref, Ints] = field(default_factory=dict)

    def maybe_picked(self, term: Term) -> list[Change]:
        return self.by_label.under(term.anchors or [None])

    def maybe_repelling(self, newcomer: Traits) -> list[tuple[Term, Change]]:
        return self.by_anchor.under([None, *newcomer.labels])

    def with_changes(self, changes: Iterable[Change]) -> Ledger:
        changes = tuple(changes)
        terms = ((term, change) for change in changes for term in change.traits.repels)
        return Ledger(
            self.by_label.including((key, item) for item in changes for key in (None, *item.traits.labels)),
            self.by_anchor.including((key, item) for item in terms for key in item[0].anchors or [None]),
            self.with_ports + tuple(change for change in changes if change.traits.ports),
            self.spent,
            self.added,
        )

    def spending_at_least(self, other: Ledger) -> Ledger:
        """These pods, and the higher charge to each quota. `other` is a later state of this ledger."""
        spent = {name: np.maximum(amount, self.spent.get(name, 0)) for name, amount in other.spent.items()}
        return replace(self, spent=spent, added=other.added)

    def with_spending(self, amounts: Mapping[str, Floats], added: Mapping[Ref, Ints]) -> Ledger:
        spent = {namespace: self.spent.get(namespace, 0) + amount for namespace, amount in amounts.items()}
        return replace(self, spent={**self.spent, **spent}, added={**self.added, **added})
