"""What the planner knows of a workload of any kind."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, ClassVar, NamedTuple, Self
from zlib import crc32

import msgspec
from pydantic import AfterValidator, AliasPath, BeforeValidator, Field

from smartprop.api.names import generated_name, is_placeholder_name, reservation_name
from smartprop.api.policy import Object
from smartprop.api.schema import MAX_INT32, Json
from smartprop.api.sharing import kept_once
from smartprop.api.spec.selectors import ResourceSelector
from smartprop.workloads.pod.spec import PodSpec
from smartprop.workloads.pod.traits import Traits
from smartprop.workloads.report import Report

CLAIM = "propagationpolicy.karmada.io/name"
CLUSTER_CLAIM = "clusterpropagationpolicy.karmada.io/name"
_ANNOTATIONS = ("metadata", "annotations")
_SHARED_NAMES = {"Deployment": "apps", "StatefulSet": "apps", "ReplicaSet": "apps", "Job": "batch", "Pod": ""}
Portion = int | Annotated[str, Field(pattern=r"^\d+%$")]


def portion_of(total: int, portion: int | str, *, round_up: bool) -> int:
    if isinstance(portion, int):
        return portion
    return (total * int(portion.removesuffix("%")) + 99 * round_up) // 100


def _digest(template: object) -> int:
    return crc32(msgspec.json.encode(template, order="sorted", enc_hook=str))


def qualified_kind(api_version: str, kind: str) -> str:
    """As kubectl takes it: Volcano's Job is Job.batch.volcano.sh."""
    group = api_version.rpartition("/")[0]
    return kind if _SHARED_NAMES.get(kind, group) == group or "." not in group else f"{kind}.{group}"


class Ref(NamedTuple):
    namespace: str
    kind: str
    name: str

    @classmethod
    def of(cls, namespace: str, selector: Json) -> Ref:
        return cls(namespace, qualified_kind(selector["apiVersion"], selector["kind"]), selector["name"])

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def binding_name(self) -> str:
        return f"{self.name}-{self.kind.partition('.')[0]}".lower()

    @property
    def generated_key(self) -> tuple[str, str]:
        return self.namespace, generated_name(self.kind, self.name)

    @property
    def reservation_key(self) -> tuple[str, str]:
        return self.namespace, reservation_name(self.kind, self.name)


