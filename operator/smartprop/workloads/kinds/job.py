"""Jobs."""

from typing import Any

from pydantic import AliasPath, Field

from smartprop.api.schema import MAX_INT32
from smartprop.workloads.indivisible import Indivisible
from smartprop.workloads.report import JobProgress


class Job(Indivisible):
    api_version, kind, plural = "batch/v1", "Job", "jobs"
    pod_owner, quota_counts = "Job", ("count/jobs.batch",)
    runs_to_completion = has_fixed_pods = True

    completions: int | None = Field(None, ge=0, validation_alias=AliasPath("spec", "completions"))
    parallelism: int = Field(1, ge=0, le=MAX_INT32, validation_alias=AliasPath("spec", "parallelism"))

    def model_post_init(self, context: Any) -> None:
        most = self.parallelism if self.completions is None else self.completions
        object.__setattr__(self, "replicas", min(self.parallelism, most))

    @property
    def new_pod_labels(self) -> dict[str, str]:
        return dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), self.name) | self.pod_labels

    def pods_wanted(self, share: int, progress: JobProgress) -> int:
        if not super().pods_wanted(1, progress):
            return 0
        if self.completions is None:
            # In a work queue, no pod starts once one has succeeded.
            return progress.active if progress.succeeded else share
        return max(min(share, self.completions - progress.succeeded), 0)
