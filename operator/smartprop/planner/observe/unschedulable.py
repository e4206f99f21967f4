"""Which assigned replicas cannot start."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from smartprop.api.record import Split
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.faults import creation_failure, is_own_fault, missing_pods
from smartprop.planner.observe.history import Stall
from smartprop.planner.observe.requirements import capacity_by_name, least_requirements_of
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.timing import Since, lasting

# A member's scheduler retries within this, so a pod that waits longer where it fits has a hidden cause.
PATIENCE = 8
# Longer when the capacity is still held by pods that are on their way out.
LONG_PATIENCE = 90


class Stuck(NamedTuple):
    """By cluster, the replicas that cannot start, and those of them that the nodes had capacity for."""

    unschedulable: Split
    refused: Split


NOT_STUCK = Stuck({}, {})


def find_stuck(info: WorkloadInfo, cycle: Cycle) -> tuple[Stuck, Since[Stall]]:
    likely = cache(lambda: capacity_by_name(cycle.soon, cycle.layout, cycle.requirements(info)))
    most = cache(
        lambda: capacity_by_name(cycle.soon, cycle.layout, least_requirements_of(info, cycle.layout))
    )
    stuck, stalls = Stuck({}, {}), dict[Stall, float]()
    for cluster, count in info.counts.items():
        waiting = count - info.floor(cluster)
        if waiting <= 0 or not cycle.sees(cluster) or info.report(cluster).rolling:
            continue
        lacking = min(_lacking_capacity(info, cluster, likely, most, cycle), waiting)
        failing = min(_failing(info, cluster, cycle), waiting)
        patience = _beside_free_capacity(info, cluster, cycle) if failing > lacking else {}
        patience |= _waiting_for_nodes(info, cluster, cycle) if failing and lacking else {}
        stalls |= lasting(cycle.history.stalls, patience, cycle.now)
        # A member that refuses updates reports nothing, so only a later look shows what it has started.
        seen = cycle.layout.members[cluster].observed_at if info.report(cluster).rejected else cycle.now
        if any(stalls[stall] <= min(cycle.now - seconds, seen) for stall, seconds in patience.items()):
            stuck.unschedulable[cluster] = stuck.refused[cluster] = failing
        elif lacking:
            stuck.unschedulable[cluster] = lacking
    return stuck, stalls


def _lacking_capacity(
    info: WorkloadInfo, cluster: str, likely: Callable[[], Split], most: Callable[[], Split], cycle: Cycle
) -> int:
    """Counted as if this workload went first, since the member binds pods in its own order."""
    # `soon` leaves out all pods of a workload that has some terminating, though only those will go.
    needed = info.counts[cluster] - (0 if info.terminating(cluster) else info.bound(cluster))
    failing = _failing(info, cluster, cycle)
    shown = failing and min(needed - likely().get(cluster, 0), failing)
    certain = 0 if info.sizes_differ or info.untraced else needed - most().get(cluster, 0)
    return max(shown, certain, 0)


def _failing(info: WorkloadInfo, cluster: str, cycle: Cycle) -> int:
    report = info.report(cluster)
    if report.rejected:
        return info.counts[cluster]
    if creation_failure(info, cluster, cycle):
        return info.pending(cluster) + missing_pods(info, cluster)
    return info.pending(cluster) + (report.uncreated if info.reported_current(cluster) else 0)


def _beside_free_capacity(info: WorkloadInfo, cluster: str, cycle: Cycle) -> dict[Stall, int]:
    """The stall and the seconds that it may last, like the next two."""
    replica, layout = cycle.requirements(info), cycle.layout
    now, soon = (
        capacity_by_name(nodes, layout, replica).get(cluster, 0) for nodes in (layout.nodes, cycle.soon)
    )
    patience = LONG_PATIENCE if soon and not now else PATIENCE
    # The source shows a new pod before Karmada's report does.
    created = info.report(cluster).replicas, sum(group.unbound for group in info.pods.get(cluster, ()))
    progress = info.counts[cluster], info.floor(cluster), created, patience
    return {Stall(info.ref, cluster, progress): patience}


def _waiting_for_nodes(info: WorkloadInfo, cluster: str, cycle: Cycle) -> dict[Stall, int]:
    patience = cycle.free.autoscaling.patience(info, cluster)
    return (
        {Stall(info.ref, cluster, (len(cycle.layout.members[cluster].nodes),)): patience} if patience else {}
    )


def stalled_rollout(info: WorkloadInfo, cluster: str, cycle: Cycle) -> dict[Stall, int]:
    """For a rollout with pods that get no node, or are never created, where another cluster could help."""
    report = info.report(cluster)
    if not (report.rolling and info.reported_current(cluster) and cycle.sees(cluster)):
        return {}
    if not (info.pending(cluster) or report.uncreated) or is_own_fault(info, cluster, cycle):
        return {}
    patience = max(_rollout_patience(info, cluster), cycle.free.autoscaling.patience(info, cluster))
    progress = report.generation, report.replicas, report.updated, report.ready, report.available
    return {Stall(info.ref, cluster, progress): patience}


def _rollout_patience(info: WorkloadInfo, cluster: str) -> int:
    """Pods that are starting or stopping usually free the way. Old ones that crash never will."""
    report, unschedulable = info.report(cluster), info.pending(cluster)
    unavailable = report.replicas - report.available > unschedulable
    if info.terminating(cluster) or (unavailable and report.updated > unschedulable):
        return info.workload.progress_seconds
    return LONG_PATIENCE if unavailable else PATIENCE
