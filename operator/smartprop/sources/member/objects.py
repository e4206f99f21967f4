"""The objects that are read from a member, by watch or from files, and the Member that they add up to."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from sys import intern
from typing import Any, Literal, NamedTuple, TypedDict

import msgspec
from pydantic import AliasPath, Field

from smartprop.api.policy import Object
from smartprop.api.quantity import Amounts, Quantities, Quantity, in_whole_units, largest
from smartprop.api.schema import Foreign, Json
from smartprop.api.selectors import Taint
from smartprop.cluster.members import Member, Node, PodGroup
from smartprop.sources.member import devices
from smartprop.sources.member.devices import Allocation, DeviceClass, Slice
from smartprop.sources.member.pods import Likeness, Pod, PodRecord, RawCondition, denies, pod_record
from smartprop.workloads.pod.admission import Bounds, LimitRange, RuntimeClass
from smartprop.workloads.pod.quotas import Quota, by_quota_key
from smartprop.workloads.pod.traits import Labels, Test, Traits
from smartprop.workloads.registry import BY_KIND
from smartprop.workloads.workload import Ref, Workload

_CREATED: Callable[[PodRecord], float] = attrgetter("created")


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


class Refusal(NamedTuple):
    """In place of the objects of a kind that the member does not let us read."""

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
    | Refusal
)


class _NodeStatus(TypedDict, total=False):
    allocatable: Any
    conditions: Any


class _NodeParts(TypedDict, total=False):
    """The decoder skips the rest, such as the list of images."""

    metadata: Any
    spec: Any
    status: _NodeStatus


class _NodeObject(Object):
    allocatable: Quantities = Field({}, validation_alias=AliasPath("status", "allocatable"))
    conditions: list[Json] = Field([], validation_alias=AliasPath("status", "conditions"))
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


def _parse_node(raw: Json) -> NodeRecord:
    node = _NodeObject.model_validate(raw, by_name=False)
    ready = not denies(msgspec.convert(node.conditions, list[RawCondition]), "Ready")
    # Most nodes repeat each other's words.
    labels = {intern(key): intern(value) for key, value in node.labels.items()}
    return NodeRecord(intern(node.name), node.allocatable, ready, node.cordoned, node.taints, labels)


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
    MemberKind("Node", "/api/v1/nodes", _parse_node, _NodeParts),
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


def member_of(records: Iterable[Record], observed_at: float, source: Literal["memberApi", "files"]) -> Member:
    """Records may come in any order."""
    of_type: dict[type, list[Any]] = defaultdict(list)
    for record in records:
        of_type[type(record)].append(record)
    batches = _batches(of_type[PodRecord])
    nodes, refusals = _nodes(of_type[NodeRecord], batches), of_type[Refusal]
    # Without the claims, every device would look free.
    classes = [] if refusals else of_type[DeviceClass]
    overstated = devices.add_devices(nodes, classes, of_type[Slice], of_type[Allocation])
    return Member(
        observed_at,
        nodes,
        _by_workload(batches),
        source=source,
        occupants=_occupants(batches),
        quotas=by_namespace(of_type[Quota]),
        limit_ranges=by_namespace(of_type[LimitRange]),
        namespaces=dict(of_type[NamespaceRecord]),
        runtime_classes={item.name: item for item in of_type[RuntimeClass]},
        overstated_devices=overstated,
        device_problem=refusals[0].problem if refusals else "",
    )


def by_namespace(items: Iterable[Any]) -> dict[str, list[Any]]:
    grouped = defaultdict(list)
    for item in sorted(items, key=lambda item: item.name):
        grouped[item.namespace].append(item)
    return dict(grouped)


class _Batch(NamedTuple):
    """Pods that are alike."""

    likeness: Likeness
    traits: Traits
    nodes: list[str]
    pods: list[PodRecord]


def _batches(pods: list[PodRecord]) -> list[_Batch]:
    alike: dict[int, list[PodRecord]] = defaultdict(list)
    for pod in pods:
        alike[id(pod.likeness)].append(pod)
    oldest_first = sorted(alike.values(), key=lambda same: (_newest(same), same[0].likeness.revision))
    newest = {same[0].likeness.owner: same[0].likeness.revision for same in oldest_first}
    batches = []
    for same in oldest_first:
        likeness = same[0].likeness
        traits, owner = likeness.traits, likeness.owner
        if owner and likeness.revision == newest[owner]:
            for label in BY_KIND.get(owner.kind, Workload).newest_revision(owner.name).items():
                traits = traits.relabelled(*label)
        batches.append(_Batch(likeness, traits, [pod.node for pod in same if pod.node], same))
    return batches


def _newest(pods: list[PodRecord]) -> float:
    return max(map(_CREATED, pods))


def _nodes(records: list[NodeRecord], batches: list[_Batch]) -> list[Node]:
    requested: dict[str, Amounts] = defaultdict(dict)
    for batch in batches:
        size = list(batch.likeness.size.items())
        waiting = batch.pods if len(batch.nodes) < len(batch.pods) else ()
        for node in batch.nodes + [pod.nominated for pod in waiting if pod.nominated]:
            total = requested[node]
            for name, amount in size:
                total[name] = total.get(name, 0) + amount
    return [
        Node(name, allocatable, requested[name], {}, ready, cordoned, taints, labels)
        for name, allocatable, ready, cordoned, taints, labels in sorted(records, key=lambda node: node.name)
    ]


def _occupants(batches: list[_Batch]) -> dict[Traits, list[str]]:
    occupants: dict[Traits, list[str]] = defaultdict(list)
    for batch in batches:
        occupants[batch.traits] += batch.nodes
    return dict(occupants)


def _by_workload(batches: list[_Batch]) -> dict[Ref, list[PodGroup]]:
    groups: dict[Ref, dict[str, PodGroup]] = defaultdict(dict)
    for likeness, traits, nodes, pods in batches:
        if not likeness.owner:
            continue
        group = groups[likeness.owner].setdefault(likeness.revision, PodGroup(likeness.size))
        if group.size != likeness.size:
            group.size = largest(group.size, likeness.size)
        group.traits, group.bill = (
            traits._replace(terminating=False) if traits.terminating else traits,
            likeness.bill,
        )
        group.newest_created, oldest = _newest(pods), min(map(_CREATED, pods))
        group.oldest_created = min(group.oldest_created or oldest, oldest)
        (group.terminating if traits.terminating else group.bound).update(nodes)
        group.unschedulable += sum(pod.unschedulable for pod in pods)
        if not traits.terminating:
            group.deletion_costs += tuple(
                (pod.node, pod.deletion_cost) for pod in pods if pod.deletion_cost and pod.node
            )
        group.unbound += 0 if traits.terminating else len(pods) - len(nodes)
    return {ref: list(revisions.values()) for ref, revisions in groups.items()}
