"""Closes to each member the clusters that are not its group's. Later phases then obey that like any rule."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import product

from smartprop.planner.affinity.groups import Label, WorkloadGroup, clusters_of, groups_of
from smartprop.planner.affinity.homes import Homing
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.rationing import passed_over
from smartprop.planner.constrain.relocation import with_relocation
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.timing import lasting

# A new group waits this long after its latest member, since one `kubectl apply` creates them one by one.
_GATHERING, _LONGEST_GATHERING = 3, 15
_MOST_NAMED = 5


def confine(decisions: list[Decision], cycle: Cycle) -> list[Decision]:
    """`decisions` must have every member of each group, or none."""
    groups = groups_of(decisions)
    if not groups:
        return decisions
    territories, nodes, confined = (
        _Territories(groups, cycle),
        cycle.nodes,
        {each.ref: each for each in decisions},
    )
    for group in territories.in_turn():
        homing = Homing(group, territories.barred(group), cycle)
        clusters, after = homing.chosen(nodes) if homing.is_due() else (group.clusters, nodes)
        members, gathering = _gathered(group, cycle)
        if gathering:
            # What arrives with it must not take its nodes meanwhile.
            requested = cycle.nodes.requested + after.requested - nodes.requested
            cycle.free.nodes = replace(cycle.nodes, requested=requested)
        nodes = after
        territories.add(group, clusters or ())
        confined |= {
            each.ref: _report(_confined(each, homing, clusters), homing, clusters) for each in members
        }
    return list(confined.values())


class _Territories:
    """By anti-affinity group and cluster, the groups that are there, the one that may stay first."""

    def __init__(self, groups: list[WorkloadGroup], cycle: Cycle) -> None:
        self._groups, self._cycle = groups, cycle
        self._there: dict[Label, dict[str, list[WorkloadGroup]]] = defaultdict(lambda: defaultdict(list))
        repelling = [each for each in groups if each.repels]
        anchored = {
            each: set().union(*map(clusters_of, Homing(each, {}, cycle).anchors)) for each in repelling
        }
        claims = [(name, each) for each in repelling for name in sorted(each.clusters)]
        for name, group in sorted(
            claims, key=lambda claim: (claim[0] not in anchored[claim[1]], claim[1].members[0].ref)
        ):
            self.add(group, [name])
        # Replicas that are on their way out keep others away too, but make none leave.
        for group in repelling:
            self.add(group, sorted({*each.info.assigned for each in group.members}))

    def add(self, group: WorkloadGroup, clusters: Iterable[str]) -> None:
        for name, label in product(clusters, group.repels):
            self._there[label][name].append(group)

    def barred(self, group: WorkloadGroup) -> dict[str, str]:
        """With the reason for each."""
        return {
            name: f"taken by {there[0].members[0].ref}, of the anti-affinity group {label}"
            for label in group.repels
            for name, there in self._there[label].items()
            if there[0] is not group
        }

    def in_turn(self) -> list[WorkloadGroup]:
        """By priority. Of those that repel each other, the one with the fewest clusters to go to is first."""

        def rank(group: WorkloadGroup) -> tuple[int, int]:
            homing = Homing(group, self.barred(group), self._cycle)
            choices = homing.search(self._cycle.nodes).holders() if group.repels and homing.is_due() else 0
            return -max(each.policy.spec.priority for each in group.members), choices

        return sorted(self._groups, key=rank)


def _gathered(group: WorkloadGroup, cycle: Cycle) -> tuple[list[Decision], bool]:
    """Its members, and whether they still wait for more."""
    if not group.label or group.clusters or not cycle.settings.release_in_turns:
        return group.members, False
    refs = frozenset(each.ref for each in group.members)
    since = lasting(group.members[0].earlier.gathering, [refs], cycle.now)
    members = [replace(each, waits=each.waits._replace(gathering=since)) for each in group.members]
    began = min(each.earlier.passed_over_at or cycle.now for each in members)
    if cycle.now - since[refs] >= _GATHERING or cycle.now - began >= _LONGEST_GATHERING:
        return members, False
    message = f"waits a moment for more members of its group {group.label}."
    return [passed_over(each, message, cycle) for each in members], True


def _confined(decision: Decision, homing: Homing, clusters: set[str] | None) -> Decision:
    group, label, own = homing.group, homing.group.label, clusters_of(decision)
    if not label:
        kept = set(decision.eligibility.allowed) - homing.barred.keys() if clusters is None else clusters
        why = "left to the rest of its anti-affinity group"
    elif clusters is None:
        # Until some clusters hold it all, each member stays where it is and a new one joins any other.
        kept, why = own or group.clusters - homing.barred.keys(), f"unable to take all of its group {label}"
    else:
        kept, why = clusters, f"not a cluster of its group {label}"
    closed = {name: homing.barred.get(name, why) for name in decision.eligibility.allowed if name not in kept}
    in_each = clusters is not None and len(group.lasting) > 1 and 1 < len(kept) <= decision.workload.replicas
    decision = replace(decision, eligibility=decision.eligibility.narrowed(closed), in_each_cluster=in_each)
    must_follow = (
        decision.info.indivisible
        and own & closed.keys()
        and all(map(homing.cycle.is_ready, own))
        and not (decision.attempt or decision.reassignable)
    )
    return with_relocation(decision, homing.cycle) if must_follow and decision.movable else decision


def _report(decision: Decision, homing: Homing, clusters: set[str] | None) -> Decision:
    group = homing.group
    if conflict := next((other for other, count in group.repels.items() if count > 1), None):
        message = f"is in the group {group.label}, two of which must stay apart for {conflict}. Relabel one."
        return decision.reporting(Reason.RulesConflict, message)
    unmet = _unmet(decision, homing, clusters)
    return decision.reporting(Reason.RulesUnmet, f"{unmet}.") if unmet else decision


def _unmet(decision: Decision, homing: Homing, clusters: set[str] | None) -> str:
    """What no move is going to mend."""
    own, label = clusters_of(decision), homing.group.label
    staying = own - decision.eligibility.banned if clusters is None else own & homing.anchored
    if shared := sorted(staying & homing.barred.keys()):
        return f"cannot leave {shared[0]}, which is {homing.barred[shared[0]]}"
    if not label or not own:
        return ""
    if clusters is None:
        cause = "no clusters that are open to all of it have the room"
        return f"is parted from its group {label}: {cause}" if homing.is_parted(homing.group.clusters) else ""
    anchors = ", ".join(str(each.ref) for each in homing.anchors[:_MOST_NAMED])
    cause = (
        f"of which {anchors} cannot move now"
        if anchors
        else "which waits for a rollout or for a cluster's data"
    )
    if len(clusters) > homing.most_clusters or any(clusters_of(each) != clusters for each in homing.anchors):
        return f"is parted from its group {label}, {cause}" if homing.is_parted(homing.group.clusters) else ""
    stranded = sorted(clusters & (decision.eligibility.of_policy.banned | decision.lost))
    return f"stays in {stranded[0]} with its group {label}, {cause}" if stranded else ""
