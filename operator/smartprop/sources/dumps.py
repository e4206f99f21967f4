"""A member's state from the output of `kubectl get nodes,pods -A`."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from pydantic import AliasPath, Field

from smartprop.api.errors import InputError
from smartprop.api.policy import Object
from smartprop.api.propagation import Owner
from smartprop.api.schema import Json
from smartprop.api.selectors import Taint
from smartprop.fleet.members import Member, Node, PodGroup
from smartprop.fleet.pods import PodSpec
from smartprop.fleet.quantity import Quantities, add, largest
from smartprop.fleet.workloads import Ref
from smartprop.sources.documents import read_documents


class _Node(Object):
    allocatable: Quantities = Field(validation_alias=AliasPath("status", "allocatable"))
    conditions: list[Json] = Field([], validation_alias=AliasPath("status", "conditions"))
    cordoned: bool = Field(False, validation_alias=AliasPath("spec", "unschedulable"))
    taints: list[Taint] = Field([], validation_alias=AliasPath("spec", "taints"))


class _Pod(Object):
    spec: PodSpec
    phase: str = Field("", validation_alias=AliasPath("status", "phase"))
    owners: list[Owner] = Field([], validation_alias=AliasPath("metadata", "ownerReferences"))
    created: datetime | None = Field(None, validation_alias=AliasPath("metadata", "creationTimestamp"))
    conditions: list[Json] = Field([], validation_alias=AliasPath("status", "conditions"))

    @property
    def group(self) -> tuple[Ref, str] | None:
        revision = self.labels.get("pod-template-hash")
        for owner in self.owners:
            if owner.kind == "StatefulSet":
                return Ref(self.namespace, owner.kind, owner.name), ""
            if owner.kind == "ReplicaSet" and revision:
                return Ref(self.namespace, "Deployment", owner.name.removesuffix(f"-{revision}")), revision
        return None


def read_member(cluster: str, paths: Iterable[Path]) -> Member:
    nodes: dict[str, Node] = {}
    pods: dict[tuple[str, str], _Pod] = {}
    for document in (document for path in paths for document in read_documents(path)):
        if document.kind == "Node":
            node = _node(document.parsed(lambda body: _Node.model_validate(body, by_name=False)))
            nodes[node.name] = node
        elif document.kind == "Pod":
            pod = document.parsed(lambda body: _Pod.model_validate(body, by_name=False))
            pods[pod.key] = pod
    if not nodes:
        raise InputError(
            f"cluster {cluster}: its files hold no Node; use `kubectl get nodes,pods -A -o yaml`"
        )
    unfinished = [pod for pod in pods.values() if pod.phase not in ("Succeeded", "Failed")]
    for pod in unfinished:
        if host := nodes.get(pod.spec.node_name):
            host.requested = add(host.requested, pod.spec.size)
    return Member(nodes=list(nodes.values()), pods=_by_workload(unfinished))


def _node(node: _Node) -> Node:
    ready = not _denies(node.conditions, "Ready")
    return Node(
        node.name,
        node.allocatable,
        ready=ready,
        cordoned=node.cordoned,
        taints=node.taints,
        labels=node.labels,
    )


def _denies(conditions: list[Json], kind: str) -> bool:
    return any(entry.get("type") == kind and str(entry.get("status")) != "True" for entry in conditions)


def _by_workload(pods: list[_Pod]) -> dict[Ref, list[PodGroup]]:
    groups: dict[Ref, dict[str, PodGroup]] = {}
    for pod in pods:
        if not pod.group:
            continue
        ref, revision = pod.group
        group = groups.setdefault(ref, {}).setdefault(revision, PodGroup())
        group.size = largest(group.size, pod.spec.size)
        group.newest_created = max(group.newest_created, pod.created.timestamp() if pod.created else 0)
        if pod.spec.node_name:
            (group.terminating if pod.deleted_at else group.bound)[pod.spec.node_name] += 1
        else:
            group.unschedulable += _denies(pod.conditions, "PodScheduled")
    return {ref: list(revisions.values()) for ref, revisions in groups.items()}
