"""Order and choose: finds nodes for new replicas, and for those that cannot start where they are."""

from collections import Counter
from dataclasses import dataclass, replace

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.spreading import may_join
from smartprop.planner.findings import Reason
from smartprop.planner.observe.assumed import Arrival, counted_twice
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import capacity_by_name, without
from smartprop.planner.place.overflow import overflow, overflow_whole
from smartprop.planner.place.redirects import redirect
from smartprop.planner.place.release import safe_to_release, turns_to_release
from smartprop.scheduling.burst import plan_burst
from smartprop.scheduling.choice import choose
from smartprop.scheduling.followers import leaders_of
from smartprop.scheduling.mask import limits
from smartprop.scheduling.request import PlacementRequest
from smartprop.workloads.workload import Ref


@dataclass(eq=False)
class _Need:
    decision: Decision
    count: int
    caps: Split
    # Room that the workload's own surplus pods are holding.
    reclaimed: Counter[str]

    def request(self, cycle: Cycle) -> PlacementRequest:
        staying = self.decision.split - Counter(self.decision.reassignable) + self.reclaimed
        return self.decision.request(self.count - self.reclaimed.total(), self.caps, cycle, staying)


def place(decisions: list[Decision], under_way: dict[Ref, Arrival] | None, cycle: Cycle) -> None:
    """With `under_way`, only as many new workloads are released as cannot take each other's room."""
    needs = [
        need
        for decision in decisions
        if not _still_waits(decision, under_way, cycle) and (need := _need_of(decision, cycle))
    ]
    requests = {need: need.request(cycle) for need in needs}
    planned = _plan_together(requests, cycle)
    waiting = set() if under_way is None else _must_wait(planned, requests, under_way, cycle)
    for turn, need in enumerate([*planned, *(need for need in needs if need not in planned)]):
        decision, arrival = need.decision, planned.get(need)
        decision.turn = turn
        found = _take_capacity(need, arrival, cycle)
        if found is None:
            _hold_back(decision)
        elif decision.info.counts:
            redirect(decision, found, cycle)
        elif found.total() < need.count and counted_twice(need.caps, cycle):
            decision.report(Reason.WaitingForTurn, "waits for Karmada's summaries to show recent placements.")
        elif need not in waiting:
            _start(need, found, cycle)
            if arrival and under_way is not None:
                under_way[decision.info.ref] = arrival
        else:
            _wait(
                decision, frozenset(under_way or ()) if len(waiting) == len(planned) else frozenset(), cycle
            )


def _must_wait(
    planned: dict[_Need, Arrival],
    requests: dict[_Need, PlacementRequest],
    under_way: dict[Ref, Arrival],
    cycle: Cycle,
) -> set[_Need]:
    """One that headroom holds back never binds, so nobody may wait for it."""
    racing = [need for need in planned if need.decision.info.counts or not _would_use_headroom(need, cycle)]
    if not racing:
        return set()
    ahead, arrivals = [*under_way.values()], [planned[need] for need in racing]
    released = turns_to_release(ahead, arrivals, [requests[need] for need in racing], cycle.nodes)
    # A redirect never waits, so it cannot let others go first.
    if any(need.decision.info.counts for turn, need in enumerate(racing) if turn not in released):
        released = range(safe_to_release(ahead, arrivals, cycle.nodes))
    return {need for turn, need in enumerate(racing) if turn not in released}


def _plan_together(requests: dict[_Need, PlacementRequest], cycle: Cycle) -> dict[_Need, Arrival]:
    """In the order of release. Those that fit nowhere are left out: they would be searched every cycle."""
    leaders = leaders_of(list(requests.values()))
    hopeful = [
        need
        for index, (need, request) in enumerate(requests.items())
        if request.count and (leaders.get(index) or limits(cycle.nodes, request).any())
    ]
    placements = plan_burst(cycle.nodes, [requests[need] for need in hopeful], cycle.table) if hopeful else []
    return {
        hopeful[item.index]: Arrival(requests[hopeful[item.index]].replica, item.counts, item.per_node)
        for item in placements
    }


def _take_capacity(need: _Need, arrival: Arrival | None, cycle: Cycle) -> Counter[str] | None:
    """What the plan found, and what clusters could add. None if headroom forbids a start."""
    decision = need.decision
    found = need.reclaimed + Counter(cycle.layout.by_name(arrival.counts) if arrival else {})
    short = need.count - found.total()
    if short and decision.whole and (elsewhere := overflow_whole(decision, need.count, cycle)):
        return elsewhere
    if short and not decision.whole:
        found += overflow(decision, short, found, cycle)
    if found.total() < need.count and not decision.info.counts and _would_use_headroom(need, cycle):
        return None
    if arrival:
        cycle.take(decision.info.ref, arrival.replica, arrival.per_node)
    return found


def _would_use_headroom(need: _Need, cycle: Cycle) -> bool:
    """Karmada divides the whole count, so a new workload's remainder starts wherever room appears."""
    request = need.request(cycle)
    if not request.headroom:
        return False
    uncapped = replace(request, cap=None if request.cap is None else (request.cap > 0) * request.count)
    return int(choose(cycle.nodes, uncapped, cycle.table).sum()) < request.count


