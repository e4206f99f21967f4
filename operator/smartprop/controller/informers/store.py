"""Our copy of the control plane. Watches, lists and our own writes feed it, and the newest revision wins."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Mapping

from smartprop.api.policy import Object
from smartprop.api.schema import Json
from smartprop.cluster.clusters import Cluster
from smartprop.cluster.snapshot import Key
from smartprop.kube.list_watch import ObjectChange
from smartprop.kube.resources import BINDING, CLUSTER, Kind
from smartprop.workloads.binding import Binding
from smartprop.workloads.workload import Ref, Workload

_SUMMARY = ("allocated",)


class Store:
    def __init__(self) -> None:
        self._objects: dict[Kind, dict[Key, Object]] = defaultdict(dict)
        # An object that is absent stays so against news older than its deletion, or than the last list.
        self._deleted: dict[Kind, dict[Key, int]] = defaultdict(dict)
        self._listed: dict[Kind, int] = defaultdict(int)
        # The keys that have changed since `take_changes`, with what they had then.
        self._dirty: dict[tuple[Kind, Key], Object | None] = {}
        self.changed = asyncio.Event()
        self.clusters_changed = asyncio.Event()
        # New workloads by namespace, since the last cycle began.
        self.arrivals = Counter[str]()
        # Counts the clusters' totals that changed, which start no cycle at once.
        self.summaries = 0

    def clusters(self) -> dict[str, Cluster]:
        return {item.name: item for item in self._objects[CLUSTER].values() if isinstance(item, Cluster)}

    def put(self, kind: Kind, item: Object) -> None:
        known = self._objects[kind].get(item.key)
        horizon = _revision(known) if known else max(self._deleted[kind].get(item.key, 0), self._listed[kind])
        if _revision(item) <= horizon:
            return
        self._objects[kind][item.key] = item
        self._dirty.setdefault((kind, item.key), known)
        if known is None and isinstance(item, Workload):
            self.arrivals[item.namespace] += 1
        if known is None or _differs(known, item, *_SUMMARY * (kind is CLUSTER)):
            self._announce(kind)
        elif kind is CLUSTER:
            self.summaries += _differs(known, item)

    def remove(self, kind: Kind, key: Key, revision: int) -> None:
        known = self._objects[kind].get(key)
        if known and _revision(known) > revision:
            return
        self._deleted[kind][key] = max(revision, self._deleted[kind].get(key, 0))
        if self._objects[kind].pop(key, None):
            self._dirty.setdefault((kind, key), known)
            self._announce(kind)

    def apply(self, kind: Kind, change: ObjectChange[Object]) -> None:
        """An object that cannot be read stays as it last was."""
        if change.deleted:
            self.remove(kind, change.key, int(change.revision))
        elif change.item:
            self.put(kind, change.item)

    def take_changes(self) -> list[tuple[Object | None, Object | None]]:
        """Each object that has changed since the last call, as it was and as it is."""
        dirty, self._dirty = self._dirty, {}
        return [(was, self._objects.get(kind, {}).get(key)) for (kind, key), was in dirty.items()]

    def forget(self, kind: Kind) -> None:
        for key, known in self._objects.get(kind, {}).items():
            self._dirty.setdefault((kind, key), known)
        for by_kind in (self._objects, self._deleted, self._listed):
            by_kind.pop(kind, None)

    def kind_of(self, selector: Json) -> Kind | None:
        """None unless its objects are kept here."""
        name = selector["apiVersion"], selector["kind"]
        return next((kind for kind in self._objects if (kind.api_version, kind.name) == name), None)

    def workloads_named(self, ref: Ref) -> list[Workload]:
        found = (objects.get((ref.namespace, ref.name)) for objects in self._objects.values())
        return [each for each in found if isinstance(each, Workload) and each.ref == ref]

    def _announce(self, kind: Kind) -> None:
        self.changed.set()
        if kind is CLUSTER:
            self.clusters_changed.set()

    def bindings(self) -> list[Binding]:
        return [item for item in self._objects[BINDING].values() if isinstance(item, Binding)]

    def of(self, kind: Kind) -> Mapping[Key, Object]:
        return self._objects[kind]

    def get(self, kind: Kind, key: Key) -> Object | None:
        return self._objects[kind].get(key)

    def replace(self, kind: Kind, items: list[Object], revision: int) -> None:
        for key in self._objects[kind].keys() - {item.key for item in items}:
            self.remove(kind, key, revision)
        self._listed[kind] = 0
        for item in items:
            self.put(kind, item)
        self._listed[kind] = revision
        self._deleted[kind] = {key: at for key, at in self._deleted[kind].items() if at > revision}


def _differs(known: Object, item: Object, *ignored: str) -> bool:
    return (
        known.model_copy(update={name: getattr(item, name) for name in ("resource_version", *ignored)})
        != item
    )


def _revision(item: Object) -> int:
    return int(item.resource_version)
