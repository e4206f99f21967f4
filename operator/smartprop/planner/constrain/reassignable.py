"""Replicas that may go elsewhere at once: they cannot start where they are, or their cluster is lost."""

from dataclasses import replace

from smartprop.api.record import Split
from smartprop.cluster.clusters import Cluster
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.gate import stays_behind, stricken_clusters
from smartprop.planner.findings import Reason, show_time
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.faults import is_own_fault


def with_reassignable(decision: Decision, cycle: Cycle) -> Decision:
    if not stricken_clusters(decision.info, cycle):
        for name in decision.info.counts:
            if not cycle.is_ready(name):
                decision = _in_outage(decision, cycle.snapshot.clusters[name], cycle)
    if not decision.in_force:
        return replace(decision, reassignable={}) if decision.reassignable else decision
    more = _unschedulable(decision, cycle) | (_unmet(decision, cycle) if cycle.settings.foresight else {})
    more = {name: count for name, count in more.items() if name not in decision.record.pinned}
    return replace(decision, reassignable=decision.reassignable | more) if more else decision


def failover_time(decision: Decision, cluster: Cluster, cycle: Cycle) -> float:
    """After an outage of most clusters they come back one by one, so the last ones get a full wait."""
    since = max(cluster.since, cycle.history.last_lost_together.get(cluster.name, 0))
    return since + decision.policy.spec.failover_after_seconds


def _in_outage(decision: Decision, cluster: Cluster, cycle: Cycle) -> Decision:
    name, count = cluster.name, decision.split[cluster.name]
    if not decision.movable:
        finding = stays_behind(decision.workload, name, "is not Ready")
        return replace(decision, findings=(*decision.findings, finding))
    due = failover_time(decision, cluster, cycle)
    pinned = name in decision.record.pinned
    if cycle.now >= due and not pinned:
        return replace(
            decision, reassignable=decision.reassignable | {name: count}, lost=decision.lost | {name}
        )
    if not (decision.workload.stateful or pinned) and (report := decision.info.report(name)).known:
        # What a scale-up has sent there since its last report never arrived.
        decision = replace(
            decision, reassignable=decision.reassignable | {name: max(count - report.replicas, 0)}
        )
    when = f"at {show_time(due)}, after spec.failoverAfterSeconds"
    outlook = "They stay there while its split is frozen" if decision.frozen else f"Failover starts {when}"
    outlook = "They stay there while spec.suspension holds it" if pinned else outlook
    return decision.reporting(
        Reason.WaitingForFailover,
        f"has {count} of {decision.workload.replicas} replicas in {name}, which is not Ready. {outlook}.",
    )


def _unschedulable(decision: Decision, cycle: Cycle) -> Split:
    """Where the evidence is recent enough to act on, and another cluster could do better."""
    info = decision.info
    return {
        cluster: count
        for cluster, count in decision.unschedulable.items()
        # A StatefulSet drops its highest ordinal, running or not, so it leaves only where nothing runs.
        if not info.workload.stateful or (decision.movable and count == decision.split[cluster])
        if info.has_answered(cluster) and cycle.has_evidence(info, cluster)
        if cluster in decision.banned
        or not (cluster in decision.refused and is_own_fault(info, cluster, cycle))
    }


def _unmet(decision: Decision, cycle: Cycle) -> Split:
    info = decision.info
    return {
        cluster: max(min(count, decision.split[cluster] - info.floor(cluster)), 0)
        for cluster, count in decision.unmet.items()
        if not info.workload.stateful and cycle.sees(cluster) and not info.report(cluster).rolling
    }
