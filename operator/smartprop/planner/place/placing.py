"""The fourth phase: clusters for new replicas, and for those that cannot start where they are."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import caps_of, request_for, why_closed
from smartprop.planner.constrain.pins import report_withheld
from smartprop.planner.constrain.rationing import flooded_namespaces
from smartprop.planner.constrain.spreading import may_join
from smartprop.planner.findings import Reason
from smartprop.planner.observe.assumed import Arrival, counted_twice
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import capacity_by_name, without
from smartprop.planner.place.overflow import overflow, overflow_whole
from smartprop.planner.place.redirects import in_proportion, park, redirect
from smartprop.planner.place.release import safe_to_release, turns_to_release
from smartprop.planner.place.turns import UnderWay, held_back, still_waits, waiting_behind
from smartprop.scheduling.burst import plan_hopeful
from smartprop.scheduling.choice import choose
from smartprop.scheduling.request import PlacementRequest
from smartprop.workloads.workload import Ref


@dataclass(frozen=True, eq=False)
class _Need:
    decision: Decision
    count: int
    caps: Split
    # Capacity that the workload's own surplus pods are holding.
    reclaimed: Counter[str]

    def request(self, cycle: Cycle) -> PlacementRequest:
        staying = self.decision.split - Counter(self.decision.reassignable) + self.reclaimed
        return request_for(self.decision, self.count - self.reclaimed.total(), self.caps, cycle, staying)


def place(decisions: list[Decision], under_way: UnderWay, cycle: Cycle) -> tuple[list[Decision], UnderWay]:
    """With `under_way`, only as many new workloads are released as cannot take each other's capacity."""
    placed, under_way = _place(decisions, under_way, cycle)
    # A workload has one need at a time, and a failover must not wait for the next cycle behind a scale.
    if failing_over := [
        _for_failover(each, placed[each.ref]) for each in decisions if each.added and each.lost
    ]:
        more, under_way = _place(failing_over, under_way, cycle)
        placed |= more
    return [report_withheld(park(each, cycle)) for each in placed.values()], under_way


def _for_failover(before: Decision, scaled: Decision) -> Decision:
    lost = {name: scaled.split[name] for name in sorted(before.lost & before.reassignable.keys())}
    return replace(scaled, added=Counter(), reassignable=lost)


def _place(
    decisions: list[Decision], under_way: UnderWay, cycle: Cycle
) -> tuple[dict[Ref, Decision], UnderWay]:
    placed, needs = {each.ref: each for each in decisions}, []
    for decision in decisions:
        if still_waits(decision, under_way):
            placed[decision.ref] = waiting_behind(decision, decision.earlier.behind, cycle)
        elif (need := _need_of(decision, cycle)) and (need.caps or need.reclaimed):
            needs.append(need)
        elif need and not decision.info.counts:
            placed[decision.ref] = _report_nowhere(decision, cycle)
    requests = {need: need.request(cycle) for need in needs}
    planned = _plan_together(requests, flooded_namespaces(decisions), cycle)
    line = {need: need.decision for need in planned}
    waiting = held_back(line, partial(_must_wait, planned, requests, cycle), under_way, cycle)
    released = dict(under_way or {})
    for turn, need in enumerate([*planned, *(need for need in needs if need not in planned)]):
        behind = frozenset(released if len(waiting) == len(planned) else ()) if need in waiting else None
        decision = placed[need.decision.ref] = replace(
            _meet(need, planned.get(need), behind, cycle), turn=turn
        )
        if need in planned and decision.split and not decision.info.counts:
            released[decision.ref] = planned[need]
    return placed, None if under_way is None else released


def _meet(need: _Need, arrival: Arrival | None, behind: frozenset[Ref] | None, cycle: Cycle) -> Decision:
    """With `behind`, a new workload takes its capacity and is not released yet."""
    found, overflowing = _find_capacity(need, arrival, cycle)
    decision, short = replace(need.decision, overflowing=overflowing), found.total() < need.count
    if short and not decision.info.counts and _would_use_headroom(need, cycle):
        return _hold_back(need.decision)
    if arrival and not (decision.whole and overflowing):
        cycle.free.take(decision.ref, arrival.replica, arrival.per_node)
    if decision.added:
        return _start(decision, found, need.count, cycle)
    if decision.info.counts:
        return redirect(decision, found, cycle)
    if short and counted_twice(need.caps, cycle):
        message = "waits for Karmada's summaries to show recent placements."
        return replace(decision, waits_for_turn=True).reporting(Reason.WaitingForTurn, message)
    if behind is not None:
        return waiting_behind(decision, behind, cycle)
    return _start(decision, found, need.count, cycle)


