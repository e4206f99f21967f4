"""Order and choose: finds nodes for new replicas, and for those that cannot start where they are."""

from collections import Counter
from dataclasses import dataclass, replace

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Case
from smartprop.planner.constrain.spreading import may_join
from smartprop.planner.findings import Reason
from smartprop.planner.observe.assumed import Arrival, counted_twice
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import room_by_name, without
from smartprop.planner.place.overflow import spill, spill_whole
from smartprop.planner.place.redirects import redirect
from smartprop.planner.place.release import safe_to_release, turns_to_release
from smartprop.scheduling.burst import plan_burst
from smartprop.scheduling.choice import choose
from smartprop.scheduling.followers import leaders_of
from smartprop.scheduling.mask import limits
from smartprop.scheduling.request import Ask
from smartprop.workloads.workload import Ref


@dataclass(eq=False)
class _Need:
    case: Case
    count: int
    caps: Split
    # Room that the workload's own surplus pods are holding.
    reclaimed: Counter[str]

    def ask(self, cycle: Cycle) -> Ask:
        staying = self.case.split - Counter(self.case.loose) + self.reclaimed
        return self.case.ask(self.count - self.reclaimed.total(), self.caps, cycle, staying)


def place(cases: list[Case], under_way: dict[Ref, Arrival] | None, cycle: Cycle) -> None:
    """With `under_way`, only as many new workloads are released as cannot take each other's room."""
    needs = [
        need for case in cases if not _still_waits(case, under_way, cycle) and (need := _need_of(case, cycle))
    ]
    asks = {need: need.ask(cycle) for need in needs}
    planned = _plan_together(asks, cycle)
    waiting = set() if under_way is None else _must_wait(planned, asks, under_way, cycle)
    for turn, need in enumerate([*planned, *(need for need in needs if need not in planned)]):
        case, arrival = need.case, planned.get(need)
        case.turn = turn
        found = _take_room(need, arrival, cycle)
        if found is None:
            _hold_back(case)
        elif case.presence.counts:
            redirect(case, found, cycle)
        elif found.total() < need.count and counted_twice(need.caps, cycle):
            case.report(Reason.WaitingForTurn, "waits for Karmada's summaries to show recent placements.")
        elif need not in waiting:
            _start(need, found, cycle)
            if arrival and under_way is not None:
                under_way[case.presence.ref] = arrival
        else:
            _wait(case, frozenset(under_way or ()) if len(waiting) == len(planned) else frozenset(), cycle)


def _must_wait(
    planned: dict[_Need, Arrival], asks: dict[_Need, Ask], under_way: dict[Ref, Arrival], cycle: Cycle
) -> set[_Need]:
    """One that headroom holds back never binds, so nobody may wait for it."""
    racing = [need for need in planned if need.case.presence.counts or not _would_use_headroom(need, cycle)]
    if not racing:
        return set()
    ahead, arrivals = [*under_way.values()], [planned[need] for need in racing]
    released = turns_to_release(ahead, arrivals, [asks[need] for need in racing], cycle.nodes)
    # A redirect never waits, so it cannot let others go first.
    if any(need.case.presence.counts for turn, need in enumerate(racing) if turn not in released):
        released = range(safe_to_release(ahead, arrivals, cycle.nodes))
    return {need for turn, need in enumerate(racing) if turn not in released}


def _plan_together(asks: dict[_Need, Ask], cycle: Cycle) -> dict[_Need, Arrival]:
    """In the order of release. Those that fit nowhere are left out: they would be searched every cycle."""
    leaders = leaders_of(list(asks.values()))
    hopeful = [
        need
        for index, (need, ask) in enumerate(asks.items())
        if ask.count and (leaders.get(index) or limits(cycle.nodes, ask).any())
    ]
    placements = plan_burst(cycle.nodes, [asks[need] for need in hopeful], cycle.table) if hopeful else []
    return {
        hopeful[item.index]: Arrival(asks[hopeful[item.index]].demand, item.counts, item.per_node)
        for item in placements
    }


def _take_room(need: _Need, arrival: Arrival | None, cycle: Cycle) -> Counter[str] | None:
    """What the plan found, and what clusters could add. None if headroom forbids a start."""
    case = need.case
    found = need.reclaimed + Counter(cycle.layout.by_name(arrival.counts) if arrival else {})
    short = need.count - found.total()
    if short and case.whole and (elsewhere := spill_whole(case, need.count, cycle)):
        return elsewhere
    if short and not case.whole:
        found += spill(case, short, found, cycle)
    if found.total() < need.count and not case.presence.counts and _would_use_headroom(need, cycle):
        return None
    if arrival:
        cycle.take(case.presence.ref, arrival.demand, arrival.per_node)
    return found


def _would_use_headroom(need: _Need, cycle: Cycle) -> bool:
    """Karmada divides the whole count, so a new workload's remainder starts wherever room appears."""
    ask = need.ask(cycle)
    if not ask.headroom:
        return False
    uncapped = replace(ask, cap=None if ask.cap is None else (ask.cap > 0) * ask.count)
    return int(choose(cycle.nodes, uncapped, cycle.table).sum()) < ask.count


