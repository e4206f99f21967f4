"""Bounds: which assigned replicas cannot start."""

from collections.abc import Callable
from functools import cache

from smartprop.api.record import Split
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import least_demand_of, room_by_name
from smartprop.planner.observe.workloads import Presence

# A member's scheduler retries within this, so a pod that waits longer beside free room has a hidden cause.
PATIENCE = 8
# Longer when the room is still held by pods that are on their way out.
LONG_PATIENCE = 90


def find_blocked(presence: Presence, cycle: Cycle) -> None:
    likely = cache(lambda: room_by_name(cycle.soon, cycle.layout, cycle.demand(presence)))
    most = cache(lambda: room_by_name(cycle.soon, cycle.layout, least_demand_of(presence, cycle.layout)))
    for cluster, count in presence.counts.items():
        waiting = count - presence.floor(cluster)
        if waiting <= 0 or not cycle.sees(cluster) or presence.report(cluster).rolling:
            continue
        no_room = min(_lacking_room(presence, cluster, likely, most), waiting)
        failing = min(_failing(presence, cluster), waiting)
        if (failing > no_room and _out_of_patience(presence, cluster, cycle)) or (
            failing and no_room and _fails_to_grow(presence, cluster, cycle)
        ):
            presence.blocked[cluster] = presence.refused[cluster] = failing
        elif no_room:
            presence.blocked[cluster] = no_room


def _lacking_room(
    presence: Presence, cluster: str, likely: Callable[[], Split], most: Callable[[], Split]
) -> int:
    """Counted as if this workload went first, since the member binds pods in its own order."""
    # `soon` leaves out all pods of a workload that has some terminating, though only those will go.
    needed = presence.counts[cluster] - (0 if presence.terminating(cluster) else presence.bound(cluster))
    failing = _failing(presence, cluster)
    shown = failing and min(needed - likely().get(cluster, 0), failing)
    certain = 0 if presence.pod_overridden else needed - most().get(cluster, 0)
    return max(shown, certain, 0)


def _failing(presence: Presence, cluster: str) -> int:
    report = presence.report(cluster)
    if report.rejected:
        return presence.counts[cluster]
    return presence.unschedulable(cluster) + (report.uncreated if presence.reported_current(cluster) else 0)


def _out_of_patience(presence: Presence, cluster: str, cycle: Cycle) -> bool:
    demand, layout = cycle.demand(presence), cycle.layout
    now, soon = (room_by_name(nodes, layout, demand).get(cluster, 0) for nodes in (layout.nodes, cycle.soon))
    patience = LONG_PATIENCE if soon and not now else PATIENCE
    # Any progress starts the wait again.
    state = presence.counts[cluster], presence.floor(cluster), presence.report(cluster).replicas, patience
    return cycle.timers.age("failing", presence.ref, cluster, state) >= patience


def _fails_to_grow(presence: Presence, cluster: str, cycle: Cycle) -> bool:
    patience = cycle.growth.patience(presence, cluster)
    state = len(cycle.layout.members[cluster].nodes)
    return bool(patience) and cycle.timers.age("growing", presence.ref, cluster, state) >= patience


def rollout_is_stuck(presence: Presence, cluster: str, cycle: Cycle) -> bool:
    """It has pods that get no node or are never created, and makes no progress."""
    report, unschedulable = presence.report(cluster), presence.unschedulable(cluster)
    if not (report.rolling and presence.reported_current(cluster) and cycle.sees(cluster)):
        return False
    if not (unschedulable or report.uncreated):
        return False
    patience = max(_rollout_patience(presence, cluster), cycle.growth.patience(presence, cluster))
    state = report.generation, report.replicas, report.updated, report.ready, report.available
    return cycle.timers.age("rollout", presence.ref, cluster, state) >= patience


def _rollout_patience(presence: Presence, cluster: str) -> int:
    """Pods that are starting or stopping usually free the way. Old ones that crash never will."""
    report, unschedulable = presence.report(cluster), presence.unschedulable(cluster)
    unavailable = report.replicas - report.available > unschedulable
    if presence.terminating(cluster) or (unavailable and report.updated > unschedulable):
        return presence.workload.progress_seconds
    return LONG_PATIENCE if unavailable else PATIENCE
