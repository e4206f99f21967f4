"""Finds each workload's pods, including those that belong to objects which its controller has made."""

from collections import defaultdict
from collections.abc import Mapping

from smartprop.cluster.members import Member, PodGroup
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.workloads.registry import BY_KIND
from smartprop.workloads.workload import Ref, Workload

Pods = dict[str, list[PodGroup]]


def pods_by_workload(members: Mapping[str, Member], snapshot: Snapshot) -> dict[Ref, Pods]:
    pods: dict[Ref, Pods] = defaultdict(dict)
    for cluster, member in members.items():
        for ref, groups in member.pods.items():
            pods[ref][cluster] = groups
    # A divisible kind that owns pods itself has no others.
    parents = {
        workload.key: workload
        for ref, workload in snapshot.workloads.items()
        if ref.kind not in BY_KIND and (workload.indivisible or ref not in pods)
    }
    for ref in sorted(pods.keys() - snapshot.workloads.keys() - snapshot.bindings.keys()) if parents else ():
        if parent := _parent(ref, pods[ref], parents):
            for cluster, groups in pods.pop(ref).items():
                pods[parent.ref][cluster] = [*pods[parent.ref].get(cluster, ()), *groups]
    return pods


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
