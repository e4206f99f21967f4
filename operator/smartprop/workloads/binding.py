"""Karmada's ResourceBinding: the split in force, and what each member reports."""

import json
from functools import cached_property
from typing import Annotated, Any

from pydantic import AliasPath, BeforeValidator, Field, TypeAdapter, model_validator

from smartprop.api.policy import Object
from smartprop.api.propagation import NO_SCHEDULER, TOLERATE_ALL, Division, division_in, is_duplicated
from smartprop.api.record import Split
from smartprop.api.schema import Foreign, Json
from smartprop.api.sharing import SharedJson
from smartprop.workloads.custom.statuses import as_reports
from smartprop.workloads.custom.templates import bare_pod, dig, list_at, mapping_at, template_of
from smartprop.workloads.pod.spec import PodSpec
from smartprop.workloads.registry import has_own_adapter, may_have_pods
from smartprop.workloads.report import NO_REPORT, Report
from smartprop.workloads.workload import CLAIM, CLUSTER_CLAIM, Ref

BUDGET = "PodDisruptionBudget"


class _Target(Foreign):
    name: str
    replicas: int = 0


def _split_of(targets: object) -> Split:
    return {target.name: target.replicas for target in _TARGETS.validate_python(targets) if target.replicas}


def _names_of(targets: list[Json]) -> list[str]:
    return [target["name"] for target in targets]


def _scheduling_error(conditions: object) -> str:
    entries = _CONDITIONS.validate_python(conditions)
    failed = (
        entry for entry in entries if (entry.get("type"), entry.get("status")) == ("Scheduled", "False")
    )
    return next((entry.get("message", "") for entry in failed), "")


_TARGETS, _CONDITIONS = TypeAdapter(list[_Target]), TypeAdapter(list[Json])


def _as_last_scheduled(raw: Json) -> Json:
    """A placeholder's placement is never scheduled, so the members still run the one before."""
    applied = dig(raw, "metadata", "annotations", "policy.karmada.io/applied-placement") or "{}"
    return raw | {"spec": raw["spec"] | {"placement": json.loads(applied)}, "inPlaceholder": True}


def _worth_keeping(items: list[Any], kind: str) -> list[Json]:
    """Of an object without pods: a member's refusal, and a budget's counts."""
    kept = ("clusterName", "appliedMessage", *["status"] * (kind == BUDGET))
    notable = (item for item in items if kind == BUDGET or dig(item, "appliedMessage"))
    return [{key: item[key] for key in kept if key in item} for item in notable]


def _of_other_kind(raw: Json, api_version: str, kind: str) -> Json:
    """Other kinds use the same names for other things: a CronJob's `active` is a list."""
    if not may_have_pods(api_version, kind):
        return raw | {
            "status": {"aggregatedStatus": _worth_keeping(list_at(raw, "status", "aggregatedStatus"), kind)}
        }
    status, asked = mapping_at(raw, "status"), dig(raw, "spec", "replicaRequirements")
    status = status | {"aggregatedStatus": as_reports(list_at(status, "aggregatedStatus"), kind)}
    claim, rules = mapping_at(asked, "nodeClaim"), {"priorityClassName": dig(asked, "priorityClassName")}
    rules |= {name: claim.get(name) for name in ("nodeSelector", "tolerations")}
    if required := claim.get("hardNodeAffinity"):
        rules["affinity"] = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}
    found = [] if asked is None else template_of(bare_pod(mapping_at(asked, "resourceRequest"), **rules))
    return raw | {"status": status, "requirements": found[0].pod if found else None}