def _hold_back(decision: Decision) -> None:
    decision.unplaced, decision.overflowing = decision.workload.replicas, Counter()
    decision.report(
        Reason.DoesNotFit,
        f"waits whole: its {decision.unplaced} replicas do not all fit outside headroomPercent, "
        f"{decision.policy.spec.placement.headroom_percent}. Add nodes, or lower that or the replicas.",
    )


def _wait(decision: Decision, behind: frozenset[Ref], cycle: Cycle) -> None:
    cycle.timers.restart("turn", decision.info.ref, subject=behind)
    decision.report(Reason.WaitingForTurn, "waits for larger pods to take their nodes first.")


def _still_waits(decision: Decision, under_way: dict[Ref, Arrival] | None, cycle: Cycle) -> bool:
    """Planning a burst again is wasted until one of the workloads ahead of it has its pods."""
    behind = cycle.timers.subject("turn", decision.info.ref)
    if not (behind and under_way and behind <= under_way.keys()) or decision.frozen or decision.info.counts:
        return False
    _wait(decision, behind, cycle)
    return True


def _need_of(decision: Decision, cycle: Cycle) -> _Need | None:
    count = sum(decision.reassignable.values()) if decision.info.counts else decision.workload.replicas
    if decision.frozen or not count:
        return None
    caps = decision.caps(cycle)
    if not caps:
        if not decision.info.counts:
            _report_nowhere(decision, cycle)
        return None
    reclaimed = _reclaim(decision, count, caps, cycle)
    if decision.recommending and not decision.info.counts:
        caps = last_recommendation(decision, caps, cycle) or caps
    if decision.whole and reclaimed:
        home, kept = reclaimed.most_common(1)[0]
        caps, reclaimed = {home: caps[home]}, Counter({home: kept})
    return _Need(decision, count, dict(Counter(caps) - reclaimed), reclaimed)


def last_recommendation(decision: Decision, caps: Split, cycle: Cycle) -> Split:
    """It stands while it fits, or noise in the load would rewrite the status for ever."""
    ref, free = decision.info.ref, capacity_by_name(cycle.nodes, cycle.layout, cycle.replica(decision.info))
    split: Split = decision.policy.listed.get((ref.kind, ref.name), {}).get("split", {})
    fits = all(count <= min(caps.get(name, 0), free.get(name, 0)) for name, count in split.items())
    return split if fits and sum(split.values()) == decision.workload.replicas else {}


def _reclaim(decision: Decision, count: int, caps: Split, cycle: Cycle) -> Counter[str]:
    """A workload's own pods are not counted against it: after a scale-down they still show on the nodes."""
    info, reclaimed = decision.info, Counter[str]()
    if not info.pods:
        return reclaimed
    layout, replica = cycle.layout, cycle.replica(info)
    free = capacity_by_name(layout.nodes, layout, replica)
    freed = capacity_by_name(without(layout.nodes, layout, [info.pods]), layout, replica)
    for cluster, cap in caps.items():
        surplus = freed.get(cluster, 0) - free.get(cluster, 0) - decision.split[cluster]
        reclaimed[cluster] = max(min(surplus, cap, count - reclaimed.total()), 0)
    return +reclaimed


def _start(need: _Need, found: Counter[str], cycle: Cycle) -> None:
    """Karmada divides the whole count, so what does not fit waits where it has the best chance."""
    decision = need.decision
    decision.split, decision.unplaced = found, need.count - found.total()
    if not decision.unplaced:
        return
    nodes, replica = cycle.layout.nodes, cycle.replica(decision.info)
    when_empty = capacity_by_name(replace(nodes, requested=nodes.requested * 0), cycle.layout, replica)
    candidates = sorted(
        list(found) if decision.whole and found else decision.caps(cycle) or found,
        key=lambda name: (-when_empty.get(name, 0), -len(cycle.layout.members[name].nodes), name),
    )
    for name in candidates[: 1 if decision.whole else None]:
        if decision.split.total() < need.count and may_join(decision, name, cycle):
            decision.split[name] += min(
                need.count - decision.split.total(), decision.limit - decision.split[name]
            )
    last_resort = next(
        (name for name in candidates if decision.split[name]), next(iter(decision.split), candidates[0])
    )
    decision.split[last_resort] += need.count - decision.split.total()


def _report_nowhere(decision: Decision, cycle: Cycle) -> None:
    decision.unplaced = decision.workload.replicas
    causes = [f"{name} is {decision.obstacle(name, cycle)}" for name in decision.eligibility.allowed[:10]]
    causes += [f"{name} is {why}" for name, why in decision.eligibility.closed.items() if "spread" in why][
        :10
    ]
    unknown = [f"{name} does not exist" for name in decision.eligibility.unknown[:10]]
    detail = "; ".join(unknown + causes) or "none matches clusterAffinity"
    decision.report(Reason.NoEligibleCluster, f"has no cluster to go to: {detail}. Correct spec.placement.")
