"""The parts of Karmada's policy that a smart policy expresses in another way."""

from typing import Literal

from pydantic import AliasPath, Field

from smartprop.api.schema import Foreign, Json, Model
from smartprop.api.spec.selectors import ClusterAffinity, Toleration


class _Weight(Model):
    target_cluster: ClusterAffinity
    weight: int


class _Shares(Model):
    static_weight_list: list[_Weight] = []
    dynamic_weight: str = ""


class _Scheduling(Model):
    replica_scheduling_type: Literal["Divided", "Duplicated"] = "Divided"
    replica_division_preference: Literal["Weighted", "Aggregated"] = "Weighted"
    weight_preference: _Shares = _Shares()


class _Purge(Foreign):
    purge_mode: Literal["Gracefully", "Graciously", "Directly", "Immediately", "Never"] = "Gracefully"
    state_preservation: Json | None = None
    grace_period_seconds: int | None = None
    decision_conditions: Json = {}


class KarmadaSpec(Foreign):
    placement: Json = {}
    scheduling: _Scheduling | None = Field(None, validation_alias=AliasPath("placement", "replicaScheduling"))
    tolerations: list[Toleration] = Field([], validation_alias=AliasPath("placement", "clusterTolerations"))
    failover: dict[Literal["application", "cluster"], _Purge] = {}
    preserve_resources_on_deletion: bool = False

    @property
    def duplicated(self) -> bool:
        return self.scheduling is None or self.scheduling.replica_scheduling_type == "Duplicated"

    @property
    def aggregated(self) -> bool:
        divided = self.scheduling if not self.duplicated else None
        return divided is not None and divided.replica_division_preference == "Aggregated"

    @property
    def weighted(self) -> list[ClusterAffinity]:
        """The clusters that static weights name. Any other gets no replica."""
        if not self.scheduling or self.duplicated or self.aggregated:
            return []
        preference = self.scheduling.weight_preference
        return (
            []
            if preference.dynamic_weight
            else [each.target_cluster for each in preference.static_weight_list]
        )


class KarmadaPolicy(Foreign):
    spec: KarmadaSpec