def _must_wait(
    planned: dict[_Need, Arrival],
    requests: dict[_Need, PlacementRequest],
    cycle: Cycle,
    needs: list[_Need],
    under_way: UnderWay,
) -> set[_Need]:
    """One that headroom holds back never binds, so nobody may wait for it."""
    if under_way is None:
        return set()
    racing = [need for need in needs if need.decision.info.counts or not _would_use_headroom(need, cycle)]
    if not racing:
        return set()
    ahead, arrivals = [*under_way.values()], [planned[need] for need in racing]
    released = turns_to_release(ahead, arrivals, [requests[need] for need in racing], cycle.nodes)
    # A redirect never waits, so it cannot let others go first.
    if any(need.decision.info.counts for turn, need in enumerate(racing) if turn not in released):
        released = safe_to_release(ahead, arrivals, cycle.nodes)
    return {need for turn, need in enumerate(racing) if turn not in released}


def _plan_together(
    requests: dict[_Need, PlacementRequest], flooded: set[str], cycle: Cycle
) -> dict[_Need, Arrival]:
    """In the order of release. Those that fit nowhere are left out."""
    needs, burst = list(requests), list(requests.values())
    hurried = any(need.decision.ref.namespace in flooded for need in needs)
    placements = (
        plan_hopeful(cycle.nodes, burst, cycle.table, cycle.settings.progress, hurried) if burst else []
    )
    return {
        needs[item.index]: Arrival(burst[item.index].replica, item.counts, item.per_node)
        for item in placements
    }


def _find_capacity(need: _Need, arrival: Arrival | None, cycle: Cycle) -> tuple[Counter[str], Counter[str]]:
    """What the plan found and what clusters could add, and the second alone."""
    found = need.reclaimed + Counter(cycle.layout.by_name(arrival.counts) if arrival else {})
    if not (short := need.count - found.total()):
        return found, Counter()
    if need.decision.whole:
        elsewhere, overflowing = overflow_whole(need.decision, need.count, cycle)
        return elsewhere or found, overflowing
    overflowing = overflow(need.decision, short, found, cycle)
    return found + overflowing, overflowing


def _would_use_headroom(need: _Need, cycle: Cycle) -> bool:
    """Karmada divides the whole count, so a new workload's remainder starts wherever capacity appears."""
    if not need.decision.policy.spec.placement.headroom_percent:
        return False
    request = need.request(cycle)
    uncapped = replace(request, cap=None if request.cap is None else (request.cap > 0) * request.count)
    return int(choose(cycle.nodes, uncapped, cycle.table).sum()) < request.count


def _hold_back(decision: Decision) -> Decision:
    replicas = decision.workload.replicas
    return replace(decision, unplaced=replicas).reporting(
        Reason.DoesNotFit,
        f"waits whole: its {replicas} replicas do not all fit outside headroomPercent, "
        f"{decision.policy.spec.placement.headroom_percent}. Add nodes, or lower that or the replicas.",
    )


def _need_of(decision: Decision, cycle: Cycle) -> _Need | None:
    if decision.added and not decision.frozen:
        return _need_of_added(decision, cycle)
    count = sum(decision.reassignable.values()) if decision.info.counts else decision.workload.replicas
    if decision.frozen or not count:
        return None
    if not (caps := caps_of(decision, cycle)):
        return _Need(decision, count, {}, Counter())
    reclaimed = _reclaim(decision, count, caps, cycle)
    if not decision.info.counts:
        caps = last_recommendation(decision, caps, cycle) or caps
    if decision.whole and reclaimed:
        home, kept = reclaimed.most_common(1)[0]
        caps, reclaimed = {home: caps[home]}, Counter({home: kept})
    left = {name: rest for name, cap in caps.items() if (rest := cap - reclaimed.get(name, 0)) > 0}
    return _Need(decision, count, left, reclaimed)


