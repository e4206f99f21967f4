"""Finds each workload's pods, including those that belong to objects which its controller has made."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field

from smartprop.cluster.members import Member, PodGroup
from smartprop.cluster.snapshot import Key
from smartprop.planner.indexer import Indexer, differing
from smartprop.planner.observe.catalog import Catalog
from smartprop.workloads.registry import BY_KIND
from smartprop.workloads.workload import Ref, Workload

Pods = dict[str, list[PodGroup]]


@dataclass(frozen=True)
class FleetPods:
    # As each member last showed them, and the same by the owner that the pods name.
    by_cluster: Mapping[str, Mapping[Ref, list[PodGroup]]] = frozendict()
    by_owner: Indexer[Ref, Pods] = field(default_factory=Indexer)
    # Where that owner was made by a workload: the workload with all its pods, and the owner with none.
    regrouped: Mapping[Ref, Pods] = frozendict()
    changed: Set[Ref] = frozenset()

    def of(self, ref: Ref) -> Pods:
        return self.regrouped.get(ref, self.by_owner.get(ref, {}))

    def following(self, members: Mapping[str, Member], catalog: Catalog) -> FleetPods:
        by_cluster = {name: member.pods for name, member in members.items()}
        changes: dict[Ref, Pods] = {}
        for name in sorted({*self.by_cluster, *by_cluster}):
            was, now = self.by_cluster.get(name, {}), by_cluster.get(name, {})
            for ref in () if was is now else differing(was, now):
                if not _are_same(was.get(ref, []), now.get(ref, [])):
                    pods = {**changes.get(ref, self.by_owner.get(ref, {})), name: now.get(ref, [])}
                    changes[ref] = {cluster: groups for cluster, groups in sorted(pods.items()) if groups}
        by_owner = self.by_owner.with_changes({ref: pods or None for ref, pods in changes.items()})
        regrouped = _regrouped(by_owner, catalog)
        moved = {
            ref for ref in {*regrouped, *self.regrouped} if regrouped.get(ref) != self.regrouped.get(ref)
        }
        return FleetPods(by_cluster, by_owner, regrouped, changes.keys() | moved)


def _are_same(was: list[PodGroup], now: list[PodGroup]) -> bool:
    return was == now and all(_details(one) == _details(other) for one, other in zip(was, now, strict=True))


def _details(group: PodGroup) -> object:
    """What equality leaves out."""
    return group.unbound, group.traits, group.bill, group.deletion_costs


def _regrouped(by_owner: Mapping[Ref, Pods], catalog: Catalog) -> dict[Ref, Pods]:
    # A divisible kind that owns pods itself has no others.
    parents = {
        workload.key: workload
        for ref, workload in sorted(catalog.workloads.where(_may_be_parent).items())
        if workload.indivisible or ref not in by_owner
    }
    regrouped: dict[Ref, Pods] = {}
    for ref in (
        sorted(by_owner.keys() - catalog.workloads.keys() - catalog.bindings.keys()) if parents else ()
    ):
        if parent := _parent(ref, by_owner[ref], parents):
            regrouped[ref], pods = {}, regrouped.setdefault(parent.ref, dict(by_owner.get(parent.ref, ())))
            pods |= {cluster: [*pods.get(cluster, ()), *groups] for cluster, groups in by_owner[ref].items()}
    return regrouped


def _may_be_parent(workload: Workload) -> bool:
    return workload.ref.kind not in BY_KIND


def _parent(owner: Ref, pods: Pods, parents: Mapping[Key, Workload]) -> Workload | None:
    """Controllers name what they make after its parent: the same, or with more after a hyphen."""
    name = owner.name
    while name and (owner.namespace, name) not in parents:
        name = name.rpartition("-")[0]
    parent = parents.get((owner.namespace, name))
    if parent is None or name == owner.name or parent.indivisible:
        return parent
    seen = (group.traits.labels for groups in pods.values() for group in groups if group.traits)
    return parent if all(parent.pod_labels.items() <= labels for labels in seen) else None
