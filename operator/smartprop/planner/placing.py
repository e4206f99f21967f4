"""Order and choose: finds nodes for new replicas, and for those that cannot start where they are."""

from collections import Counter
from dataclasses import dataclass, replace

from smartprop.agent.burst import plan_burst
from smartprop.api.memory import Split
from smartprop.planner.case import Case
from smartprop.planner.cycle import Cycle
from smartprop.planner.findings import Reason
from smartprop.planner.promises import Arrival, counted_twice
from smartprop.planner.redirects import redirect
from smartprop.planner.release import safe_to_release
from smartprop.planner.room import room_by_name


@dataclass(eq=False)
class _Need:
    case: Case
    count: int
    caps: Split
    # Room that the workload's own surplus pods are holding.
    reclaimed: Counter[str]


def place(cases: list[Case], under_way: list[Arrival] | None, cycle: Cycle) -> None:
    """With `under_way`, only as many new workloads are released as cannot take each other's room."""
    needs = [need for case in cases if (need := _need_of(case, cycle))]
    asks = [need.case.ask(need.count - need.reclaimed.total(), need.caps, cycle) for need in needs]
    placements = plan_burst(cycle.nodes, asks, cycle.table) if asks else []
    arrivals = [Arrival(asks[item.index].demand, item.counts, item.per_node) for item in placements]
    released = len(arrivals) if under_way is None else safe_to_release(under_way, arrivals, cycle.nodes)
    for turn, (placement, arrival) in enumerate(zip(placements, arrivals, strict=True)):
        need = needs[placement.index]
        need.case.turn = turn
        cycle.nodes = cycle.nodes.with_pods(arrival.demand, arrival.per_node)
        found = need.reclaimed + Counter(cycle.layout.by_name(arrival.counts))
        if need.case.presence.counts:
            redirect(need.case, found, cycle)
        elif found.total() < need.count and counted_twice(need.caps, cycle):
            need.case.report(
                Reason.WaitingForTurn, "waits for Karmada's summaries to show recent placements."
            )
        elif turn < released or not found:
            _start(need, found, cycle)
        else:
            need.case.report(Reason.WaitingForTurn, "waits for larger pods to take their nodes first.")


def _need_of(case: Case, cycle: Cycle) -> _Need | None:
    count = sum(case.loose.values()) if case.presence.counts else case.workload.replicas
    if case.frozen or not count:
        return None
    caps = case.caps(cycle)
    if not caps:
        if not case.presence.counts:
            _report_nowhere(case, cycle)
        return None
    reclaimed = _reclaim(case, count, caps)
    if case.whole and reclaimed:
        home, kept = reclaimed.most_common(1)[0]
        caps, reclaimed = {home: caps[home]}, Counter({home: kept})
    return _Need(case, count, dict(Counter(caps) - reclaimed), reclaimed)


def _reclaim(case: Case, count: int, caps: Split) -> Counter[str]:
    """A workload's own pods are not counted against it: after a scale-down they still show on the nodes."""
    presence, reclaimed = case.presence, Counter[str]()
    for cluster, cap in caps.items():
        if not presence.report(cluster).rolling:
            surplus = presence.bound(cluster) + presence.terminating(cluster) - case.split[cluster]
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
        case.split[name] += min(need.count - case.split.total(), case.limit - case.split[name])
    case.split[candidates[0]] += need.count - case.split.total()


def _report_nowhere(case: Case, cycle: Cycle) -> None:
    case.unplaced = case.workload.replicas
    causes = [f"{name} is {case.obstacle(name, cycle)}" for name in case.eligibility.allowed[:10]]
    unknown = [f"{name} does not exist" for name in case.eligibility.unknown[:10]]
    detail = "; ".join(unknown + causes) or "none matches clusterAffinity"
    case.report(Reason.NoEligibleCluster, f"has no cluster to go to: {detail}. Correct spec.placement.")
