"""The objects that are read from a member, by watch or from files, as slim records."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from sys import intern
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import field
from msgspec.json import encode
from pydantic import AliasPath, Field

from smartprop.api.policy import Object
from smartprop.api.quantity import Amounts, Quantities, Quantity, in_whole_units
from smartprop.api.schema import Foreign, Json
from smartprop.api.spec.selectors import Taint
from smartprop.sources.member import devices
from smartprop.sources.member.complaints import Event, EventRecord, event_record
from smartprop.sources.member.devices import Allocation, DeviceClass, Slice
from smartprop.sources.member.part import Part
from smartprop.sources.member.pods import Pod, PodRecord, RawCondition, denies, pod_record
from smartprop.workloads.pod.admission import Bounds, LimitRange, RuntimeClass
from smartprop.workloads.pod.quotas import Quota, by_quota_key
from smartprop.workloads.pod.traits import Labels, Test


class NodeRecord(NamedTuple):
    name: str
    allocatable: Amounts
    ready: bool
    cordoned: bool
    taints: list[Taint]
    labels: dict[str, str]


class NamespaceRecord(NamedTuple):
    name: str
    labels: Labels


class Denial(NamedTuple):
    """In place of the objects of a kind that the member does not let us read."""

    kind: str
    problem: str


Record = (
    NodeRecord
    | PodRecord
    | Quota
    | LimitRange
    | NamespaceRecord
    | RuntimeClass
    | DeviceClass
    | Slice
    | Allocation
    | EventRecord
    | Denial
)


class _NodeMetadata(Part):
    name: str
    labels: dict[str, str] = {}


class _NodeSpec(Part):
    unschedulable: Any = False
    taints: Any = ()


class _NodeStatus(Part):
    allocatable: Any = {}
    conditions: list[RawCondition] = []


class _NodeObject(Part):
    metadata: _NodeMetadata
    spec: _NodeSpec = field(default_factory=_NodeSpec)
    status: _NodeStatus = field(default_factory=_NodeStatus)


class _NodeShape(Foreign):
    """What the nodes of one pool have in common."""

    allocatable: Quantities = Field({}, validation_alias=AliasPath("status", "allocatable"))
    cordoned: bool = Field(False, validation_alias=AliasPath("spec", "unschedulable"))
    taints: list[Taint] = Field([], validation_alias=AliasPath("spec", "taints"))


class _Scope(Foreign):
    scope_name: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"] = "Exists"
    values: list[str] = []


class _Quota(Object):
    hard: dict[str, Quantity] = Field({}, validation_alias=AliasPath("spec", "hard"))
    used: dict[str, Quantity] = Field({}, validation_alias=AliasPath("status", "used"))
    scopes: list[str] = Field([], validation_alias=AliasPath("spec", "scopes"))
    selector: list[_Scope] = Field(
        [], validation_alias=AliasPath("spec", "scopeSelector", "matchExpressions")
    )


class _Bounds(Foreign):
    type: str
    min: Quantities = {}
    max: Quantities = {}
    default: Quantities = {}
    default_request: Quantities = {}
    max_limit_request_ratio: dict[str, Quantity] = {}


class _LimitRange(Object):
    limits: list[_Bounds] = Field([], validation_alias=AliasPath("spec", "limits"))


def _parse_node(node: _NodeObject) -> NodeRecord:
    shape = _shape(encode({"spec": node.spec, "status": _NodeStatus(node.status.allocatable)}))
    ready = not denies(node.status.conditions, "Ready")
    # Most nodes repeat each other's words.
    labels = {intern(key): intern(value) for key, value in node.metadata.labels.items()}
    return NodeRecord(
        intern(node.metadata.name), shape.allocatable, ready, shape.cordoned, shape.taints, labels
    )


@lru_cache(maxsize=4096)
def _shape(text: bytes) -> _NodeShape:
    return _NodeShape.model_validate_json(text, by_name=False)


def _parse_quota(raw: Json) -> Quota:
    quota = _Quota.model_validate(raw, by_name=False)
    hard, used = (
        by_quota_key([(name, in_whole_units(name, value)) for name, value in side.items()])
        for side in (quota.hard, quota.used)
    )
    scopes = [Test(name, frozenset()) for name in quota.scopes] + [
        Test(rule.scope_name, frozenset(rule.values), rule.operator in ("In", "Exists"))
        for rule in quota.selector
    ]
    return Quota(quota.namespace, quota.name, hard, used, tuple(scopes))


def _parse_limit_range(raw: Json) -> LimitRange:
    limits = _LimitRange.model_validate(raw, by_name=False)
    return LimitRange(limits.namespace, limits.name, tuple(map(_bounds, limits.limits)))


def _bounds(item: _Bounds) -> Bounds:
    ratios = {name: float(ratio) for name, ratio in item.max_limit_request_ratio.items()}
    return Bounds(item.type, item.min, item.max, item.default, item.default_request, ratios)


def _parse_namespace(raw: Json) -> NamespaceRecord:
    namespace = Object.model_validate(raw, by_name=False)
    return NamespaceRecord(namespace.name, frozenset(namespace.labels.items()))


@dataclass(frozen=True)
class MemberKind:
    name: str
    path: str
    # Gives None for an object that does not matter. Records are equal unless something that we use differs.
    record: Callable[[Any], Record | None]
    # What `record` takes.
    shape: Any = Json

    def parse(self, raw: Json) -> Record | None:
        return self.record(msgspec.convert(raw, self.shape))


MEMBER_KINDS = (
    MemberKind("Node", "/api/v1/nodes", _parse_node, _NodeObject),
    MemberKind("Pod", "/api/v1/pods", pod_record, Pod),
    MemberKind("ResourceQuota", "/api/v1/resourcequotas", _parse_quota),
    MemberKind("LimitRange", "/api/v1/limitranges", _parse_limit_range),
    MemberKind("Namespace", "/api/v1/namespaces", _parse_namespace),
    MemberKind(
        "RuntimeClass",
        "/apis/node.k8s.io/v1/runtimeclasses",
        lambda raw: RuntimeClass.model_validate(raw, by_name=False),
    ),
)
# A member that refuses these is read without them.
DEVICE_KINDS = (
    MemberKind("DeviceClass", "/apis/resource.k8s.io/v1/deviceclasses", devices.parse_class),
    MemberKind("ResourceSlice", "/apis/resource.k8s.io/v1/resourceslices", devices.parse_slice),
    MemberKind("ResourceClaim", "/apis/resource.k8s.io/v1/resourceclaims", devices.parse_claim),
)
EVENT_KIND = MemberKind("Event", "/api/v1/events", event_record, Event)
