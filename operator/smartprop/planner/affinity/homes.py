"""The clusters of one group: those that it has, unless it is new, parted, short of capacity or leaving."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smartprop.cluster.nodes import Nodes
from smartprop.planner.affinity.groups import WorkloadGroup, clusters_of
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import caps_of, request_for
from smartprop.planner.constrain.relocation import may_stop_whole
from smartprop.planner.disruption.availability import can_take_steps
from smartprop.planner.disruption.readiness import opted_in
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.spread import Spread
from smartprop.scheduling.together import GroupHome, GroupMember, HomeSearch


@dataclass(frozen=True, eq=False)
class Homing:
    group: WorkloadGroup
    # The clusters that anti-affinity keeps it out of, and why.
    barred: Mapping[str, str]
    cycle: Cycle

    def is_due(self) -> bool:
        return self._is_misplaced or any(is_new(each) or _short(each) for each in self.group.core)

    def is_parted(self, clusters: set[str]) -> bool:
        """Some of these clusters lack one of its workloads."""
        return any(clusters_of(each) not in (set(), clusters) for each in self.group.lasting)

    def chosen(self, nodes: Nodes) -> tuple[set[str] | None, Nodes]:
        """Its clusters, and the fleet with it there. With None it is misplaced, and no set holds it."""
        group, found = self.group, self.search(nodes).best()
        if found is None:
            return None, nodes
        if group.label and group.clusters and not any(each.lost for each in group.core):
            if self._is_misplaced and not found.shortfall.holds_all:
                return None, nodes
            if not self._is_misplaced and found.shortfall.moved and not self._may_move(found):
                return group.clusters, nodes
        return set(self.cycle.layout.by_name(found.clusters.astype(np.int64))), found.after

    def search(self, nodes: Nodes) -> HomeSearch:
        group, per_cluster = self.group, self.cycle.layout.per_cluster
        # With anti-affinity, a second cluster may be the one that the next member needs.
        spreads = not group.repels and all(each.spreads_by_default for each in group.lasting)
        return HomeSearch(
            nodes,
            # A Job has a say in where a new group goes, and moves none that runs.
            [*self._members(each) for each in (group.core if group.clusters else group.members)],
            self.cycle.table,
            per_cluster(dict.fromkeys(self._usable, 1)) > 0,
            self._spread(self.anchored),
            min(1 + spreads, self.most_clusters),
            self.most_clusters,
        )

    @cached_property
    def most_clusters(self) -> int:
        """As many as every member has replicas for."""
        shares = (
            1 if each.whole else each.workload.replicas // max(each.least_per_cluster, 1)
            for each in self.group.lasting
        )
        return max(min(shares, default=1), 1)

    def _spread(self, staying: Iterable[str]) -> Spread:
        ruled = (each for each in self.group.lasting if not each.whole)
        groupings = {id(rule): rule for each in ruled for rule in each.eligibility.groupings}
        return Spread(tuple(groupings.values()), 0, self.cycle.layout.per_cluster(dict.fromkeys(staying, 1)))

    @cached_property
    def anchors(self) -> list[Decision]:
        """The members that cannot leave their clusters."""
        return [each for each in self.group.core if _is_bound(each, self.cycle)]

    @cached_property
    def anchored(self) -> set[str]:
        """The anchors' clusters, and those of its own that are closed to it for a moment."""
        group, cycle = self.group, self.cycle
        kept = {
            name
            for name in group.clusters - self._unwelcome
            if not group.label
            or not cycle.sees(name)
            or name in cycle.disruptions.kept
            or any(each.info.report(name).rolling for each in group.members)
        }
        return kept.union(*map(clusters_of, self.anchors)) & cycle.snapshot.clusters.keys()

    @cached_property
    def _unwelcome(self) -> set[str]:
        members, barred = self.group.core, self.barred
        return {name for name in self.group.clusters if name in barred}.union(
            *(each.banned | each.lost for each in members)
        )

    @cached_property
    def _usable(self) -> set[str]:
        members = self.group.core
        open_to_all = set.intersection(
            *({*caps_of(each, self.cycle), *clusters_of(each)} for each in members)
        )
        return {
            name for name in open_to_all | self.group.clusters if name not in self.barred
        } - self._unwelcome

    @cached_property
    def _is_misplaced(self) -> bool:
        """Where it runs breaks a rule, whatever its capacity."""
        group, clusters = self.group, self.group.clusters
        used = self.cycle.layout.per_cluster(dict.fromkeys(clusters, 1))
        over = any(
            max(each.split.values(), default=0) > each.limit for each in group.lasting if not each.whole
        )
        if over or clusters & self._unwelcome or self.is_parted(clusters):
            return True
        return bool(clusters) and (
            len(clusters) > self.most_clusters or not self._spread(()).is_met(used, used)
        )

    def _may_move(self, found: GroupHome) -> bool:
        """For capacity: if the user has added a member, or all have opted in."""
        lasting = self.group.lasting
        return found.shortfall.holds_all and (any(map(is_new, lasting)) or all(map(opted_in, lasting)))

    def _members(self, decision: Decision) -> Iterator[GroupMember]:
        """One for each sort of pod."""
        cycle, guest = self.cycle, decision.workload.runs_to_completion
        if guest and clusters_of(decision):
            return
        request = request_for(
            decision, decision.workload.replicas, caps_of(decision, cycle), cycle, staying={}
        )
        request = replace(request, groups=tuple(decision.eligibility.groups))
        staying = cycle.layout.per_cluster(Counter(decision.home or decision.split) - _short(decision))
        to_come = cycle.free.autoscaling.capacity(decision.info) + cycle.layout.per_cluster(decision.growing)
        for replica, count in cycle.part_requirements(decision.info) or [(request.replica, request.count)]:
            part = replace(request, replica=replica, count=count)
            yield GroupMember(part, np.minimum(staying, min(count, decision.limit)), to_come, guest)


def is_new(decision: Decision) -> bool:
    return not clusters_of(decision)


def _short(decision: Decision) -> Counter[str]:
    return (decision.waiting | Counter(decision.unschedulable)) - decision.growing


def _is_bound(decision: Decision, cycle: Cycle) -> bool:
    own = clusters_of(decision)
    if decision.frozen or not decision.movable or own & decision.policy.spec.held_clusters:
        return bool(own)
    if decision.info.indivisible:
        return bool(own) and not (decision.reassignable or may_stop_whole(decision))
    # A paused Deployment starts no pods in a cluster that is new to it.
    return bool(own) and (decision.workload.paused or not (decision.lost or can_take_steps(decision, cycle)))
