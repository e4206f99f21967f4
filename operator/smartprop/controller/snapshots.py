"""The store as the planner reads it, brought up to date from the keys that watches have marked."""

from collections import Counter
from copy import copy
from dataclasses import replace
from typing import Any

from smartprop.api.policy import Object, PolicyRecord
from smartprop.api.propagation import Propagation
from smartprop.cluster.snapshot import OBJECT_FIELDS, Snapshot
from smartprop.controller.store import Store
from smartprop.kube.discovery import selected_kinds
from smartprop.workloads.binding import Binding
from smartprop.workloads.registry import BY_KIND, KindName
from smartprop.workloads.workload import Workload


class Snapshots:
    def __init__(self, store: Store) -> None:
        self._store, self._current = store, Snapshot(0, {})
        # How many objects select each kind that is not always watched.
        self._selecting = Counter[KindName]()

    def selected_kinds(self) -> set[KindName]:
        self._catch_up()
        return set(+self._selecting)

    def take(self, **fields: Any) -> Snapshot:
        """Later changes do not reach it."""
        self._catch_up()
        current = self._current
        copies = {name: copy(getattr(current, name)) for name in OBJECT_FIELDS}
        return replace(current, **copies, **fields)

    def _catch_up(self) -> None:
        changes = self._store.take_changes()
        self._current.excluding(was for was, _ in changes if was)
        current = [item for _, item in changes if item]
        # A workload of another project is counted by its binding, so the two are read together.
        bindings = [each for pair in changes for each in pair if isinstance(each, Binding)]
        self._current.including([*current, *filter(None, map(self._counted_by, bindings))])
        for was, item in changes:
            self._selecting.subtract(_selected_by(was))
            self._selecting.update(_selected_by(item))

    def _counted_by(self, binding: Binding) -> Object | None:
        kind = None if binding.ref.kind in BY_KIND else self._store.kind_of(binding.selector)
        found = kind and self._store.get(kind, (binding.namespace, binding.resource_name))
        return found if isinstance(found, Workload) else None


def _selected_by(item: Object | None) -> set[KindName]:
    return selected_kinds([item]) if isinstance(item, PolicyRecord | Propagation) else set()
