"""A policy's rules about clusters."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from smartprop.api.schema import MAX_INT32, REFUSED, Json, Model, Rule, refused
from smartprop.api.spec.selectors import CheckedToleration, ClusterAffinity, Name

_LABEL_KEY = r"^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"


class NamedAffinity(ClusterAffinity):
    """A group of clusters."""

    affinity_name: str = Field(min_length=1, max_length=32, description="The group's name.")


class AffinityGroup(NamedAffinity):
    """A group of clusters, and those that take what it cannot hold."""

    overflow_affinities: list[NamedAffinity] | None = Field(
        None, max_length=8, description="Further clusters, each used once those before it are full."
    )

    @property
    def tiers(self) -> list[ClusterAffinity]:
        return [self, *(self.overflow_affinities or ())]


class SpreadConstraint(Model):
    """How many groups of clusters hold a workload's replicas."""

    spread_by_field: Literal["cluster", "zone", "region", "provider"] | None = Field(
        None,
        description="What groups clusters. Each cluster is its own group, if this and the label are unset.",
    )
    spread_by_label: Name | None = Field(None, description="Groups clusters by this label's value.")
    min_groups: int = Field(1, ge=0, le=MAX_INT32, description="The fewest groups.")
    max_groups: int = Field(0, ge=0, le=MAX_INT32, description="The most groups. 0 sets no limit.")

    @property
    def subject(self) -> str:
        return f"label {self.spread_by_label}" if self.spread_by_label else self.spread_by_field or "cluster"


CheckedSpread = Annotated[
    SpreadConstraint,
    Rule(
        "!has(self.spreadByField) || !has(self.spreadByLabel)",
        lambda self: self.spread_by_field is None or self.spread_by_label is None,
        "spreadByField and spreadByLabel contradict each other; keep one",
    ),
    Rule(
        "self.maxGroups == 0 || self.minGroups <= self.maxGroups",
        lambda self: not self.max_groups or self.min_groups <= self.max_groups,
        "minGroups and maxGroups contradict each other: the first is larger",
    ),
]


class WeightPreference(Model):
    """What the shares follow."""

    dynamic_weight: Literal["AvailableReplicas"] | None = Field(None, description="The same as unset.")
    static_weight_list: Annotated[
        list[Json] | None,
        refused("smartprop chooses the weights; smartprop convert keeps the clusters that these name"),
    ] = Field(None, description=REFUSED)


class ReplicaScheduling(Model):
    """How replicas are divided."""

    replica_scheduling_type: Annotated[
        Literal["Divided", "Duplicated"] | None,
        Rule(
            "self == 'Divided'",
            lambda self: self == "Divided",
            "a smart policy divides replicas; smartprop convert says how many pods that would leave",
        ),
    ] = Field(None, description="Only Divided.")
    replica_division_preference: Literal["Weighted", "Aggregated"] | None = Field(
        None,
        description="Aggregated uses as few clusters as hold the replicas. Weighted is the same as unset.",
    )
    weight_preference: WeightPreference | None = Field(None, description="What the shares follow.")


class GroupTerm(Model):
    """Workloads that have one value for a label form a group."""

    group_by_label_key: str = Field(
        max_length=317, pattern=_LABEL_KEY, description="The label, on the workload itself."
    )


class WorkloadAffinity(Model):
    """Rules between the workloads of a namespace."""

    affinity: GroupTerm | None = Field(None, description="Each cluster that runs any of a group runs all.")
    anti_affinity: GroupTerm | None = Field(None, description="No two of a group share a cluster.")


CheckedWorkloadAffinity = Annotated[
    WorkloadAffinity,
    Rule(
        "!has(self.affinity) || !has(self.antiAffinity) "
        "|| self.affinity.groupByLabelKey != self.antiAffinity.groupByLabelKey",
        lambda self: self.affinity is None or self.affinity != self.anti_affinity,
        "affinity and antiAffinity contradict each other: they have the same groupByLabelKey",
    ),
]


class Placement(Model):
    """Where replicas may go."""

    cluster_affinity: ClusterAffinity | None = Field(None, description="The clusters to use. All, if unset.")
    cluster_affinities: list[AffinityGroup] | None = Field(
        None, max_length=16, description="Groups of clusters. Replicas go to the first that holds them all."
    )
    allowed_clusters: list[ClusterAffinity] | None = Field(
        None, max_length=64, description="If set, a cluster must also match one of these."
    )
    cluster_tolerations: list[CheckedToleration] | None = Field(
        None, max_length=64, description="The cluster taints that are permitted."
    )
    spread_constraints: list[CheckedSpread] | None = Field(
        None, max_length=8, description="How many clusters, zones, regions or providers each workload uses."
    )
    min_replicas_per_cluster: int | None = Field(
        None,
        ge=1,
        le=MAX_INT32,
        description="The fewest replicas of one workload in every eligible cluster, or in as many as "
        "maxGroups allows.",
    )
    max_replicas_per_cluster: int | None = Field(
        None, ge=1, le=MAX_INT32, description="The most replicas of one workload in one cluster."
    )
    headroom_percent: int | None = Field(
        None, ge=0, le=99, description="The share of each cluster's CPU and RAM that is left unrequested."
    )
    replica_scheduling: ReplicaScheduling | None = Field(None, description="How replicas are divided.")
    workload_affinity: CheckedWorkloadAffinity | None = Field(
        None, description="Keeps workloads of a namespace in the same clusters, or out of each other's."
    )

    @cached_property
    def key(self) -> str:
        """Equal for equal rules."""
        return self.model_dump_json()

    @property
    def aggregated(self) -> bool:
        scheduling = self.replica_scheduling
        return scheduling is not None and scheduling.replica_division_preference == "Aggregated"

    @property
    def groups(self) -> list[list[ClusterAffinity]]:
        """The alternatives in order, each with its overflow."""
        listed = [group.tiers for group in self.cluster_affinities or ()]
        return listed or [[self.cluster_affinity or ClusterAffinity()]]


CheckedPlacement = Annotated[
    Placement,
    Rule(
        "!has(self.clusterAffinity) || !has(self.clusterAffinities)",
        lambda self: self.cluster_affinity is None or self.cluster_affinities is None,
        "clusterAffinity and clusterAffinities contradict each other; keep one",
    ),
    Rule(
        "!has(self.minReplicasPerCluster) || !has(self.maxReplicasPerCluster) "
        "|| self.minReplicasPerCluster <= self.maxReplicasPerCluster",
        lambda self: (self.min_replicas_per_cluster or 0) <= (self.max_replicas_per_cluster or MAX_INT32),
        "minReplicasPerCluster and maxReplicasPerCluster contradict each other: the first is larger",
    ),
]
