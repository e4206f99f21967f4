"""The fleet just after an event that has not happened: what Karmada does by itself, before we react."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from smartprop.api.propagation import Propagation
from smartprop.api.quantity import Amounts, add
from smartprop.api.record import ANNOTATION, Split
from smartprop.api.schema import Json
from smartprop.cluster.clusters import ClusterCondition
from smartprop.cluster.members import Member
from smartprop.cluster.snapshot import Snapshot
from smartprop.offline.dry_run import complete_writes, plainly
from smartprop.planner.plan import Plan
from smartprop.scheduling.model.division import divide
from smartprop.workloads.binding import Binding
from smartprop.workloads.workload import Ref, Workload


@dataclass(frozen=True)
class WhatIf:
    lost: frozenset[str] = frozenset()
    replicas: dict[Ref, int] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.lost or self.replicas)


def suppose(what_if: WhatIf, before: Plan) -> Snapshot:
    """New workloads start as planned, and steps under way end, before anything happens."""
    snapshot = copy_of(before.cycle.snapshot)
    new = {decision.ref for decision in before.decisions if not decision.in_force and not decision.frozen}
    ended = [plainly(each, each.info.counts) for each in before.decisions if each.info.in_transit]
    for write in (*(each for each in complete_writes(before) if each.ref in new), *ended):
        if write.ref and write.body:
            _start(snapshot.workloads[write.ref], write.body, snapshot)
    for ref in snapshot.workloads:
        _amend_record(ref, snapshot, step=None)
    for name in what_if.lost:
        # With no time, it has been so for longer than any failoverAfterSeconds.
        down = [ClusterCondition(type="Ready", status="False")]
        snapshot.including([snapshot.clusters[name].changed(conditions=down)])
    for ref, replicas in what_if.replicas.items():
        scale(ref, replicas, snapshot)
    return snapshot


def scale(ref: Ref, replicas: int, snapshot: Snapshot) -> None:
    """Karmada divides the new count in the old ratio, and members stop their surplus pods."""
    _amend_record(ref, snapshot, replicas=snapshot.workloads[ref].replicas)
    workload, binding = snapshot.workloads[ref].changed(replicas=replicas), snapshot.bindings.get(ref)
    snapshot.workloads[ref] = workload
    if not binding:
        return
    split = divide(replicas, binding.weights or binding.split, workload.uid)
    if binding.duplicated:
        split = dict.fromkeys(binding.split, replicas)
    snapshot.including([binding.changed(split=_binding(workload, split, {}).split, replicas=replicas)])
    # The added replicas come last, and find what capacity the others leave.
    _amend_record(ref, snapshot, written_at=snapshot.now + 1)
    snapshot.members = {
        name: _trimmed(member, ref, split.get(name, 0)) for name, member in snapshot.members.items()
    }


def copy_of(snapshot: Snapshot) -> Snapshot:
    names = "clusters", "policies", "propagations", "workloads", "bindings"
    copies: dict[str, Any] = {name: dict(getattr(snapshot, name)) for name in names}
    return replace(snapshot, **copies)


def _start(workload: Workload, body: Json, snapshot: Snapshot) -> None:
    spec = {name: value for name, value in body["spec"].items() if name != "suspension"}
    generated = Propagation.model_validate(body | {"spec": spec})
    split = divide(workload.replicas, generated.weights, workload.uid)
    if generated.weights:
        snapshot.including([generated, _binding(workload, split, spec["placement"])])


def _binding(workload: Workload, split: Split, placement: Json) -> Binding:
    spec = {
        "resource": workload.selector | {"uid": workload.uid},
        "replicas": workload.replicas,
        "clusters": [{"name": name, "replicas": count} for name, count in split.items()],
        "placement": placement,
    }
    metadata = {"name": workload.ref.binding_name, "namespace": workload.namespace}
    return Binding.model_validate({"metadata": metadata, "spec": spec}).changed(requirements=workload.pod)


def _amend_record(ref: Ref, snapshot: Snapshot, **changes: Any) -> None:
    generated = snapshot.propagations.get(ref.generated_key)
    if generated and generated.ours and generated.record:
        stored = {ANNOTATION: generated.record.with_values(**changes).to_annotation()}
        snapshot.including([generated.changed(annotations=generated.annotations | stored)])


def _trimmed(member: Member, ref: Ref, count: int) -> Member:
    """Pods go first from the nodes that have the most."""
    groups = [replace(group, bound=Counter(group.bound)) for group in member.pods.get(ref, ())]
    pods = [
        (rank, node, group) for group in groups for node, held in group.bound.items() for rank in range(held)
    ]
    if len(pods) <= count:
        return member
    freed: dict[str, Amounts] = {}
    for _, node, group in sorted(pods, key=lambda pod: pod[:2])[count:]:
        group.bound[node] -= 1
        freed[node] = add(freed.get(node, {}), {name: -amount for name, amount in group.size.items()})
    nodes = [replace(node, requested=add(node.requested, freed.get(node.name, {}))) for node in member.nodes]
    return replace(member, nodes=nodes, pods=member.pods | {ref: groups})
