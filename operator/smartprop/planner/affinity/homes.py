"""The clusters of one group: those that it has, unless it is new, parted, short of capacity or leaving."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smartprop.cluster.nodes import Nodes
from smartprop.planner.affinity.groups import WorkloadGroup, clusters_of
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import caps_of, request_for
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
        group = self.group
        wants_more = any(is_new(each) or _short(each) for each in group.members)
        return wants_more or bool(group.clusters & self._unwelcome) or self.is_parted(group.clusters)

    def is_parted(self, clusters: set[str]) -> bool:
        """Some of these clusters lack one of its workloads."""
        return any(clusters_of(each) not in (set(), clusters) for each in self.group.lasting)

    def chosen(self, nodes: Nodes) -> tuple[set[str] | None, Nodes]:
        """Its clusters, and the fleet with it there. With None it must leave some, and no set holds it."""
        group, found = self.group, self.search(nodes).best()
        if found is None:
            return None, nodes
        running = group.label and group.clusters and not any(each.lost for each in group.members)
        if running and not found.shortfall.holds_all and not self._is_only_short():
            return None, nodes
        if running and self._is_only_short() and (found.shortfall.moved and not self._may_move(found)):
            return group.clusters, nodes
        return set(self.cycle.layout.by_name(found.clusters.astype(np.int64))), found.after

    def search(self, nodes: Nodes) -> HomeSearch:
        group, per_cluster = self.group, self.cycle.layout.per_cluster
        ruled = [each for each in group.lasting if not each.whole]
        groupings = {id(rule): rule for each in ruled for rule in each.eligibility.groupings}
        anchored = per_cluster(dict.fromkeys(self.anchored, 1))
        most = min((1 if each.whole else each.workload.replicas for each in group.lasting), default=1)
        # With anti-affinity, a second cluster may be the one that the next member needs.
        spreads = not group.repels and all(each.spreads_by_default for each in group.lasting)
        return HomeSearch(
            nodes,
            [*self._members(each) for each in group.members],
            self.cycle.table,
            per_cluster(dict.fromkeys(self._usable, 1)) > 0,
            Spread(tuple(groupings.values()), 0, anchored),
            min(1 + spreads, most),
            most,
        )

    @cached_property
    def anchors(self) -> list[Decision]:
        """The members that cannot leave their clusters."""
        return [each for each in self.group.lasting or self.group.members if _is_bound(each, self.cycle)]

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
        members, barred = self.group.lasting or self.group.members, self.barred
        return {name for name in self.group.clusters if name in barred}.union(
            *(each.banned | each.lost for each in members)
        )

    @cached_property
    def _usable(self) -> set[str]:
        members = self.group.lasting or self.group.members
        open_to_all = set.intersection(
            *({*caps_of(each, self.cycle), *clusters_of(each)} for each in members)
        )
        return {
            name for name in open_to_all | self.group.clusters if name not in self.barred
        } - self._unwelcome

    def _is_only_short(self) -> bool:
        clusters = self.group.clusters
        return not (clusters & self._unwelcome or self.is_parted(clusters))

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
            yield GroupMember(part, np.minimum(staying, count), to_come, guest)


def is_new(decision: Decision) -> bool:
    return not clusters_of(decision) and not decision.frozen


def _short(decision: Decision) -> Counter[str]:
    return (decision.waiting | Counter(decision.unschedulable)) - decision.growing


def _is_bound(decision: Decision, cycle: Cycle) -> bool:
    if decision.frozen or not decision.movable or clusters_of(decision) & decision.policy.spec.held_clusters:
        return bool(clusters_of(decision))
    if decision.info.indivisible:
        return bool(decision.home) and not decision.reassignable
    return bool(decision.split) and not (decision.lost or can_take_steps(decision, cycle))
