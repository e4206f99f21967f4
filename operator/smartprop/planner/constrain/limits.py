"""How many more replicas a workload's rules allow in each cluster, and the request for the agent."""

from collections import Counter
from dataclasses import replace

from smartprop.api.record import Split
from smartprop.cluster.arrays import Ints
from smartprop.planner.constrain.decision import Constraints, Decision
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.suitability import suitability_costs
from smartprop.scheduling.mask import limits
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.spread import Spread, default_cap


def why_closed(decision: Decision, cluster: str, cycle: Cycle) -> str:
    """Why a cluster gets no more replicas, whatever its capacity."""
    info, eligibility, kept = decision.info, decision.eligibility, cycle.disruptions.kept
    if cluster in eligibility.closed:
        return eligibility.closed[cluster]
    if cluster in decision.policy.spec.held_clusters:
        return "held by spec.suspension"
    if rooted := _why_rooted(decision, cluster):
        return rooted
    # Summaries are for a workload that has nowhere else to start.
    if cluster in cycle.stale and (info.counts or any(map(cycle.sees, eligibility.open))):
        return "no trusted metrics"
    if info.binding and cluster in info.binding.evicting:
        return "Karmada is evicting the workload"
    # A new count rescales both ReplicaSets, which can stop old pods. Only an outage is worth that.
    report = info.report(cluster)
    if info.counts and report.rolling and not decision.lost:
        return "in the middle of a rollout"
    if report.rejected:
        return "refusing the workload; see its ResourceBinding"
    if cluster in decision.refused or decision.record.avoid.get(cluster, 0) > cycle.now:
        return "replicas do not start there; see the pods' events, and any quota"
    owner, priority = kept.get(cluster, (info.ref, 0))
    yields = owner != info.ref and decision.policy.spec.priority <= priority and not decision.lost
    if yields and not kept.keys() >= set(eligibility.open):
        return "keeping its free room for a workload that waits, for some minutes"
    return f"at maxReplicasPerCluster, {decision.limit}" if decision.split[cluster] >= decision.limit else ""


def _why_rooted(decision: Decision, cluster: str) -> str:
    info = decision.info
    if info.counts:
        paused = info.workload.paused and not decision.split[cluster]
        return "new to it, and a paused Deployment starts no pods there" if paused else ""
    if not info.pods or cluster in info.pods or decision.movable or info.workload.indivisible:
        return ""
    return "without its volumes" if info.pods.keys() & decision.eligibility.allowed else ""


def caps_of(decision: Decision, cycle: Cycle) -> Split:
    return {
        name: decision.limit - decision.split[name]
        for name in decision.eligibility.allowed
        if not why_closed(decision, name, cycle) and name not in decision.unschedulable
    }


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
