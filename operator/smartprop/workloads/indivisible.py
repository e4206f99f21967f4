"""What the planner knows of a workload that goes whole to one cluster."""

import re
from datetime import datetime
from typing import ClassVar, Self

from pydantic import AliasPath, Field

from smartprop.api.propagation import Owner
from smartprop.workloads.report import JobProgress
from smartprop.workloads.workload import Workload

EXPECTED_SECONDS = "smartprop.io/expected-seconds"
# A counter, a date or a hash.
_GENERATED_ENDING = re.compile(r"(-[a-z]*\d[a-z\d]*)+$")


class Indivisible(JobProgress, Workload):
    """Its replicas are the pods that run at one time."""

    indivisible = True
    # Exactly its replicas run, all of one size. Otherwise only the member's pods show what does.
    has_fixed_pods: ClassVar[bool] = False
    # It has no pods between runs, so it can move without stopping any.
    runs_on_schedule: ClassVar[bool] = False

    suspended: bool = Field(False, validation_alias=AliasPath("spec", "suspend"))
    # Its concurrencyPolicy lets no run begin beside another.
    runs_alone: bool = False
    submitted_at: datetime | None = Field(None, validation_alias=AliasPath("metadata", "creationTimestamp"))
    name_prefix: str = Field("", validation_alias=AliasPath("metadata", "generateName"))
    owners: list[Owner] = Field([], validation_alias=AliasPath("metadata", "ownerReferences"))
    expected_seconds: str = Field("", validation_alias=AliasPath("metadata", "annotations", EXPECTED_SECONDS))

    @property
    def parts(self) -> list[Self]:
        """A workload for each sort of pod, in the order that they are created. None if all are alike."""
        return []

    @property
    def family(self) -> str:
        """What its earlier runs were called."""
        owner = next((owner.name for owner in self.owners if owner.kind == "CronJob"), "")
        return owner or self.name_prefix.rstrip("-") or _GENERATED_ENDING.sub("", self.name)

    def has_ended_in(self, progress: JobProgress) -> bool:
        """Other kinds have conditions of the same names, for a rollout or a passing fault."""
        return self.runs_to_completion and progress.finished

    def pods_wanted(self, share: int, progress: JobProgress) -> int:
        """How many pods a member runs at one time from now on."""
        idle = self.has_ended_in(self) or self.has_ended_in(progress) or self.suspended
        return 0 if idle else share
