"""A member's pod as a slim record. Pods that are alike share their parts, which are parsed once."""

import re
import sys
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct, field
from msgspec.json import encode
from msgspec.structs import replace

from smartprop.api.quantity import Amounts, countable, parse_quantity
from smartprop.api.schema import Json
from smartprop.sources.member.complaints import ContainerHealth, failure_of, next_try, unreadiness
from smartprop.sources.member.part import Part
from smartprop.workloads.complaints import Symptom, quoted
from smartprop.workloads.pod.quotas import Bill
from smartprop.workloads.pod.spec import PodSpec
from smartprop.workloads.pod.traits import PER_POD_LABELS, Traits
from smartprop.workloads.registry import BY_KIND, BY_POD_OWNER, NEVER_PLACED
from smartprop.workloads.workload import Ref

_SHARED = 16384


class _Owner(Part):
    kind: str
    name: str


class _Annotations(Part):
    deletion_cost: Any = field(default=0, name="controller.kubernetes.io/pod-deletion-cost")


class _Metadata(Part):
    name: str = ""
    namespace: str = ""
    labels: dict[str, str] = {}
    annotations: _Annotations | None = None
    owner_references: list[_Owner] = []
    creation_timestamp: datetime | None = None
    deletion_timestamp: Any = None


class _Container(Part):
    name: str = ""
    resources: Json = {}
    restart_policy: str = ""
    ports: Any = None


class _Affinity(Part):
    pod_affinity: Any = None
    pod_anti_affinity: Any = None


class _Spec(Part):
    node_name: str = ""
    containers: list[_Container] = []
    init_containers: list[_Container] = []
    affinity: _Affinity | None = None
    overhead: Any = None
    resources: Any = None
    host_network: Any = None
    priority_class_name: str = ""
    active_deadline_seconds: Any = None
    restart_policy: str = "Always"


class _ContainerStatus(ContainerHealth):
    resources: Json = {}
    allocated_resources: Json = {}


class RawCondition(Part):
    type: str = ""
    status: Any = ""
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None


class _Status(Part):
    phase: str = ""
    nominated_node_name: str = ""
    # Of the whole pod. Members have these from 1.36.
    resources: Json = {}
    allocated_resources: Json = {}
    conditions: list[RawCondition] = []
    container_statuses: list[_ContainerStatus] = []
    init_container_statuses: list[_ContainerStatus] = []


class Pod(Part):
    metadata: _Metadata
    spec: _Spec
    status: _Status = field(default_factory=_Status)


class Likeness(NamedTuple):
    """All that the pods of one revision usually have in common."""

    size: Amounts
    bill: Bill
    traits: Traits
    owner: Ref | None
    revision: str


class PodRecord(Struct, frozen=True, gc=False):
    likeness: Likeness
    node: str
    created: float
    unschedulable: bool
    deletion_cost: int = 0
    # The node that is kept for it while the pods that it preempts there stop.
    nominated: str = ""
    # Why it gets no node, or why it does not run on the one that it has.
    words: str = ""
    # Its name, until its containers are created. Only events say what holds that up.
    starting: str = ""
    symptoms: tuple[Symptom, ...] = ()


def pod_record(pod: Pod) -> PodRecord | None:
    """None for a finished pod, which holds nothing."""
    metadata, status, node = pod.metadata, pod.status, sys.intern(pod.spec.node_name)
    if status.phase in ("Succeeded", "Failed"):
        return None
    likeness = _likeness(
        encode(_shared_spec(pod.spec, status)),
        metadata.namespace,
        tuple([label for label in metadata.labels.items() if label[0] not in PER_POD_LABELS]),
        _owner(metadata),
        metadata.deletion_timestamp is not None,
    )
    created = metadata.creation_timestamp.timestamp() if metadata.creation_timestamp else 0
    cost = _integer(metadata.annotations.deletion_cost) if metadata.annotations else 0
    if node:
        starting = metadata.name * (status.phase == "Pending")
        return PodRecord(likeness, node, created, False, cost, "", _failure(pod), starting, _symptoms(pod))
    nominated = status.nominated_node_name if metadata.deletion_timestamp is None else ""
    if denies(status.conditions, "PodScheduled"):
        words = next(entry.message for entry in status.conditions if entry.type == "PodScheduled")
        return PodRecord(likeness, "", created, True, cost, nominated, quoted(words))
    # From 1.35 kube-scheduler also nominates a pod that it is binding, which volumes and devices make slow.
    return PodRecord(likeness, nominated, created, False, cost)