def _hold_back(case: Case) -> None:
    case.unplaced, case.spilled = case.workload.replicas, Counter()
    case.report(
        Reason.DoesNotFit,
        f"waits whole: its {case.unplaced} replicas do not all fit outside headroomPercent, "
        f"{case.policy.spec.placement.headroom_percent}. Add nodes, or lower that or the replicas.",
    )


def _wait(case: Case, behind: frozenset[Ref], cycle: Cycle) -> None:
    cycle.timers.restart("turn", case.presence.ref, subject=behind)
    case.report(Reason.WaitingForTurn, "waits for larger pods to take their nodes first.")


def _still_waits(case: Case, under_way: dict[Ref, Arrival] | None, cycle: Cycle) -> bool:
    """Planning a burst again is wasted until one of the workloads ahead of it has its pods."""
    behind = cycle.timers.subject("turn", case.presence.ref)
    if not (behind and under_way and behind <= under_way.keys()) or case.frozen or case.presence.counts:
        return False
    _wait(case, behind, cycle)
    return True


def _need_of(case: Case, cycle: Cycle) -> _Need | None:
    count = sum(case.loose.values()) if case.presence.counts else case.workload.replicas
    if case.frozen or not count:
        return None
    caps = case.caps(cycle)
    if not caps:
        if not case.presence.counts:
            _report_nowhere(case, cycle)
        return None
    reclaimed = _reclaim(case, count, caps, cycle)
    if case.recommending and not case.presence.counts:
        caps = last_recommendation(case, caps, cycle) or caps
    if case.whole and reclaimed:
        home, kept = reclaimed.most_common(1)[0]
        caps, reclaimed = {home: caps[home]}, Counter({home: kept})
    return _Need(case, count, dict(Counter(caps) - reclaimed), reclaimed)


def last_recommendation(case: Case, caps: Split, cycle: Cycle) -> Split:
    """It stands while it fits, or noise in the load would rewrite the status for ever."""
    ref, free = case.presence.ref, room_by_name(cycle.nodes, cycle.layout, cycle.demand(case.presence))
    split: Split = case.policy.listed.get((ref.kind, ref.name), {}).get("split", {})
    fits = all(count <= min(caps.get(name, 0), free.get(name, 0)) for name, count in split.items())
    return split if fits and sum(split.values()) == case.workload.replicas else {}


def _reclaim(case: Case, count: int, caps: Split, cycle: Cycle) -> Counter[str]:
    """A workload's own pods are not counted against it: after a scale-down they still show on the nodes."""
    presence, reclaimed = case.presence, Counter[str]()
    if not presence.pods:
        return reclaimed
    layout, demand = cycle.layout, cycle.demand(presence)
    free = room_by_name(layout.nodes, layout, demand)
    freed = room_by_name(without(layout.nodes, layout, [presence.pods]), layout, demand)
    for cluster, cap in caps.items():
        surplus = freed.get(cluster, 0) - free.get(cluster, 0) - case.split[cluster]
        reclaimed[cluster] = max(min(surplus, cap, count - reclaimed.total()), 0)
    return +reclaimed


def _start(need: _Need, found: Counter[str], cycle: Cycle) -> None:
    """Karmada divides the whole count, so what does not fit waits where it has the best chance."""
    case = need.case
    case.split, case.unplaced = found, need.count - found.total()
    if not case.unplaced:
        return
    nodes, demand = cycle.layout.nodes, cycle.demand(case.presence)
    when_empty = room_by_name(replace(nodes, requested=nodes.requested * 0), cycle.layout, demand)
    candidates = sorted(
        list(found) if case.whole and found else case.caps(cycle) or found,
        key=lambda name: (-when_empty.get(name, 0), -len(cycle.layout.members[name].nodes), name),
    )
    for name in candidates[: 1 if case.whole else None]:
        if case.split.total() < need.count and may_join(case, name, cycle):
            case.split[name] += min(need.count - case.split.total(), case.limit - case.split[name])
    last_resort = next(
        (name for name in candidates if case.split[name]), next(iter(case.split), candidates[0])
    )
    case.split[last_resort] += need.count - case.split.total()


def _report_nowhere(case: Case, cycle: Cycle) -> None:
    case.unplaced = case.workload.replicas
    causes = [f"{name} is {case.obstacle(name, cycle)}" for name in case.eligibility.allowed[:10]]
    causes += [f"{name} is {why}" for name, why in case.eligibility.closed.items() if "spread" in why][:10]
    unknown = [f"{name} does not exist" for name in case.eligibility.unknown[:10]]
    detail = "; ".join(unknown + causes) or "none matches clusterAffinity"
    case.report(Reason.NoEligibleCluster, f"has no cluster to go to: {detail}. Correct spec.placement.")
