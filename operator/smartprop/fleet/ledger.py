"""The pods that have come and gone since the snapshot, as pod rules and quotas see them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from smartprop.fleet.arrays import Floats, Ints
from smartprop.fleet.traits import Traits
from smartprop.fleet.workloads import Ref


class Change(NamedTuple):
    traits: Traits
    node: Ints  # among all nodes, usable or not
    pods: Ints  # on each of them; negative for pods that have gone


@dataclass(frozen=True, eq=False)
class Ledger:
    changes: tuple[Change, ...] = ()
    # The changes with anti-affinity, which are all that a pod without rules has to look at.
    repelling: tuple[Change, ...] = ()
    # By namespace, one amount for each row of its `Account`.
    spent: Mapping[str, Floats] = field(default_factory=dict)
    # For workloads under a quota, the replicas added to each cluster.
    added: Mapping[Ref, Ints] = field(default_factory=dict)

    def with_changes(self, changes: Iterable[Change]) -> "Ledger":
        changes = tuple(changes)
        repelling = tuple(change for change in changes if change.traits.repels)
        return Ledger(self.changes + changes, self.repelling + repelling, self.spent, self.added)

    def with_spending(self, amounts: Mapping[str, Floats], added: Mapping[Ref, Ints]) -> "Ledger":
        spent = {namespace: self.spent.get(namespace, 0) + amount for namespace, amount in amounts.items()}
        return Ledger(self.changes, self.repelling, {**self.spent, **spent}, {**self.added, **added})
