"""What observing keeps from one cycle to the next."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from smartprop.cluster.members import Member
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.descendants import FleetPods
from smartprop.planner.observe.owners.ownership import Ownership
from smartprop.planner.observe.requirements import has_pod_level_requests
from smartprop.planner.observe.workloads import WorkloadInfo, info_of
from smartprop.planner.timing import Since, lasting
from smartprop.scheduling.suitability.evidence import Evidence
from smartprop.workloads.restrictions import Override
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
    infos: Indexer[Ref, WorkloadInfo] = field(default_factory=Indexer)
    pods: FleetPods = field(default_factory=FleetPods)
    # What else the infos came from.
    overrides: Sequence[Override] = ()
    omitted: frozenset[Ref] = frozenset()
    clusters: frozenset[str] = frozenset()
    # Workloads that are gone while their pods still show, and those whose pods are being resized.
    deleted: Since[Ref] = frozendict()
    resized: Since[Ref] = frozendict()
    # For each cluster that is still down, when it last belonged to an outage of most of the fleet.
    last_lost_together: Mapping[str, float] = frozendict()
    stalls: Since[Stall] = frozendict()
    evidence: Evidence = field(default_factory=Evidence)

    def with_workloads(
        self,
        members: Mapping[str, Member],
        ownership: Ownership,
        omitted: Collection[Ref],
        snapshot: Snapshot,
    ) -> Self:
        """A workload's info stands for as long as all that it came from is the same."""
        catalog, winners, now = ownership.catalog, ownership.winners, snapshot.now
        pods = self.pods.following(members, catalog)
        due = {
            *catalog.workloads.changed,
            *catalog.bindings.changed,
            *pods.changed,
            *self.infos.where(_changes_with_time),
        }
        due |= catalog.workloads_of(catalog.propagations.changed) | self.omitted.symmetric_difference(omitted)
        due |= {
            ref
            for ref in ownership.reassigned
            if ref in self.infos and self.infos[ref].selected != (ref in winners)
        }
        if any(member.occupants is None for member in members.values()):
            due |= self.infos.where(has_pod_level_requests).keys()
        if (self.clusters, self.overrides) != (joined_clusters(snapshot), snapshot.overrides):
            due |= catalog.workloads.keys() | self.infos.keys()
        infos = self.infos.with_changes(
            {
                ref: info_of(workload, pods.of(ref), ref in winners, snapshot)
                if (workload := catalog.workloads.get(ref)) and ref not in omitted
                else None
                for ref in due
            }
        )
        gone = (
            ref
            for ref in sorted({*self.deleted, *infos.changed})
            if ref not in catalog.workloads and pods.of(ref)
        )
        return replace(
            self,
            infos=infos,
            pods=pods,
            overrides=list(snapshot.overrides),
            omitted=frozenset(omitted),
            deleted=lasting(self.deleted, gone, now),
            resized=self._resized(infos, now),
        )

    def _resized(self, infos: Indexer[Ref, WorkloadInfo], now: float) -> Since[Ref]:
        resized = {}
        for ref, info in infos.where(is_unsteady).items():
            if self.infos.get(ref, info).workload.pod.size != info.workload.pod.size:
                resized[ref] = now
            elif ref in self.resized:
                resized[ref] = self.resized[ref]
        return resized

    def with_clusters(self, together: Set[str], snapshot: Snapshot) -> Self:
        joined = joined_clusters(snapshot)
        times = {**self.last_lost_together, **dict.fromkeys(together, snapshot.now)}
        down = {
            name: at for name, at in times.items() if name in joined and not snapshot.clusters[name].ready
        }
        return replace(self, clusters=joined, last_lost_together=down)

    def recently_deleted(self, now: float) -> list[Ref]:
        return [ref for ref, since in self.deleted.items() if now - since < _LONGEST_DELETION]


def _changes_with_time(info: WorkloadInfo) -> bool:
    return bool(info.indivisible) and not info.steady


def is_unsteady(info: WorkloadInfo) -> bool:
    return not info.steady


def joined_clusters(snapshot: Snapshot) -> frozenset[str]:
    return frozenset(name for name, cluster in snapshot.clusters.items() if not cluster.deleted_at)
