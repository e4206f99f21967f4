"""Karmada's PropagationPolicy and ClusterPropagationPolicy, as we read them back."""

from datetime import datetime
from functools import cached_property
from typing import Annotated, NamedTuple

from pydantic import AliasPath, BeforeValidator, Field

from smartprop.api.names import intake_serial, is_companion_name, is_placeholder_name
from smartprop.api.policy import KIND, Object
from smartprop.api.record import ANNOTATION, PlacementRecord, Split, read_record
from smartprop.api.schema import Foreign, Json
from smartprop.api.sharing import SharedJson
from smartprop.api.spec.selectors import selector_key

MANAGER = "smartprop"
MANAGED_LABEL = {"app.kubernetes.io/managed-by": MANAGER}
# On every generated policy but a Job's. The annotation has the smart policy's name, which may be long.
OWNER_LABEL, OWNER_ANNOTATION = "smartprop.io/owner-kind", "smartprop.io/owner"
# No scheduler has this name, so what a placeholder claims gets a binding and goes nowhere.
NO_SCHEDULER = "smartprop-placeholder"
DEFAULT_SCHEDULER = "default-scheduler"
# We judge taints ourselves. Karmada would hand a tainted cluster's share to the others, capacity or not,
# and remove the workload everywhere if no cluster were left.
TOLERATE_ALL = [{"operator": "Exists"}]
# Tolerates nothing more. It tells our Duplicated placement from a user's, even once its policy is deleted.
COPY_MARK = {"key": "smartprop.io/copy", "operator": "Exists"}


class Division(NamedTuple):
    """How Karmada is to divide a workload."""

    weights: Split
    # Each of these clusters gets the whole count, whatever its weight. Only a move does this, for a while.
    copied: bool = False


def static_weights(placement: Json) -> Split:
    """The weights of the clusters that a placement names and allows, or none for any other strategy."""
    scheduling = placement.get("replicaScheduling", {})
    preference = scheduling.get("weightPreference", {})
    if is_duplicated(placement) or preference.get("dynamicWeight"):
        return {}
    if scheduling.get("replicaDivisionPreference") == "Aggregated":
        return {}
    affinity = placement.get("clusterAffinity", {})
    allowed, excluded = set(affinity.get("clusterNames", ())), affinity.get("exclude", ())
    return {
        name: rule["weight"]
        for rule in preference.get("staticWeightList", ())
        for name in rule["targetCluster"].get("clusterNames", ())
        if (not allowed or name in allowed) and name not in excluded
    }


def division_in(placement: Json) -> Division:
    if is_duplicated(placement) and COPY_MARK in placement.get("clusterTolerations", ()):
        return Division(
            dict.fromkeys(placement.get("clusterAffinity", {}).get("clusterNames", ()), 1), copied=True
        )
    return Division(static_weights(placement))


def is_duplicated(placement: Json) -> bool:
    scheduling = placement.get("replicaScheduling")
    return scheduling is None or scheduling.get("replicaSchedulingType") == "Duplicated"


class Owner(Foreign):
    kind: str
    name: str
    uid: str = ""


class _Manager(Foreign):
    manager: str = ""
    operation: str = ""
    sets_spec: Annotated[bool, BeforeValidator(bool)] = Field(
        False, validation_alias=AliasPath("fieldsV1", "f:spec")
    )


class Propagation(Object):
    spec: SharedJson
    created_at: datetime | None = Field(None, validation_alias=AliasPath("metadata", "creationTimestamp"))
    annotations: dict[str, str] = Field({}, validation_alias=AliasPath("metadata", "annotations"))
    owners: list[Owner] = Field([], validation_alias=AliasPath("metadata", "ownerReferences"))
    managers: list[_Manager] = Field([], validation_alias=AliasPath("metadata", "managedFields"))

    @cached_property
    def owner(self) -> str:
        """The smart policy that it was last written for. 0.2.0 named that in an ownerReference."""
        referenced = (owner.name for owner in self.owners if owner.kind == KIND)
        return next(referenced, self.annotations.get(OWNER_ANNOTATION, ""))

    @cached_property
    def collectable(self) -> bool:
        """The garbage collector would delete it with its smart policy."""
        return any(owner.kind == KIND for owner in self.owners)

    @cached_property
    def ours(self) -> bool:
        return bool(self.owner) or MANAGED_LABEL.items() <= self.labels.items()

    @cached_property
    def is_companion(self) -> bool:
        return self.ours and is_companion_name(self.name)

    @cached_property
    def is_placeholder(self) -> bool:
        return self.ours and is_placeholder_name(self.name)

    @cached_property
    def workload_selector(self) -> Json | None:
        """For a policy of ours that has one workload."""
        single = self.ours and len(self.selectors) == 1 and "name" in self.selectors[0]
        return self.selectors[0] if single and not (self.is_companion or self.is_intake) else None

    @cached_property
    def is_intake(self) -> bool:
        return self.ours and intake_serial(self.name) is not None

    @property
    def scheduler_name(self) -> str:
        return str(self.spec.get("schedulerName", DEFAULT_SCHEDULER))

    @property
    def selectors(self) -> list[Json]:
        return list(self.spec.get("resourceSelectors", ()))

    @cached_property
    def selector_keys(self) -> frozenset[str]:
        return frozenset(map(selector_key, self.selectors))

    @property
    def priority(self) -> int:
        return int(self.spec.get("priority", 0))

    @property
    def edited_by_others(self) -> bool:
        return any(
            entry.sets_spec and (entry.manager, entry.operation) != (MANAGER, "Apply")
            for entry in self.managers
        )

    @cached_property
    def division(self) -> Division:
        return division_in(self.spec.get("placement", {}))

    @property
    def weights(self) -> Split:
        return self.division.weights

    @property
    def cluster_names(self) -> list[str]:
        return list(self.spec.get("placement", {}).get("clusterAffinity", {}).get("clusterNames", ()))

    @property
    def suspended(self) -> bool:
        return bool(self.spec.get("suspension", {}).get("dispatching"))

    @cached_property
    def held(self) -> list[str]:
        return list(self.spec.get("suspension", {}).get("dispatchingOnClusters", {}).get("clusterNames", ()))

    @cached_property
    def record(self) -> PlacementRecord | None:
        return read_record(self.annotations.get(ANNOTATION, ""), self.weights)

    @property
    def own_holds(self) -> list[str]:
        """Those of its held clusters that no user asked to have held."""
        return [name for name in self.held if not (self.record and name in self.record.pinned)]

    @property
    def in_transit(self) -> bool:
        """It must not be left as it is: it holds a cluster, runs extra pods, or is about to."""
        step = self.record and self.record.step
        return bool(self.own_holds or self.division.copied or (step and step.kind != "stop"))
