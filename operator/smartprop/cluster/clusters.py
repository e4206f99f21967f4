"""Karmada's Cluster objects."""

import re
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Annotated

from pydantic import AliasPath, Field, PlainValidator

from smartprop.api.policy import Object
from smartprop.api.quantity import Quantities
from smartprop.api.schema import Foreign, Json, positive
from smartprop.api.spec.placement import Placement, SpreadConstraint
from smartprop.api.spec.selectors import ClusterAffinity, FieldRequirement, Taint
from smartprop.cluster.scoring import ANNOTATION as SCORING
from smartprop.cluster.scoring import STRATEGIES, Scheduler

SPEED = "smartprop.io/speed"
_SUMMARY = ("status", "resourceSummary")


class ClusterTaint(Taint):
    time_added: datetime | None = None


class ClusterCondition(Foreign):
    type: str
    status: str
    last_transition_time: datetime | None = None


@lru_cache(maxsize=256)
def _shared_kinds(kinds: frozenset[tuple[str, str]]) -> frozenset[tuple[str, str]]:
    """Most clusters serve the same few hundred."""
    return kinds


def _kinds_in(enablements: list[Json]) -> frozenset[tuple[str, str]]:
    return _shared_kinds(
        frozenset(
            (group["groupVersion"], each["kind"])
            for group in enablements
            for each in group.get("resources", ())
        )
    )


class Cluster(Object):
    annotations: dict[str, str] = Field({}, validation_alias=AliasPath("metadata", "annotations"))
    provider: str = Field("", validation_alias=AliasPath("spec", "provider"))
    region: str = Field("", validation_alias=AliasPath("spec", "region"))
    zones: list[str] = Field([], validation_alias=AliasPath("spec", "zones"))
    taints: list[ClusterTaint] = Field([], validation_alias=AliasPath("spec", "taints"))
    conditions: list[ClusterCondition] = Field([], validation_alias=AliasPath("status", "conditions"))
    kinds: Annotated[frozenset[tuple[str, str]], PlainValidator(_kinds_in)] = Field(
        frozenset(), validation_alias=AliasPath("status", "apiEnablements")
    )
    kubernetes_version: str = Field("", validation_alias=AliasPath("status", "kubernetesVersion"))
    node_summary: dict[str, int] | None = Field(None, validation_alias=AliasPath("status", "nodeSummary"))
    allocatable: Quantities = Field({}, validation_alias=AliasPath(*_SUMMARY, "allocatable"))
    allocated: Quantities = Field({}, validation_alias=AliasPath(*_SUMMARY, "allocated"))

    @cached_property
    def _readiness(self) -> ClusterCondition | None:
        return next((condition for condition in self.conditions if condition.type == "Ready"), None)

    @property
    def node_count(self) -> int | None:
        return None if self.node_summary is None else self.node_summary.get("totalNum", 0)

    @property
    def speed(self) -> float:
        """How fast it runs Jobs, relative to other clusters."""
        return positive(self.annotations.get(SPEED, "")) or 1.0

    @cached_property
    def release(self) -> tuple[int, int]:
        """Its major and minor version of Kubernetes. One that is unknown counts as old."""
        match = re.match(r"v?([0-9]{1,4})\.([0-9]{1,4})", self.kubernetes_version)
        return (int(match[1]), int(match[2])) if match else (0, 0)

    @cached_property
    def scheduler(self) -> Scheduler:
        strategy = next((each for each in STRATEGIES if each == self.annotations.get(SCORING)), STRATEGIES[0])
        return Scheduler(strategy, scores_improvement=self.release >= (1, 36))

    @property
    def scoring_fault(self) -> str:
        if self.annotations.get(SCORING, STRATEGIES[0]) in STRATEGIES:
            return ""
        return f"its annotation {SCORING} is neither {' nor '.join(STRATEGIES)}"

    @property
    def may_serve_devices(self) -> bool:
        """DRA may stand behind an extended resource that no node lists."""
        return self.release >= (1, 36)

    @property
    def ready(self) -> bool:
        return self._readiness is not None and self._readiness.status == "True" and not self.deleted_at

    @property
    def since(self) -> float:
        """When it last became Ready or stopped being so."""
        changed = self._readiness and self._readiness.last_transition_time
        return changed.timestamp() if changed else 0

    def serves(self, api_version: str, kind: str) -> bool:
        """A cluster that is known only from a file may serve anything."""
        return not self.kinds or (api_version, kind) in self.kinds

    def matches(self, affinity: ClusterAffinity) -> bool:
        fields = affinity.field_selector.match_expressions if affinity.field_selector else []
        return (
            self.name not in (affinity.exclude or ())
            and (not affinity.cluster_names or self.name in affinity.cluster_names)
            and (not affinity.label_selector or affinity.label_selector.matches(self.labels))
            and all(self._has_field(requirement) for requirement in fields)
        )

    def is_allowed_by(self, placement: Placement) -> bool:
        tiers = (*group for group in placement.groups)
        return any(map(self.matches, tiers)) and any(
            map(self.matches, placement.allowed_clusters or [ClusterAffinity()])
        )

    def groups(self, constraint: SpreadConstraint) -> list[str]:
        if label := constraint.spread_by_label:
            return [self.labels[label]] if label in self.labels else []
        return self._field(constraint.subject)

    def _field(self, key: str) -> list[str]:
        fields = {"cluster": [self.name], "provider": [self.provider], "region": [self.region]}
        return [value for value in fields.get(key, self.zones) if value]

    def _has_field(self, requirement: FieldRequirement) -> bool:
        found = any(value in requirement.values for value in self._field(requirement.key))
        return found == (requirement.operator == "In")


def ready_cluster(name: str) -> Cluster:
    """A cluster of which only the name is known."""
    return Cluster(name=name, conditions=[ClusterCondition(type="Ready", status="True")])
