"""StatefulSets."""

from smartprop.workloads.report import Report
from smartprop.workloads.workload import Workload


class StatefulSet(Workload):
    api_version, kind, plural = "apps/v1", "StatefulSet", "statefulsets"
    pod_owner, revision_label = "StatefulSet", "controller-revision-hash"
    quota_counts = ("count/statefulsets.apps",)
    has_ordinals = True

    def is_observed_in(self, report: Report) -> bool:
        """Karmada passes on no observedGeneration for it."""
        return True

    def rollout_unavailable(self, count: int) -> int:
        return min(count, 1)
