"""What the phases of one cycle share."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from smartprop.api.policy import Policy
from smartprop.cluster.nodes import Ints, Nodes, ReplicaRequirements
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.observe.autoscaling import Autoscaling
from smartprop.planner.observe.objectives import Objectives
from smartprop.planner.observe.profiles import Profiles
from smartprop.planner.observe.requirements import layout_of, requirements_of, without
from smartprop.planner.observe.sources import judge_sources
from smartprop.planner.observe.workloads import Pods, WorkloadInfo, observe, pods_by_workload
from smartprop.planner.timers import Starts, Timers
from smartprop.scheduling.queue.jobs import nodes_of
from smartprop.scheduling.scoring.table import Table
from smartprop.workloads.workload import Ref

# Pods that outlast their workload by this long are not about to go.
_LONGEST_DELETION = 600


@dataclass(frozen=True)
class Settings:
    max_data_age: float = 120
    # Workloads whose running replicas may be on the move at one time.
    max_moves: int = 5
    # How long a generated policy waits for a successor to its smart policy.
    handover_seconds: float = 300
    # A printed plan is released whole, and leaves nothing for the operator to finish.
    printed: bool = False
    # Promised replicas that will find no node are sent on at once, without waiting for evidence.
    foresight: bool = False


class Cycle:
    def __init__(
        self,
        snapshot: Snapshot,
        selected: Mapping[Ref, Policy],
        table: Table,
        settings: Settings,
        starts: Starts,
        omitted: Collection[Ref] = (),
    ):
        self.snapshot, self._table, self.settings = snapshot, table, settings
        self.now = snapshot.now
        # Workloads and policies that could not be planned. Their pods count like any others.
        self.omitted = omitted
        self.timers = Timers(snapshot.now, starts)
        trust = judge_sources(snapshot, settings.max_data_age)
        self.stale = trust.stale
        pods = pods_by_workload(trust.members)
        self.earlier: dict[Ref, WorkloadInfo] = self.timers.subject("presences") or {}
        clusters = {name for name, cluster in snapshot.clusters.items() if not cluster.deleted_at}
        reusable = self.earlier if self.timers.subject("clusters") == clusters else {}
        self.infos = list(observe(snapshot, pods, selected, reusable, omitted))
        self.timers.restart("clusters", subject=clusters)
        self.timers.restart("presences", subject={info.ref: info for info in self.infos})
        self.deleted = self._pods_of_deleted_workloads(pods)
        self.layout = layout_of(trust.members, self.infos)
        self.unsteady = [info for info in self.infos if not info.steady]
        self.profiles = Profiles(snapshot, selected, self.layout)
        # Grows by each promise and each decision of this cycle.
        self.nodes = self.profiles.onto(self.layout.nodes)
        self.autoscaling = Autoscaling(snapshot.clusters, self.layout)
        self.objectives = Objectives(snapshot.clusters, self.layout)
        # Clusters whose free room is kept, for which workload, and its priority.
        self.kept: dict[str, tuple[Ref, int]] = {}
        # The splits of the steps begun in this cycle.
        self.lowered: dict[Ref, dict[str, int]] = {}
        # The node of each replica that was promised or placed in this cycle.
        self.taken: dict[Ref, list[Ints]] = {}
        self._requirements: dict[Ref, ReplicaRequirements] = {}

    @cached_property
    def table(self) -> Table:
        """Its classes' rules are matched only in cycles that place something."""
        return self._table.matched(self.layout)

    def replica(self, info: WorkloadInfo) -> ReplicaRequirements:
        if info.ref not in self._requirements:
            replica = requirements_of(info, self.layout)
            self._requirements[info.ref] = replace(replica, profile=self.profiles.of(info.ref))
        return self._requirements[info.ref]

    def take(self, ref: Ref, replica: ReplicaRequirements, per_node: Ints) -> None:
        self.nodes = self.nodes.with_pods(replica, per_node)
        self.taken.setdefault(ref, []).append(nodes_of(per_node))

    def is_ready(self, cluster: str) -> bool:
        return cluster in self.snapshot.clusters and self.snapshot.clusters[cluster].ready

    def sees(self, cluster: str) -> bool:
        return self.is_ready(cluster) and cluster not in self.stale

    def has_evidence(self, info: WorkloadInfo, cluster: str) -> bool:
        """The source has looked at the cluster since we last changed this workload's split."""
        return self.sees(cluster) and self.layout.members[cluster].observed_at > info.record.written_at

    @cached_property
    def soon(self) -> Nodes:
        """The nodes at their emptiest once the source catches up with deletions and scale-downs."""
        shrinking = (
            {name: groups for name, groups in info.pods.items() if info.shrinks(name)}
            for info in self.unsteady
        )
        return without(self.layout.nodes, self.layout, [*self.deleted, *shrinking])

    def _pods_of_deleted_workloads(self, pods: dict[Ref, Pods]) -> list[Pods]:
        gone = sorted(pods.keys() - self.snapshot.workloads.keys())
        ours = (ref for ref in gone if ref in self.earlier or self.timers.running("deleted", ref))
        return [pods[ref] for ref in ours if self.timers.age("deleted", ref) < _LONGEST_DELETION]
