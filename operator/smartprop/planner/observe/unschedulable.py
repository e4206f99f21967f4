"""Bounds: which assigned replicas cannot start."""

from collections.abc import Callable
from functools import cache

from smartprop.api.record import Split
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import capacity_by_name, least_requirements_of
from smartprop.planner.observe.workloads import WorkloadInfo

# A member's scheduler retries within this, so a pod that waits longer beside free room has a hidden cause.
PATIENCE = 8
# Longer when the room is still held by pods that are on their way out.
LONG_PATIENCE = 90


def find_blocked(info: WorkloadInfo, cycle: Cycle) -> None:
    likely = cache(lambda: capacity_by_name(cycle.soon, cycle.layout, cycle.replica(info)))
    most = cache(
        lambda: capacity_by_name(cycle.soon, cycle.layout, least_requirements_of(info, cycle.layout))
    )
    for cluster, count in info.counts.items():
        waiting = count - info.floor(cluster)
        if waiting <= 0 or not cycle.sees(cluster) or info.report(cluster).rolling:
            continue
        no_room = min(_lacking_room(info, cluster, likely, most), waiting)
        failing = min(_failing(info, cluster), waiting)
        if (failing > no_room and _out_of_patience(info, cluster, cycle)) or (
            failing and no_room and _fails_to_grow(info, cluster, cycle)
        ):
            info.blocked[cluster] = info.refused[cluster] = failing
        elif no_room:
            info.blocked[cluster] = no_room


def _lacking_room(
    info: WorkloadInfo, cluster: str, likely: Callable[[], Split], most: Callable[[], Split]
) -> int:
    """Counted as if this workload went first, since the member binds pods in its own order."""
    # `soon` leaves out all pods of a workload that has some terminating, though only those will go.
    needed = info.counts[cluster] - (0 if info.terminating(cluster) else info.bound(cluster))
    failing = _failing(info, cluster)
    shown = failing and min(needed - likely().get(cluster, 0), failing)
    certain = 0 if info.pod_overridden else needed - most().get(cluster, 0)
    return max(shown, certain, 0)


def _failing(info: WorkloadInfo, cluster: str) -> int:
    report = info.report(cluster)
    if report.rejected:
        return info.counts[cluster]
    return info.pending(cluster) + (report.uncreated if info.reported_current(cluster) else 0)


def _out_of_patience(info: WorkloadInfo, cluster: str, cycle: Cycle) -> bool:
    replica, layout = cycle.replica(info), cycle.layout
    now, soon = (
        capacity_by_name(nodes, layout, replica).get(cluster, 0) for nodes in (layout.nodes, cycle.soon)
    )
    patience = LONG_PATIENCE if soon and not now else PATIENCE
    # Any progress starts the wait again.
    state = info.counts[cluster], info.floor(cluster), info.report(cluster).replicas, patience
    return cycle.timers.age("failing", info.ref, cluster, state) >= patience


def _fails_to_grow(info: WorkloadInfo, cluster: str, cycle: Cycle) -> bool:
    patience = cycle.autoscaling.patience(info, cluster)
    state = len(cycle.layout.members[cluster].nodes)
    return bool(patience) and cycle.timers.age("growing", info.ref, cluster, state) >= patience


def rollout_is_stuck(info: WorkloadInfo, cluster: str, cycle: Cycle) -> bool:
    """It has pods that get no node or are never created, and makes no progress."""
    report, unschedulable = info.report(cluster), info.pending(cluster)
    if not (report.rolling and info.reported_current(cluster) and cycle.sees(cluster)):
        return False
    if not (unschedulable or report.uncreated):
        return False
    patience = max(_rollout_patience(info, cluster), cycle.autoscaling.patience(info, cluster))
    state = report.generation, report.replicas, report.updated, report.ready, report.available
    return cycle.timers.age("rollout", info.ref, cluster, state) >= patience


def _rollout_patience(info: WorkloadInfo, cluster: str) -> int:
    """Pods that are starting or stopping usually free the way. Old ones that crash never will."""
    report, unschedulable = info.report(cluster), info.pending(cluster)
    unavailable = report.replicas - report.available > unschedulable
    if info.terminating(cluster) or (unavailable and report.updated > unschedulable):
        return info.workload.progress_seconds
    return LONG_PATIENCE if unavailable else PATIENCE