class Binding(Object):
    """A ResourceBinding, or with no namespace a ClusterResourceBinding."""

    kind: str = Field(validation_alias=AliasPath("spec", "resource", "kind"))
    api_version: str = Field("", validation_alias=AliasPath("spec", "resource", "apiVersion"))
    resource_name: str = Field(validation_alias=AliasPath("spec", "resource", "name"))
    resource_uid: str = Field("", validation_alias=AliasPath("spec", "resource", "uid"))
    split: Annotated[Split, BeforeValidator(_split_of)] = Field(
        {}, validation_alias=AliasPath("spec", "clusters")
    )
    # With those that get no replicas, as for a Service.
    clusters: Annotated[list[str], BeforeValidator(_names_of)] = Field(
        [], validation_alias=AliasPath("spec", "clusters")
    )
    # What Karmada's interpreter makes of the object. The second is kept only for kinds with no adapter.
    replicas: int = Field(0, validation_alias=AliasPath("spec", "replicas"))
    requirements: PodSpec | None = None
    claimed_by_namespaced: str = Field("", validation_alias=AliasPath("metadata", "annotations", CLAIM))
    claimed_by_cluster_policy: str = Field(
        "", validation_alias=AliasPath("metadata", "annotations", CLUSTER_CLAIM)
    )
    in_placeholder: bool = False
    propagate_deps: bool = Field(False, validation_alias=AliasPath("spec", "propagateDeps"))
    placement: SharedJson = Field({}, validation_alias=AliasPath("spec", "placement"))
    suspended: bool = Field(False, validation_alias=AliasPath("spec", "suspension", "dispatching"))
    held: list[str] = Field(
        [], validation_alias=AliasPath("spec", "suspension", "dispatchingOnClusters", "clusterNames")
    )
    evictions: list[Json] = Field([], validation_alias=AliasPath("spec", "gracefulEvictionTasks"))
    scheduled_generation: int | None = Field(
        None, validation_alias=AliasPath("status", "schedulerObservedGeneration")
    )
    statuses: list[Report] = Field([], validation_alias=AliasPath("status", "aggregatedStatus"))
    scheduling_error: Annotated[str, BeforeValidator(_scheduling_error)] = Field(
        "", validation_alias=AliasPath("status", "conditions")
    )

    @model_validator(mode="before")
    @classmethod
    def _in_known_shape(cls, raw: Any) -> Any:
        match raw:
            case {"spec": {"resource": {"apiVersion": str(version), "kind": str(kind)}} as spec}:
                if spec.get("schedulerName") == NO_SCHEDULER:
                    raw = _as_last_scheduled(raw)
                return raw if has_own_adapter(version, kind) else _of_other_kind(raw, version, kind)
        return raw

    @cached_property
    def ref(self) -> Ref:
        return Ref.of(self.namespace, self.selector)

    @property
    def claimed_by(self) -> str:
        """The policy of its own scope that holds it."""
        return self.claimed_by_namespaced if self.namespace else self.claimed_by_cluster_policy

    @property
    def selector(self) -> Json:
        """Picks its object and no other."""
        return {"apiVersion": self.api_version, "kind": self.kind, "name": self.resource_name}

    @cached_property
    def reports(self) -> dict[str, Report]:
        return {report.cluster_name: report for report in self.statuses}

    def report(self, cluster: str) -> Report:
        return self.reports.get(cluster, NO_REPORT)

    @cached_property
    def division(self) -> Division:
        return division_in(self.placement)

    @property
    def weights(self) -> Split:
        return self.division.weights

    @property
    def duplicated(self) -> bool:
        return is_duplicated(self.placement) and not self.division.copied

    @cached_property
    def dispatched(self) -> bool:
        """Its split runs in the members. A withdrawn policy's never does, whatever old copies report."""
        withdrawn = self.placement.get("clusterTolerations") == TOLERATE_ALL and not self.weights
        # A companion has such a placement too, and gives its clusters no count.
        withdrawn &= bool(self.split or not self.clusters)
        seen = self.in_placeholder or any(report.known or report.uncounted for report in self.statuses)
        return not self.suspended or (seen and not withdrawn)

    @property
    def overrun(self) -> list[str]:
        """The clusters that have more ready pods than their share, as one does that a move has held."""
        return [name for name, count in self.split.items() if self.report(name).ready > count]

    @cached_property
    def evicting(self) -> set[str]:
        return {task["fromCluster"] for task in self.evictions}
