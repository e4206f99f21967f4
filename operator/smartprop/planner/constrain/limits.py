"""How many more replicas a workload's rules allow in each cluster, and the request for the agent."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from smartprop.api.record import Split
from smartprop.cluster.arrays import Ints
from smartprop.planner.constrain.decision import Constraints, Decision
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.faults import standing_refusals, words_in
from smartprop.planner.observe.suitability import suitability_costs
from smartprop.scheduling.mask import limits
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.spread import Spread, default_cap


def why_closed(decision: Decision, cluster: str, cycle: Cycle) -> str:
    """Why a cluster gets no more replicas, whatever its capacity."""
    if cluster in decision.eligibility.closed:
        return decision.eligibility.closed[cluster]
    return next((why for names, why in _closures(decision, {cluster}, cycle) if cluster in names), "")


def caps_of(decision: Decision, cycle: Cycle) -> Split:
    eligibility, limit = decision.eligibility, decision.limit
    closures = _closures(decision, set(eligibility.allowed), cycle)
    closed = {*eligibility.closed, *decision.unschedulable}.union(*(names for names, _ in closures))
    return {name: limit - decision.split.get(name, 0) for name in eligibility.allowed if name not in closed}


def _closures(decision: Decision, among: set[str], cycle: Cycle) -> Iterator[tuple[Collection[str], str]]:
    """The clusters that each rule closes, and why. Few rules have to look at every cluster."""
    info, eligibility, split = decision.info, decision.eligibility, decision.split
    yield decision.policy.spec.held_clusters, "held by spec.suspension"
    yield from _rooted(decision, among)
    # Summaries are for a workload that has nowhere else to start.
    if (stale := among.intersection(cycle.stale)) and (info.counts or any(map(cycle.sees, eligibility.open))):
        yield stale, "no trusted metrics"
    if info.binding:
        yield info.binding.evicting, "Karmada is evicting the workload"
        reports = info.binding.reports
        # A new count rescales both ReplicaSets, which can stop old pods. Only an outage is worth that.
        if info.counts and not decision.lost:
            yield [name for name, each in reports.items() if each.rolling], "in the middle of a rollout"
    yield from _refusing(decision, among, cycle)
    if (kept := cycle.disruptions.kept) and not (decision.lost or kept.keys() >= set(eligibility.open)):
        own = decision.policy.spec.priority
        others = [name for name, (owner, priority) in kept.items() if owner != info.ref and own <= priority]
        yield others, "keeping its free room for a workload that waits, for some minutes"
    limit = decision.limit
    yield [name for name, count in split.items() if count >= limit], f"at maxReplicasPerCluster, {limit}"


def _refusing(decision: Decision, among: set[str], cycle: Cycle) -> Iterator[tuple[Collection[str], str]]:
    info = decision.info
    rejecting = [name for name, each in info.binding.reports.items() if each.rejected] if info.binding else []
    avoided = [name for name, until in decision.record.avoid.items() if until > cycle.now]
    for name in among.intersection((*rejecting, *decision.refused, *avoided)):
        fault = words_in(info, name, cycle) or standing_refusals(info, cycle).get(name)
        yield (
            [name],
            "not starting its replicas" + (f": {fault.words}" if fault else "; see the events there"),
        )


def _rooted(decision: Decision, among: set[str]) -> Iterator[tuple[Collection[str], str]]:
    info = decision.info
    if info.counts and info.workload.paused:
        yield among.difference(+decision.split), "new to it, and a paused Deployment starts no pods there"
    if info.counts or not info.pods or decision.movable or info.workload.indivisible:
        return
    if info.pods.keys() & decision.eligibility.allowed:
        yield among.difference(info.pods), "without its volumes"


def request_for(
    decision: Decision, count: int, caps: Split, cycle: Cycle, staying: Split | None = None
) -> PlacementRequest:
    """`staying` is what these replicas join: by default, the split less its reassignable replicas."""
    spec, info = decision.policy.spec, decision.info
    rebalances = (
        spec.rebalance.enabled and decision.movable and bool(decision.surge or decision.workload.replicas > 1)
    )
    staying = decision.split - Counter(decision.reassignable) if staying is None else staying
    kept = cycle.layout.per_cluster(staying)
    request = PlacementRequest(
        cycle.requirements(info),
        count,
        cycle.layout.per_cluster(caps),
        whole=decision.whole,
        priority=spec.priority,
        costs={
            **cycle.objectives.costs(spec.objective, movable=rebalances),
            **suitability_costs(info, cycle),
            **cycle.profiles.costs(spec),
        },
        headroom=(spec.placement.headroom_percent or 0) / 100,
        soft_cap=default_cap(decision.workload.replicas, kept) if decision.spreads_by_default else None,
        spread=spread_of(decision, kept),
    )
    if spec.placement.aggregated and not decision.whole:
        request = replace(request, aggregated=kept > 0)
    if not decision.eligibility.grouped:
        return request
    fixed = limits(cycle.nodes, request)
    grown = (fixed + cycle.free.autoscaling.capacity(info)).clip(0, request.cap)
    return replace(request, groups=decision.eligibility.groups_for(kept, fixed, grown, count))


def spread_of(constraints: Constraints, staying: Ints) -> Spread | None:
    groupings = constraints.eligibility.groupings
    least = constraints.least_per_cluster
    if constraints.whole or not (groupings or least):
        return None
    return Spread(tuple(groupings), least, staying)
