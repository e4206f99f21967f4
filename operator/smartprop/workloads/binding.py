"""Karmada's ResourceBinding: the split in force, and what each member reports."""

from functools import cached_property
from typing import Annotated, Any

from pydantic import AliasPath, BeforeValidator, Field, TypeAdapter, model_validator

from smartprop.api.policy import Object
from smartprop.api.propagation import TOLERATE_ALL, Division, division_in, is_duplicated
from smartprop.api.record import Split
from smartprop.api.schema import Foreign, Json
from smartprop.workloads.registry import adapter_for
from smartprop.workloads.report import NO_REPORT, Report
from smartprop.workloads.workload import CLAIM, Ref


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


class Binding(Object):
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
    claimed_by: str = Field("", validation_alias=AliasPath("metadata", "annotations", CLAIM))
    placement: Json = Field({}, validation_alias=AliasPath("spec", "placement"))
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
    def _without_foreign_status(cls, raw: Any) -> Any:
        """Other kinds use the same names for other things: a CronJob's `active` is a list."""
        match raw:
            case {"spec": {"resource": {"apiVersion": str(version), "kind": str(kind)}}}:
                return raw if adapter_for(version, kind) else raw | {"status": {}}
        return raw

    @cached_property
    def ref(self) -> Ref:
        return Ref(self.namespace, self.kind, self.resource_name)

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
        """Its split runs in the members. That of a reservation never does, whatever an old copy reports."""
        reserved = self.placement.get("clusterTolerations") == TOLERATE_ALL and not self.weights
        return not self.suspended or (not reserved and any(report.known for report in self.statuses))

    @cached_property
    def evicting(self) -> set[str]:
        return {task["fromCluster"] for task in self.evictions}
