"""Deployments."""

from collections.abc import Mapping

from pydantic import AliasPath, Field

from smartprop.workloads.report import Report
from smartprop.workloads.workload import Portion, Workload, portion_of

_ROLLING = ("spec", "strategy", "rollingUpdate")


class Deployment(Workload):
    api_version, kind, plural = "apps/v1", "Deployment", "deployments"
    pod_owner, revision_label = "ReplicaSet", "pod-template-hash"
    quota_counts = "count/deployments.apps", "count/replicasets.apps"
    ranks_pods = True

    strategy: str = Field("RollingUpdate", validation_alias=AliasPath("spec", "strategy", "type"))
    max_surge: Portion = Field("25%", validation_alias=AliasPath(*_ROLLING, "maxSurge"))
    max_unavailable: Portion = Field("25%", validation_alias=AliasPath(*_ROLLING, "maxUnavailable"))

    @classmethod
    def owning(cls, owner_name: str, pod_labels: Mapping[str, str]) -> tuple[str, str] | None:
        revision = pod_labels.get(cls.revision_label)
        return (owner_name.removesuffix(f"-{revision}"), revision) if revision else None

    @property
    def may_run_twice(self) -> bool:
        return self.strategy != "Recreate" and not self.stateful

    def with_surge(self, count: int) -> int:
        return count + portion_of(count, self.max_surge, round_up=True)

    def rollout_unavailable(self, count: int) -> int:
        if self.strategy == "Recreate":
            return count
        unavailable = portion_of(count, self.max_unavailable, round_up=False)
        return min(unavailable if unavailable or self.with_surge(count) > count else 1, count)

    def ready_after_scaling(self, report: Report, count: int, lowered: int) -> int:
        """Its controller shrinks both ReplicaSets in proportion, ready or not."""
        old, new = report.replicas - report.updated, report.updated + report.uncreated
        was_allowed, allowed = self.with_surge(count), self.with_surge(lowered)
        sizes, to_remove = {"old": old, "new": new}, old + new - allowed
        if to_remove > 0:
            largest_first = sorted(sizes, key=lambda name: -sizes[name])
            for name in largest_first:
                removed = min(sizes[name] - int(sizes[name] * allowed / was_allowed + 0.5), to_remove)
                sizes[name] -= removed
                to_remove -= removed
            sizes[largest_first[0]] = max(sizes[largest_first[0]] - to_remove, 0)
        if report.ready < old:
            # The ready pods may have a ReplicaSet to themselves, which has no unready ones to give up first.
            return min(int(report.ready * allowed / was_allowed + 0.5), sizes["old"])
        return min(old, sizes["old"]) + min(report.ready - old, sizes["new"])
