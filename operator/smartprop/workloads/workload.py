"""Deployments and StatefulSets on the control plane, and the objects that restrict them."""

from functools import cached_property
from typing import Annotated, NamedTuple

from pydantic import AliasPath, Field

from smartprop.api.policy import Object
from smartprop.api.propagation import generated_name
from smartprop.api.schema import MAX_INT32, Foreign
from smartprop.api.selectors import LabelSelector, ResourceSelector
from smartprop.workloads.pod.spec import PodSpec

CLAIM = "propagationpolicy.karmada.io/name"
_ROLLING = ("spec", "strategy", "rollingUpdate")
_ANNOTATIONS = ("metadata", "annotations")
Portion = int | Annotated[str, Field(pattern=r"^\d+%$")]


def portion_of(total: int, portion: int | str, *, round_up: bool) -> int:
    if isinstance(portion, int):
        return portion
    return (total * int(portion.removesuffix("%")) + 99 * round_up) // 100


class Ref(NamedTuple):
    namespace: str
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def binding_name(self) -> str:
        return f"{self.name}-{self.kind}".lower()

    @property
    def generated_key(self) -> tuple[str, str]:
        return self.namespace, generated_name(self.kind, self.name)


class Workload(Object):
    kind: str
    replicas: int = Field(1, ge=0, le=MAX_INT32, validation_alias=AliasPath("spec", "replicas"))
    pod: PodSpec = Field(validation_alias=AliasPath("spec", "template", "spec"))
    pod_labels: dict[str, str] = Field(
        {}, validation_alias=AliasPath("spec", "template", "metadata", "labels")
    )
    strategy: str = Field("RollingUpdate", validation_alias=AliasPath("spec", "strategy", "type"))
    max_surge: Portion = Field("25%", validation_alias=AliasPath(*_ROLLING, "maxSurge"))
    max_unavailable: Portion = Field("25%", validation_alias=AliasPath(*_ROLLING, "maxUnavailable"))
    min_ready_seconds: int = Field(0, validation_alias=AliasPath("spec", "minReadySeconds"))
    progress_deadline: int = Field(600, validation_alias=AliasPath("spec", "progressDeadlineSeconds"))
    claimed_by: str = Field("", validation_alias=AliasPath(*_ANNOTATIONS, CLAIM))
    claimed_by_cluster_policy: str = Field(
        "", validation_alias=AliasPath(*_ANNOTATIONS, "clusterpropagationpolicy.karmada.io/name")
    )

    @cached_property
    def ref(self) -> Ref:
        return Ref(self.namespace, self.kind, self.name)

    @cached_property
    def generated_key(self) -> tuple[str, str]:
        return self.ref.generated_key

    @property
    def holder(self) -> str:
        """The policy that claimed it, unless that is ours."""
        if self.claimed_by not in ("", self.generated_key[1]):
            return f"PropagationPolicy {self.claimed_by}"
        name = self.claimed_by_cluster_policy
        return f"ClusterPropagationPolicy {name}" if name else ""

    @property
    def progress_seconds(self) -> int:
        """How long a healthy rollout may show no progress."""
        return max(self.progress_deadline, 2 * self.min_ready_seconds)

    @property
    def stateful(self) -> bool:
        return self.kind == "StatefulSet" or self.pod.mounts_claim

    @property
    def retains_replicas(self) -> bool:
        return self.labels.get("resourcetemplate.karmada.io/retain-replicas") == "true"

    def picked_by(self, selector: ResourceSelector) -> bool:
        return selector.namespace in (None, "", self.namespace) and selector.picks(
            self.kind, self.name, self.labels
        )


class DisruptionBudget(Object):
    selector: LabelSelector | None = Field(None, validation_alias=AliasPath("spec", "selector"))
    min_available: Portion | None = Field(None, validation_alias=AliasPath("spec", "minAvailable"))
    max_unavailable: Portion | None = Field(None, validation_alias=AliasPath("spec", "maxUnavailable"))

    def covers(self, workload: Workload) -> bool:
        return self.namespace == workload.namespace and bool(
            self.selector and self.selector.matches(workload.pod_labels)
        )

    def least_ready(self, replicas: int) -> int:
        if self.max_unavailable is not None:
            return replicas - portion_of(replicas, self.max_unavailable, round_up=True)
        return portion_of(replicas, self.min_available or 0, round_up=True)


class _Patch(Foreign):
    path: str = ""


class _OverrideRule(Foreign):
    patches: list[_Patch] = Field([], validation_alias=AliasPath("overriders", "plaintext"))


class Override(Object):
    """An OverridePolicy, or with no namespace a ClusterOverridePolicy."""

    kind: str
    selectors: list[ResourceSelector] = Field([], validation_alias=AliasPath("spec", "resourceSelectors"))
    rules: list[_OverrideRule] = Field([], validation_alias=AliasPath("spec", "overrideRules"))
    # The deprecated form: one rule, written straight into the spec.
    only_rule: _OverrideRule = Field(_OverrideRule(), validation_alias="spec")

    def covers(self, workload: Workload) -> bool:
        return self.namespace in ("", workload.namespace) and (
            not self.selectors or any(workload.picked_by(selector) for selector in self.selectors)
        )

    @cached_property
    def paths(self) -> list[str]:
        """What it patches. The other overriders change images, commands and metadata, never a size."""
        return [patch.path for rule in (self.only_rule, *self.rules) for patch in rule.patches]

    @property
    def sets_replicas(self) -> bool:
        return any(path in ("/spec", "/spec/replicas") for path in self.paths)
