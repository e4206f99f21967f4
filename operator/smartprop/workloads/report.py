"""A workload's status in one member, as Karmada passes it on."""

from datetime import datetime

from pydantic import AliasPath, Field

from smartprop.api.schema import Foreign, Json


class JobProgress(Foreign):
    """A Job's status, on the control plane or in one member."""

    active: int = Field(0, validation_alias=AliasPath("status", "active"))
    succeeded: int = Field(0, validation_alias=AliasPath("status", "succeeded"))
    failed: int = Field(0, validation_alias=AliasPath("status", "failed"))
    conditions: list[Json] = Field([], validation_alias=AliasPath("status", "conditions"))
    started_at: datetime | None = Field(None, validation_alias=AliasPath("status", "startTime"))
    completed_at: datetime | None = Field(None, validation_alias=AliasPath("status", "completionTime"))

    @property
    def finished(self) -> bool:
        ends = (entry for entry in self.conditions if entry.get("type") in ("Complete", "Failed"))
        return any(entry.get("status") == "True" for entry in ends)


class Report(JobProgress):
    """A workload's status in one member. Karmada leaves out counts that are zero."""

    cluster_name: str = ""
    applied: bool = False
    applied_message: str = ""
    health: str = ""
    # It is there, and its kind reports no ready count.
    uncounted: bool = False
    replicas: int = Field(0, validation_alias=AliasPath("status", "replicas"))
    ready: int = Field(0, validation_alias=AliasPath("status", "readyReplicas"))
    updated: int = Field(0, validation_alias=AliasPath("status", "updatedReplicas"))
    available: int = Field(0, validation_alias=AliasPath("status", "availableReplicas"))
    unavailable: int = Field(0, validation_alias=AliasPath("status", "unavailableReplicas"))
    generation: int = Field(0, validation_alias=AliasPath("status", "generation"))
    observed_generation: int = Field(0, validation_alias=AliasPath("status", "observedGeneration"))
    template_generation: int = Field(0, validation_alias=AliasPath("status", "resourceTemplateGeneration"))
    # Of a PodDisruptionBudget: the pods that it covers there, and how many of them must stay ready.
    covered: int = Field(0, validation_alias=AliasPath("status", "expectedPods"))
    protected: int = Field(0, validation_alias=AliasPath("status", "desiredHealthy"))

    @property
    def created(self) -> int:
        return self.replicas + self.active + self.succeeded

    @property
    def rolling(self) -> bool:
        return self.updated < self.replicas

    @property
    def uncreated(self) -> int:
        """Pods that a Deployment's ReplicaSets want and do not have, as under an exhausted quota."""
        return max(self.available + self.unavailable - self.replicas, 0) if self.unavailable else 0

    @property
    def known(self) -> bool:
        """Otherwise its counts say nothing: Karmada drops the status of a copy that it fails to update."""
        return self.generation > 0

    @property
    def rejected(self) -> bool:
        """The member refused to create or to update the workload. Earlier pods may be running."""
        return bool(self.applied_message) and not self.known


NO_REPORT = Report()
