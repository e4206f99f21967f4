"""The objects that limit what may be done with a workload."""

from functools import cached_property

from pydantic import AliasPath, Field

from smartprop.api.policy import Object
from smartprop.api.schema import Foreign
from smartprop.api.spec.selectors import LabelSelector, ResourceSelector
from smartprop.workloads.workload import Portion, Workload, portion_of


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
