"""The store as the planner reads it, brought up to date from the keys that watches have marked."""

from collections import Counter
from copy import copy
from dataclasses import replace
from typing import Any

from smartprop.api.policy import Object, PolicyRecord
from smartprop.api.propagation import Propagation
from smartprop.cluster.snapshot import OBJECT_FIELDS, Snapshot
from smartprop.controller.informers.store import Store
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
        self.catch_up()
        return set(+self._selecting)

    def take(self, **fields: Any) -> Snapshot:
        """Later changes do not reach it."""
        self.catch_up()
        current = self._current
        copies = {name: copy(getattr(current, name)) for name in OBJECT_FIELDS}
        return replace(current, **copies, **fields)

    def catch_up(self) -> None:
        changes = self._store.take_changes()
        self._current.excluding(was for was, _ in changes if was)
        # A workload of another project is counted by its binding, and may be watched in two versions.
        refs = {each.ref for pair in changes for each in pair if isinstance(each, Binding | Workload)}
        custom = (*self._store.workloads_named(ref) for ref in refs if ref.kind not in BY_KIND)
        self._current.including([*(item for _, item in changes if item), *custom])
        for was, item in changes:
            self._selecting.subtract(_selected_by(was))
            self._selecting.update(_selected_by(item))


def _selected_by(item: Object | None) -> set[KindName]:
    return selected_kinds([item]) if isinstance(item, PolicyRecord | Propagation) else set()
