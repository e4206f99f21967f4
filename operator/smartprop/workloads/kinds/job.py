"""Jobs."""

import re
from datetime import datetime
from typing import Any

from pydantic import AliasPath, Field

from smartprop.api.propagation import Owner
from smartprop.api.schema import MAX_INT32
from smartprop.workloads.report import JobProgress
from smartprop.workloads.workload import Workload

EXPECTED_SECONDS = "smartprop.io/expected-seconds"
# A counter, a date or a hash.
_GENERATED_ENDING = re.compile(r"(-[a-z]*\d[a-z\d]*)+$")


class Job(JobProgress, Workload):
    """Its replicas are the pods that run at one time."""

    api_version, kind, plural = "batch/v1", "Job", "jobs"
    pod_owner, quota_counts = "Job", ("count/jobs.batch",)
    runs_to_completion = True

    completions: int | None = Field(None, ge=0, validation_alias=AliasPath("spec", "completions"))
    parallelism: int = Field(1, ge=0, le=MAX_INT32, validation_alias=AliasPath("spec", "parallelism"))
    suspended: bool = Field(False, validation_alias=AliasPath("spec", "suspend"))
    submitted_at: datetime | None = Field(None, validation_alias=AliasPath("metadata", "creationTimestamp"))
    name_prefix: str = Field("", validation_alias=AliasPath("metadata", "generateName"))
    owners: list[Owner] = Field([], validation_alias=AliasPath("metadata", "ownerReferences"))
    expected_seconds: str = Field("", validation_alias=AliasPath("metadata", "annotations", EXPECTED_SECONDS))

    def model_post_init(self, context: Any) -> None:
        most = self.parallelism if self.completions is None else self.completions
        object.__setattr__(self, "replicas", min(self.parallelism, most))

    @property
    def new_pod_labels(self) -> dict[str, str]:
        return dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), self.name) | self.pod_labels

    @property
    def family(self) -> str:
        """What its earlier runs were called."""
        owner = next((owner.name for owner in self.owners if owner.kind == "CronJob"), "")
        return owner or self.name_prefix.rstrip("-") or _GENERATED_ENDING.sub("", self.name)

    def pods_wanted(self, share: int, progress: JobProgress) -> int:
        """How many pods a member runs at one time from now on."""
        if self.finished or progress.finished or self.suspended:
            return 0
        if self.completions is None:
            # In a work queue, no pod starts once one has succeeded.
            return progress.active if progress.succeeded else share
        return max(min(share, self.completions - progress.succeeded), 0)
