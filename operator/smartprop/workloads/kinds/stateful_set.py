"""StatefulSets."""

from pydantic import AliasPath, Field

from smartprop.workloads.report import Report
from smartprop.workloads.workload import Portion, Workload, portion_of


class StatefulSet(Workload):
    api_version, kind, plural = "apps/v1", "StatefulSet", "statefulsets"
    pod_owner, revision_label = "StatefulSet", "controller-revision-hash"
    quota_counts = ("count/statefulsets.apps",)
    has_ordinals = True

    max_unavailable: Portion = Field(
        1, validation_alias=AliasPath("spec", "updateStrategy", "rollingUpdate", "maxUnavailable")
    )

    def is_observed_in(self, report: Report) -> bool:
        """Karmada passes on no observedGeneration for it."""
        return True

    def rollout_unavailable(self, count: int) -> int:
        """Members honour the field from 1.37. So do early 1.35 and any with its gate, which we cannot see."""
        return min(count, max(portion_of(count, self.max_unavailable, round_up=False), 1))
