"""The status of a SmartPropagationPolicy."""

from typing import Annotated, Literal

from pydantic import Field

from smartprop.api.schema import Model

MAX_LISTED_WORKLOADS = 100
ConditionType = Literal["Ready", "Degraded", "Moving"]


class Condition(Model):
    """One aspect of the policy's state."""

    type: str = Field(description="Ready, Degraded or Moving.")
    status: Literal["True", "False"] = Field(description="Whether it holds.")
    reason: str = Field(description="The main cause, as one word.")
    message: str = Field(description="The causes, and what to do.")
    observed_generation: int = Field(description="The generation of the policy that this describes.")
    last_transition_time: Annotated[str, Field(json_schema_extra={"format": "date-time"})] = Field(
        description="When the status last changed."
    )


class WorkloadStatus(Model):
    """Where one workload's replicas go."""

    kind: str = Field(description="Deployment or StatefulSet.")
    name: str = Field(description="The workload's name.")
    replicas: int = Field(description="The replicas that the workload asks for.")
    split: dict[str, int] = Field(description="Replicas by cluster.")
    unplaced: int = Field(description="Replicas that have no room to start.")
    reason: str = Field(description="Placed, or why not.")
    target: dict[str, int] | None = Field(None, description="The split that a rebalance is heading for.")
    unverified: list[str] | None = Field(None, description="Rules of the pods that are assumed to hold.")


class Status(Model):
    """What smartprop decided, and whether Karmada has it."""

    observed_generation: int | None = Field(None, description="The generation that was last planned.")
    conditions: list[Condition] | None = Field(
        None,
        description="Ready, Degraded and Moving.",
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    placed: str | None = Field(None, description="Replicas with room to run, of all selected.")
    split: str | None = Field(None, description="Replicas by cluster, over all selected workloads.")
    sources: dict[str, list[str]] | None = Field(
        None,
        description="The eligible clusters by where their data comes from: memberApi, prometheus or summary.",
    )
    workloads: list[WorkloadStatus] | None = Field(
        None, description=f"Up to {MAX_LISTED_WORKLOADS} selected workloads, those with a problem first."
    )
