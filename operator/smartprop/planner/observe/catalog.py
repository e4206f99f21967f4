"""A snapshot's objects with indexes, and which of them differ from the last cycle's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from smartprop.api.cluster_policy import KarmadaNamespace
from smartprop.api.policy import Object, PolicyRecord
from smartprop.api.propagation import Propagation
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.planner.indexer import Indexer
from smartprop.workloads.binding import Binding
from smartprop.workloads.registry import BY_KIND
from smartprop.workloads.workload import Ref, Workload


@dataclass(frozen=True)
class Catalog:
    workloads: Indexer[Ref, Workload] = field(default_factory=Indexer)
    bindings: Indexer[Ref, Binding] = field(default_factory=Indexer)
    propagations: Indexer[Key, Propagation] = field(default_factory=Indexer)
    policies: Indexer[Key, PolicyRecord] = field(default_factory=Indexer)
    namespaces: Indexer[str, KarmadaNamespace] = field(default_factory=Indexer)

    def following(self, snapshot: Snapshot) -> Catalog:
        return Catalog(
            self.workloads.following(snapshot.workloads),
            self.bindings.following(snapshot.bindings),
            self.propagations.following(snapshot.propagations),
            self.policies.following(snapshot.policies),
            self.namespaces.following(snapshot.namespaces),
        )

    def workloads_of(self, generated: Iterable[Key]) -> set[Ref]:
        """Those whose generated policies have these keys, whether or not the policies exist."""
        return {*self.workloads.under(_generated_key, key) for key in generated}

    def objects_in(self, namespace: str) -> Mapping[Ref, Binding]:
        """The bindings of all but the three kinds that are always watched."""
        return self.bindings.under(_namespace_of_object, namespace)


def _generated_key(workload: Workload) -> list[Key]:
    return [workload.generated_key]


def _namespace_of_object(binding: Binding) -> list[str]:
    return [] if binding.ref.kind in BY_KIND else [binding.namespace]


def namespace_of(item: Object) -> list[str]:
    return [item.namespace]
