"""Bounds: replicas in clusters that are not Ready or have left."""

from smartprop.cluster.clusters import Cluster
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.findings import Reason, show_time
from smartprop.planner.observe.cycle import Cycle

# Failures this close together have one cause, and it may be the control plane's own network.
_SAME_OUTAGE = 300


def lost_together(cycle: Cycle) -> set[str]:
    """The clusters of any outage that took most of the fleet."""
    clusters = cycle.snapshot.clusters
    down = [cluster for cluster in clusters.values() if not cluster.ready and not cluster.deleted_at]
    together = {cluster.name for cluster in down if _fell_with_most(cluster, down, len(clusters))}
    for name in together:
        cycle.timers.restart("outage", name)
    vanished = {name for info in cycle.unsteady for name in info.dispatched} - set(clusters)
    return together | (vanished if len(vanished) > len(clusters) else set())


def _fell_with_most(cluster: Cluster, down: list[Cluster], fleet_size: int) -> bool:
    peers = sum(abs(other.since - cluster.since) <= _SAME_OUTAGE for other in down)
    long_gone = sum(other.since < cluster.since - _SAME_OUTAGE for other in down)
    return peers > max((fleet_size - long_gone) / 2, 1)


def bound_by_outages(decision: Decision, together: set[str], cycle: Cycle) -> None:
    info, clusters = decision.info, cycle.snapshot.clusters
    if stricken := sorted(together & {*info.counts, *info.dispatched}):
        decision.frozen = True
        decision.untouchable |= any(name not in clusters for name in stricken)
        decision.report(
            Reason.MostClustersLost,
            f"stays as it is: most clusters failed at once ({', '.join(stricken)}), so they may only be cut "
            "off from Karmada. Restore the connection, or unjoin those that are gone.",
        )
    elif info.weights and not info.counts and decision.workload.replicas and not decision.movable:
        decision.frozen = decision.untouchable = True
        _report_stranded(decision, ", ".join(info.weights), "has left")
    else:
        for name in info.counts:
            if not clusters[name].ready:
                _bound_in(decision, clusters[name], cycle)


def _bound_in(decision: Decision, cluster: Cluster, cycle: Cycle) -> None:
    name, count, wait = (
        cluster.name,
        decision.split[cluster.name],
        decision.policy.spec.failover_after_seconds,
    )
    since = cluster.since
    if cycle.timers.running("outage", name):
        # Clusters come back one by one, so the last ones get a full wait after the first.
        since = max(since, cycle.timers.since("outage", name))
    if not decision.movable:
        _report_stranded(decision, name, "is not Ready")
        return
    if cycle.now - since >= wait:
        decision.reassignable[name] = count
        decision.lost.add(name)
        return
    when = f"at {show_time(since + wait)}, after spec.failoverAfterSeconds"
    outlook = "They stay there while its split is frozen" if decision.frozen else f"Failover starts {when}"
    decision.report(
        Reason.WaitingForFailover,
        f"has {count} of {decision.workload.replicas} replicas in {name}, which is not Ready. {outlook}.",
    )
    if not decision.workload.stateful and (report := decision.info.report(name)).known:
        # What a scale-up has sent there since its last report never arrived.
        decision.reassignable[name] = max(count - report.replicas, 0)


def _report_stranded(decision: Decision, cluster: str, state: str) -> None:
    decision.report(
        Reason.ClusterLost,
        f"stays with its volumes in {cluster}, which {state} and may still be running it. "
        "Restore the cluster, or set spec.stateful.move to start it elsewhere.",
    )
