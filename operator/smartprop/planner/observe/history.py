"""What observing keeps from one cycle to the next."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.timing import Since, lasting
from smartprop.scheduling.suitability.evidence import Evidence
from smartprop.workloads.workload import Ref

# Pods that outlast their workload by this long are not about to go.
_LONGEST_DELETION = 600


class Stall(NamedTuple):
    """Replicas that make no progress in a cluster. Any change to `progress` is a new stall."""

    ref: Ref
    cluster: str
    progress: tuple[object, ...]


@dataclass(frozen=True)
class History:
    infos: Mapping[Ref, WorkloadInfo] = frozendict()
    clusters: frozenset[str] = frozenset()
    # Workloads that are gone while their pods still show, and those whose pods are being resized.
    deleted: Since[Ref] = frozendict()
    resized: Since[Ref] = frozendict()
    # For each cluster that is still down, when it last belonged to an outage of most of the fleet.
    last_lost_together: Mapping[str, float] = frozendict()
    stalls: Since[Stall] = frozendict()
    evidence: Evidence = field(default_factory=Evidence)

    def with_workloads(self, infos: list[WorkloadInfo], with_pods: Set[Ref], snapshot: Snapshot) -> Self:
        now, resized = snapshot.now, {}
        gone = sorted(with_pods - snapshot.workloads.keys())
        ours = (ref for ref in gone if ref in self.infos or ref in self.deleted)
        for info in (each for each in infos if not each.steady):
            if self.infos.get(info.ref, info).workload.pod.size != info.workload.pod.size:
                resized[info.ref] = now
            elif info.ref in self.resized:
                resized[info.ref] = self.resized[info.ref]
        by_ref = {info.ref: info for info in infos}
        return replace(self, infos=by_ref, deleted=lasting(self.deleted, ours, now), resized=resized)

    def with_clusters(self, joined: frozenset[str], together: Set[str], snapshot: Snapshot) -> Self:
        times = {**self.last_lost_together, **dict.fromkeys(together, snapshot.now)}
        down = {
            name: at for name, at in times.items() if name in joined and not snapshot.clusters[name].ready
        }
        return replace(self, clusters=joined, last_lost_together=down)

    def recently_deleted(self, now: float) -> list[Ref]:
        return [ref for ref, since in self.deleted.items() if now - since < _LONGEST_DELETION]
