"""The fleet as one cycle sees it. Only its free capacity changes from phase to phase."""

from collections.abc import Collection, Container, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from smartprop.api.record import Split
from smartprop.cluster.arrays import Ints, before_in_group, joined
from smartprop.cluster.layout import Layout
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.planner.observe.catalog import Catalog
from smartprop.planner.observe.descendants import Pods
from smartprop.planner.observe.fleet.autoscaling import Autoscaling
from smartprop.planner.observe.fleet.objectives import Objectives
from smartprop.planner.observe.fleet.outages import lost_together
from smartprop.planner.observe.fleet.profiles import Profiles
from smartprop.planner.observe.fleet.sources import judge_sources
from smartprop.planner.observe.history import History, is_unsteady
from smartprop.planner.observe.owners.ownership import Ownership
from smartprop.planner.observe.requirements import layout_of, requirements_of, without
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.scheduling.burst import Progress, unreported
from smartprop.scheduling.queue.capacity import nodes_of
from smartprop.scheduling.scoring.table import Table
from smartprop.workloads.restrictions import DisruptionBudget
from smartprop.workloads.workload import Ref


@dataclass(frozen=True)
class Settings:
    max_data_age: float = 120
    # Workloads that may be in a step at one time, and those of them that may stop their old pods first.
    max_moves: int = 50
    max_stops: int = 5
    # How long a generated policy waits for a successor to its smart policy.
    handover_seconds: float = 300
    # The new workloads that one namespace takes on in a cycle, so that the others never wait long.
    max_new_workloads: int = 200
    # New workloads that could take each other's nodes go to Karmada one after the other.
    release_in_turns: bool = True
    # Assumed replicas that will find no node are sent on at once, without waiting for evidence.
    foresight: bool = False
    # Is told how many of the workloads that wait together have their split.
    progress: Progress = unreported


@dataclass(eq=False)
class FreeCapacity:
    """Shrinks by each assumed replica and each decision."""

    nodes: Nodes
    autoscaling: Autoscaling
    # The node of each replica that was assumed or placed in this cycle.
    taken: dict[Ref, list[Ints]] = field(default_factory=dict)
    # By cluster, the most bound pods that still count, for a workload that has given the others back.
    kept: dict[Ref, Ints] = field(default_factory=dict)

    def take(self, ref: Ref, replica: ReplicaRequirements, per_node: Ints) -> None:
        self.nodes = self.nodes.with_pods(replica, per_node)
        self.taken.setdefault(ref, []).append(nodes_of(per_node))

    def give_back(self, info: WorkloadInfo, replica: ReplicaRequirements, staying: Ints) -> None:
        """Frees a workload's replicas beyond these in each cluster: the assumed first, then the bound."""
        kept = self.keeping(info.ref, replica, staying)
        self.nodes = kept.nodes
        self.taken |= kept.taken
        self.kept[info.ref] = staying
        self.autoscaling.give_back(info)

    def keeping(self, ref: Ref, replica: ReplicaRequirements, staying: Ints) -> Self:
        """The nodes as `give_back` would leave them, to try a choice on."""
        bound = joined([]) if replica.resident is None else nodes_of(replica.resident)
        node = joined([bound, *self.taken.get(ref, ())])
        cluster = self.nodes.cluster_of[node]
        stays = before_in_group(cluster, np.ones_like(cluster)) < staying[cluster]
        nodes = self.nodes.with_pods(
            replica, -np.bincount(node[~stays], minlength=len(self.nodes.cluster_of))
        )
        return replace(self, nodes=nodes, taken={ref: [node[len(bound) :][stays[len(bound) :]]]})


@dataclass(frozen=True)
class Disruptions:
    """The moves under way across the fleet, which limit each further one."""

    steps: int = 0
    stops: int = 0
    # Two rebalances at once would both spend the same gain.
    rebalancing: bool = False
    # The splits of the steps begun in this cycle, which count against a shared disruption budget.
    lowered: Mapping[Ref, Split] = frozendict()
    # Clusters whose free capacity is kept, for which workload, and its priority.
    kept: Mapping[str, tuple[Ref, int]] = frozendict()
    # The workload that moves to make room, and those that the optimiser must leave alone for now.
    defragmenting: Ref | None = None
    backed_off: Container[Ref] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Cycle:
    snapshot: Snapshot
    now: float
    settings: Settings
    trained: Table
    # Workloads and policies that could not be planned. Their pods count like any others.
    omitted: Collection[Ref]
    # Ready clusters that are known only by Karmada's summary, and why.
    stale: Mapping[str, str]
    lost_together: set[str]
    layout: Layout
    catalog: Catalog
    unsteady: list[WorkloadInfo]
    # The pods of workloads that were deleted a moment ago.
    deleted: list[Pods]
    profiles: Profiles
    objectives: Objectives
    history: History
    free: FreeCapacity
    disruptions: Disruptions = Disruptions()
    _requirements: dict[Ref, ReplicaRequirements] = field(default_factory=dict)

    def having(self, **changes: Any) -> Self:
        """Unlike `replace`, this keeps the cached properties."""
        changed = copy(self)
        vars(changed).update(changes)
        return changed

    @property
    def nodes(self) -> Nodes:
        return self.free.nodes

    @cached_property
    def infos(self) -> list[WorkloadInfo]:
        """All of them, in order. What runs in every cycle asks the indexes of `history.infos` instead."""
        return [info for _, info in sorted(self.history.infos.items())]

    @cached_property
    def budgets(self) -> Mapping[Key, DisruptionBudget]:
        return {each.key: each for each in self.snapshot.budgets}

    @cached_property
    def table(self) -> Table:
        """Its classes' rules are matched only in cycles that place something."""
        return self.trained.matched(self.layout)

    def requirements(self, info: WorkloadInfo) -> ReplicaRequirements:
        if info.ref not in self._requirements:
            replica = requirements_of(info, self.layout)
            self._requirements[info.ref] = replace(replica, profile=self.profiles.of(info.ref))
        return self._requirements[info.ref]

    def part_requirements(self, info: WorkloadInfo) -> list[tuple[ReplicaRequirements, int]]:
        """For each sort of pod, if there are several: one pod's requirements, and their number."""
        return [(requirements_of(part, self.layout), part.workload.replicas) for part in info.parts]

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


def start_cycle(
    snapshot: Snapshot,
    ownership: Ownership,
    table: Table,
    settings: Settings,
    earlier: History | None = None,
    omitted: Collection[Ref] = (),
) -> Cycle:
    """With only the pods that the sources show. `observe` adds those that are on their way."""
    earlier, trust = earlier or History(), judge_sources(snapshot, settings.max_data_age)
    history = earlier.with_workloads(trust.members, ownership, omitted, snapshot)
    layout = layout_of(trust.members, history.infos, snapshot.clusters)
    unsteady = [info for _, info in sorted(history.infos.where(is_unsteady).items())]
    together = lost_together(snapshot.clusters, unsteady)
    history = history.with_clusters(together, snapshot)
    profiles = Profiles(snapshot, ownership, layout)
    return Cycle(
        snapshot=snapshot,
        now=snapshot.now,
        settings=settings,
        trained=table,
        omitted=omitted,
        stale=trust.stale,
        lost_together=together,
        layout=layout,
        catalog=ownership.catalog,
        unsteady=unsteady,
        deleted=[history.pods.of(ref) for ref in history.recently_deleted(snapshot.now)],
        profiles=profiles,
        objectives=Objectives(snapshot.clusters, layout),
        history=history,
        free=FreeCapacity(profiles.onto(layout.nodes), Autoscaling(snapshot.clusters, layout)),
    )
