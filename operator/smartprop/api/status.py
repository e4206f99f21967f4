"""The status of a SmartPropagationPolicy."""

from typing import Annotated, Literal

from pydantic import Field

from smartprop.api.schema import Model
from smartprop.api.spec.profile import ProfileStatus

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


class QueueStatus(Model):
    """Why a Job has not started."""

    place: int = Field(description="Its place among all waiting Jobs of the fleet, from 1.")
    waits_for: str = Field(description="NoRoom, NoQuota, RoomReserved or NeverFits.")


class Duration(Model):
    """How long the Jobs of one family have run."""

    seconds: float = Field(description="The recent mean, at speed 1.")
    runs: int = Field(description="The runs behind that mean, up to 100.")


class JobHistory(Model):
    """What was learned from finished Jobs, which may have been deleted since."""

    families: dict[str, Duration] = Field(description="By the Jobs' name, less its generated ending.")
    until: int = Field(description="When the last Job that was counted finished, in Unix seconds.")


class WorkloadStatus(Model):
    """Where one workload's replicas go."""

    namespace: str | None = Field(None, description="The workload's namespace, for a cluster-scoped policy.")
    kind: str = Field(description="Its kind, with the group if Kubernetes has another kind of that name.")
    name: str = Field(description="The workload's name.")
    replicas: int = Field(description="The replicas that the workload asks for.")
    split: dict[str, int] = Field(description="Replicas by cluster.")
    unplaced: int = Field(description="Replicas that have no room to start, or that a member refuses.")
    reason: str = Field(description="Placed, or why not. A Job may also be Suspended or Finished.")
    target: dict[str, int] | None = Field(None, description="The split that a rebalance is heading for.")
    profile: ProfileStatus | None = Field(None, description="What one replica is expected to use.")
    queue: QueueStatus | None = Field(None, description="For a Job that waits.")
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
    uncontested: list[str] | None = Field(
        None,
        description="The selected kinds of workload, while no other policy competes for them. An admission "
        "rule makes a newcomer wait for the intake.",
    )
    job_history: JobHistory | None = Field(None, description="Learned durations of Jobs.")
    workloads: list[WorkloadStatus] | None = Field(
        None, description=f"Up to {MAX_LISTED_WORKLOADS} selected workloads, those with a problem first."
    )