class Workload(Object):
    """The base of every adapter. Where a trait has a default, that is the cautious one."""

    api_version: ClassVar[str]
    kind: ClassVar[str]
    plural: ClassVar[str]
    # The kind that its pods name as their owner.
    pod_owner: ClassVar[str]
    # The label under which its controller marks pods with their template's hash.
    revision_label: ClassVar[str] = ""
    # What a ResourceQuota counts once for it, however many replicas it has.
    quota_counts: ClassVar[tuple[str, ...]] = ()
    # It is queued until all its pods fit one cluster.
    indivisible: ClassVar[bool] = False
    # It runs once, and never moves.
    runs_to_completion: ClassVar[bool] = False
    # Each pod has a number and volumes of its own. A lower count stops the highest, running or not.
    has_ordinals: ClassVar[bool] = False
    # A lower count stops pods in the ReplicaSet controller's order, so we know which nodes it frees.
    ranks_pods: ClassVar[bool] = False

    replicas: int = Field(1, ge=0, le=MAX_INT32, validation_alias=AliasPath("spec", "replicas"))
    pod: Annotated[PodSpec, AfterValidator(kept_once)] = Field(
        validation_alias=AliasPath("spec", "template", "spec")
    )
    pod_labels: dict[str, str] = Field(
        {}, validation_alias=AliasPath("spec", "template", "metadata", "labels")
    )
    template_digest: Annotated[int, BeforeValidator(_digest)] = Field(
        0, validation_alias=AliasPath("spec", "template")
    )
    paused: bool = Field(False, validation_alias=AliasPath("spec", "paused"))
    min_ready_seconds: int = Field(0, validation_alias=AliasPath("spec", "minReadySeconds"))
    progress_deadline: int = Field(600, validation_alias=AliasPath("spec", "progressDeadlineSeconds"))
    claimed_by: str = Field("", validation_alias=AliasPath(*_ANNOTATIONS, CLAIM))
    claimed_by_cluster_policy: str = Field("", validation_alias=AliasPath(*_ANNOTATIONS, CLUSTER_CLAIM))

    @classmethod
    def owning(cls, owner_name: str, pod_labels: Mapping[str, str]) -> tuple[str, str] | None:
        """From a pod's `pod_owner`, the workload's name and the pod's revision."""
        return owner_name, ""

    @classmethod
    def newest_revision(cls, name: str) -> dict[str, str]:
        """Only a member knows a template's hash, so the newest revision goes by the workload's name."""
        return {cls.revision_label: f"{cls.kind}/{name}"} if cls.revision_label else {}

    @cached_property
    def ref(self) -> Ref:
        return Ref(self.namespace, qualified_kind(self.api_version, self.kind), self.name)

    @property
    def selector(self) -> Json:
        """Picks it and no other."""
        return {"apiVersion": self.api_version, "kind": self.kind, "name": self.name}

    @cached_property
    def generated_key(self) -> tuple[str, str]:
        return self.ref.generated_key

    @property
    def in_placeholder(self) -> bool:
        return is_placeholder_name(self.claimed_by)

    @property
    def is_reserved(self) -> bool:
        return self.claimed_by == self.ref.reservation_key[1]

    @cached_property
    def holder(self) -> str:
        """The policy that claimed it, unless that is ours."""
        if self.claimed_by not in ("", self.generated_key[1]) and not self.in_placeholder:
            return f"PropagationPolicy {self.claimed_by}"
        name = self.claimed_by_cluster_policy
        return f"ClusterPropagationPolicy {name}" if name else ""

    @property
    def pod_specs(self) -> list[PodSpec]:
        """Each sort of pod that it runs."""
        return [self.pod]

    @property
    def unknowns(self) -> list[str]:
        """What could not be read of it."""
        return []

    @property
    def is_counted(self) -> bool:
        """Its replicas and their requests are known."""
        return True

    def counted_by(self, replicas: int, requirements: PodSpec | None) -> Self:
        """With what Karmada's interpreter has found. Equal findings give the same object."""
        return self

    @property
    def progress_seconds(self) -> int:
        """How long a healthy rollout may show no progress."""
        return max(self.progress_deadline, 2 * self.min_ready_seconds)

    @property
    def stateful(self) -> bool:
        return self.has_ordinals or self.pod.mounts_claim

    @property
    def may_run_twice(self) -> bool:
        """A replica's replacement may start while it still runs."""
        return False

    @property
    def retains_replicas(self) -> bool:
        return self.labels.get("resourcetemplate.karmada.io/retain-replicas") == "true"

    @property
    def new_pod_labels(self) -> dict[str, str]:
        return self.pod_labels | self.newest_revision(self.name)

    @property
    def traits(self) -> Traits:
        """Those of a new replica."""
        return self.pod.traits(self.namespace, self.new_pod_labels)

    def picked_by(self, selector: ResourceSelector) -> bool:
        if (selector.api_version, selector.kind) != (self.api_version, self.kind):
            return False
        return selector.namespace in (None, "", self.namespace) and selector.picks(self.name, self.labels)

    def is_observed_in(self, report: Report) -> bool:
        """The member's controller has acted on its copy's latest spec."""
        return report.observed_generation == report.generation

    def with_surge(self, count: int) -> int:
        """The most pods that a rollout of `count` replicas has at one time."""
        return count

    def rollout_unavailable(self, count: int) -> int:
        """The most of `count` replicas that a rollout leaves unready at one time."""
        return count

    def ready_after_scaling(self, report: Report, count: int, lowered: int) -> int:
        """The fewest ready replicas left if a member's count is lowered in the middle of a rollout."""
        return 0