def _need_of_added(decision: Decision, cycle: Cycle) -> _Need | None:
    """As if Karmada had not sent them anywhere yet. With no cluster open, they stay where it has."""
    added = decision.added
    before = replace(
        decision,
        split=decision.split - added,
        reassignable={},
        unschedulable=Counter(decision.unschedulable) - added,
        waiting=decision.waiting - added,
        growing=Counter(),
    )
    if not (caps := caps_of(before, cycle)):
        return None
    cycle.free.give_back(
        decision.info, cycle.requirements(decision.info), cycle.layout.per_cluster(before.split)
    )
    return _Need(before, added.total(), caps, Counter())


def last_recommendation(decision: Decision, caps: Split, cycle: Cycle) -> Split:
    """It stands while it fits, or noise in the load would rewrite the status for ever."""
    if not (split := decision.recommended):
        return {}
    free = capacity_by_name(cycle.nodes, cycle.layout, cycle.requirements(decision.info))
    fits = all(count <= min(caps.get(name, 0), free.get(name, 0)) for name, count in split.items())
    return split if fits and sum(split.values()) == decision.workload.replicas else {}


def _reclaim(decision: Decision, count: int, caps: Split, cycle: Cycle) -> Counter[str]:
    """A workload's own pods are not counted against it: after a scale-down they still show on the nodes."""
    info, reclaimed = decision.info, Counter[str]()
    if not info.pods:
        return reclaimed
    layout, replica = cycle.layout, cycle.requirements(info)
    free = capacity_by_name(layout.nodes, layout, replica)
    freed = capacity_by_name(without(layout.nodes, layout, [info.pods]), layout, replica)
    for cluster, cap in caps.items():
        surplus = freed.get(cluster, 0) - free.get(cluster, 0) - decision.split[cluster]
        reclaimed[cluster] = max(min(surplus, cap, count - reclaimed.total()), 0)
    return +reclaimed


def _start(decision: Decision, found: Counter[str], count: int, cycle: Cycle) -> Decision:
    """Karmada divides the whole count, so what does not fit must wait in some cluster."""
    decision = replace(decision, split=decision.split + found, unplaced=count - found.total())
    if not decision.unplaced:
        return decision
    return in_proportion(decision, decision.split - decision.waiting, cycle) or _by_best_chance(
        decision, cycle
    )


def _by_best_chance(decision: Decision, cycle: Cycle) -> Decision:
    found, count = decision.split, decision.workload.replicas
    nodes, replica = cycle.layout.nodes, cycle.requirements(decision.info)
    when_empty = capacity_by_name(replace(nodes, requested=nodes.requested * 0), cycle.layout, replica)
    candidates = sorted(
        list(found) if decision.whole and found else caps_of(decision, cycle) or found,
        key=lambda name: (-when_empty.get(name, 0), -len(cycle.layout.members[name].nodes), name),
    )
    split = found.copy()
    for name in candidates[: 1 if decision.whole else None]:
        if split.total() < count and may_join(replace(decision, split=split), name, cycle):
            split[name] += min(count - split.total(), decision.limit - split[name])
    last_resort = next((name for name in candidates if split[name]), next(iter(split), candidates[0]))
    split[last_resort] += count - split.total()
    return replace(decision, split=split)


def _report_nowhere(decision: Decision, cycle: Cycle) -> Decision:
    eligibility = decision.eligibility
    causes = [f"{name} is {why_closed(decision, name, cycle)}" for name in eligibility.allowed[:10]]
    causes += [f"{name} is {why}" for name, why in eligibility.closed.items() if "spread" in why][:10]
    unknown = [f"{name} does not exist" for name in eligibility.unknown[:10]]
    detail = "; ".join(unknown + causes) or "none matches clusterAffinity"
    return replace(decision, unplaced=decision.workload.replicas).reporting(
        Reason.NoEligibleCluster, f"has no cluster to go to: {detail}. Correct spec.placement."
    )
