"""Bounds: replicas in clusters that are not Ready or have left."""

from smartprop.cluster.clusters import Cluster
from smartprop.planner.constrain.decision import Case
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
    vanished = {name for presence in cycle.unsteady for name in presence.dispatched} - set(clusters)
    return together | (vanished if len(vanished) > len(clusters) else set())


def _fell_with_most(cluster: Cluster, down: list[Cluster], fleet_size: int) -> bool:
    peers = sum(abs(other.since - cluster.since) <= _SAME_OUTAGE for other in down)
    long_gone = sum(other.since < cluster.since - _SAME_OUTAGE for other in down)
    return peers > max((fleet_size - long_gone) / 2, 1)


def bound_by_outages(case: Case, together: set[str], cycle: Cycle) -> None:
    presence, clusters = case.presence, cycle.snapshot.clusters
    if stricken := sorted(together & {*presence.counts, *presence.dispatched}):
        case.frozen = True
        case.untouchable |= any(name not in clusters for name in stricken)
        case.report(
            Reason.MostClustersLost,
            f"stays as it is: most clusters failed at once ({', '.join(stricken)}), so they may only be cut "
            "off from Karmada. Restore the connection, or unjoin those that are gone.",
        )
    elif presence.weights and not presence.counts and case.workload.replicas and not case.movable:
        case.frozen = case.untouchable = True
        _report_stranded(case, ", ".join(presence.weights), "has left")
    else:
        for name in presence.counts:
            if not clusters[name].ready:
                _bound_in(case, clusters[name], cycle)


def _bound_in(case: Case, cluster: Cluster, cycle: Cycle) -> None:
    name, count, wait = cluster.name, case.split[cluster.name], case.policy.spec.failover_after_seconds
    since = cluster.since
    if cycle.timers.running("outage", name):
        # Clusters come back one by one, so the last ones get a full wait after the first.
        since = max(since, cycle.timers.since("outage", name))
    if not case.movable:
        _report_stranded(case, name, "is not Ready")
        return
    if cycle.now - since >= wait:
        case.loose[name] = count
        case.lost.add(name)
        return
    when = f"at {show_time(since + wait)}, after spec.failoverAfterSeconds"
    outlook = "They stay there while its split is frozen" if case.frozen else f"Failover starts {when}"
    case.report(
        Reason.WaitingForFailover,
        f"has {count} of {case.workload.replicas} replicas in {name}, which is not Ready. {outlook}.",
    )
    if not case.workload.stateful and (report := case.presence.report(name)).known:
        # What a scale-up has sent there since its last report never arrived.
        case.loose[name] = max(count - report.replicas, 0)


def _report_stranded(case: Case, cluster: str, state: str) -> None:
    case.report(
        Reason.ClusterLost,
        f"stays with its volumes in {cluster}, which {state} and may still be running it. "
        "Restore the cluster, or set spec.stateful.move to start it elsewhere.",
    )