def _failure(pod: Pod) -> str:
    for container in pod.status.init_container_statuses:
        if words := failure_of(container, may_end=True):
            return words
    for container in pod.status.container_statuses:
        if words := failure_of(container, may_end=pod.spec.restart_policy != "Always"):
            return words
    return ""


def _symptoms(pod: Pod) -> tuple[Symptom, ...]:
    status, found = pod.status, []
    for container in (*status.init_container_statuses, *status.container_statuses):
        if container.restart_count and (symptom := next_try(container)):
            found.append(symptom)
    # A pod that runs to completion is unready once any of its containers is done.
    for entry in status.conditions if pod.spec.restart_policy == "Always" else ():
        if entry.type == "Ready" and str(entry.status) != "True" and entry.last_transition_time:
            found.append(unreadiness(status.phase, entry.message, entry.last_transition_time))
    return tuple(found)


def _integer(text: object) -> int:
    """The ReplicaSet controller takes what it cannot read for 0."""
    return int(str(text)) if text and re.fullmatch(r"-?[0-9]{1,10}", str(text)) else 0


def denies(conditions: list[RawCondition], kind: str) -> bool:
    return any(entry.type == kind and str(entry.status) != "True" for entry in conditions)


def _owner(pod: _Metadata) -> tuple[str, str, str] | None:
    """The workload's kind and name, and the pod's revision."""
    for owner in pod.owner_references:
        if (adapter := BY_POD_OWNER.get(owner.kind)) and (found := adapter.owning(owner.name, pod.labels)):
            return adapter.kind, *found
        if owner.kind not in NEVER_PLACED:
            return owner.kind, owner.name, pod.labels.get("controller-revision-hash", "")
    bare = not pod.owner_references and "karmada.io/managed" in pod.labels
    return ("Pod", pod.name, "") if bare else None


@lru_cache(maxsize=_SHARED)
def _likeness(
    spec: bytes,
    namespace: str,
    labels: tuple[tuple[str, str], ...],
    owner: tuple[str, str, str] | None,
    terminating: bool,
) -> Likeness:
    pod = _spec(spec)
    shared = {sys.intern(key): sys.intern(value) for key, value in labels}
    traits = pod.traits(sys.intern(namespace), shared)._replace(terminating=terminating)
    ref, revision = (Ref(namespace, *owner[:2]), owner[2]) if owner else (None, "")
    if ref and ref.kind not in BY_KIND:
        revision += repr(sorted(pod.size.items()))  # Such an owner may have pods of several sorts.
    return Likeness(countable(pod.size), pod.bill, traits, ref, revision)


@lru_cache(maxsize=_SHARED // 8)
def _spec(text: bytes) -> PodSpec:
    return PodSpec.model_validate_json(text, by_name=False)


def _shared_spec(spec: _Spec, status: _Status) -> _Spec:
    return replace(
        spec,
        node_name="",
        resources=spec.resources and _pod_level(spec.resources, status),
        containers=[_as_running(item, status.container_statuses, status) for item in spec.containers],
        init_containers=[
            _as_running(item, status.init_container_statuses, status) for item in spec.init_containers
        ],
    )


def _pod_level(resources: Json, status: _Status) -> Json:
    """The status sums the whole pod, but stands only for what the spec requests at that level."""
    asked = resources.get("requests")
    if not (asked and status.resources):
        return resources
    resized = _resized(asked, [status.resources.get("requests"), status.allocated_resources], status)
    return resources | {"requests": {name: resized.get(name, amount) for name, amount in asked.items()}}


def _as_running(container: _Container, actuals: list[_ContainerStatus], status: _Status) -> _Container:
    resources, asked = container.resources, container.resources.get("requests", {})
    for actual in actuals:
        held = [actual.resources.get("requests"), actual.allocated_resources]
        if actual.name == container.name and [amounts for amounts in held if amounts and amounts != asked]:
            resources = resources | {"requests": _resized(asked, held, status)}
    return replace(container, name="", resources=resources)


def _resized(asked: Json, held: list[Json | None], status: _Status) -> Json:
    """During a resize in place the larger size counts, unless the kubelet has refused the new one."""
    refused = any(
        (entry.type, entry.reason) == ("PodResizePending", "Infeasible") for entry in status.conditions
    )
    amounts = [item for part in (held if refused else [asked, *held]) if part for item in part.items()]
    return dict(sorted(amounts, key=lambda item: parse_quantity(str(item[1]))))
