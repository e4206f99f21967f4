"""Learns where pods start when a source hides node labels, and orders those clusters by it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import numpy as np

from smartprop.cluster.layout import Layout
from smartprop.cluster.nodes import Floats
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import room_by_name
from smartprop.planner.observe.workloads import Presence
from smartprop.scheduling.scoring.costs import Costs, pods_per_share
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.suitability.evidence import Evidence, Sightings
from smartprop.scheduling.suitability.node_constraints import Constraints, constraints_of
from smartprop.workloads.pod.spec import PodSpec

_TIMER = "suitability"
# No objective is worth a replica that does not start.
_WEIGHT = 1e4


def learn_suitability(cycle: Cycle) -> None:
    """Call once a cycle, after `find_blocked`. The evidence travels with the timers."""
    earlier: Evidence = cycle.timers.subject(_TIMER) or Evidence()
    cycle.timers.restart(_TIMER, subject=earlier.including(_sightings(cycle), cycle.now).refitted())


def suitability_costs(presence: Presence, cycle: Cycle) -> Costs:
    start = cycle.timers.starts.get((_TIMER,))
    if start is None or presence.pod_overridden:
        return {}
    return costs_from(start.subject, presence.workload.pod, cycle.layout)


def costs_from(evidence: Evidence, pod: PodSpec, layout: Layout) -> Costs:
    """A charge for each replica sent where it is not expected to start. None where labels are visible."""
    if not (pod.node_selector or pod.node_terms) or not evidence.records:
        return {}

    @cache
    def doubts() -> Floats:
        constraints = constraints_of(pod)
        return np.array(
            [
                evidence.doubt(constraints, name) if _hides_labels(layout, name, pod) else 0
                for name in layout.members
            ]
        )

    def unsuitability(options: Options, table: Table) -> Floats:
        replicas = np.arange(options.allowed.shape[1], dtype=np.float64)
        return np.outer(doubts(), replicas) * max(pods_per_share(options, table), 1)

    return {unsuitability: _WEIGHT}


def _hides_labels(layout: Layout, cluster: str, pod: PodSpec) -> bool:
    return bool(layout.hidden_labels(pod, [cluster]))


def _sightings(cycle: Cycle) -> Sightings:
    sightings: dict[str, dict[Constraints, bool]] = defaultdict(dict)
    for alike in _by_constraints(cycle.presences):
        pod = alike[0].workload.pod
        constraints = constraints_of(pod)
        for cluster in sorted({name for presence in alike for name in presence.counts}):
            if cycle.sees(cluster) and _hides_labels(cycle.layout, cluster, pod):
                there = [presence for presence in alike if cluster in presence.counts]
                # Beside a like pod that runs, a failure only shows that the matching nodes are full.
                started = any(_started(presence, cluster) for presence in there)
                if started or any(_failed(presence, cluster, cycle) for presence in there):
                    sightings[cluster][constraints] = started or sightings[cluster].get(constraints, False)
    return sightings


def _by_constraints(presences: list[Presence]) -> Iterable[list[Presence]]:
    """Leaves out overridden pods, whose constraints in the members may not be the template's."""
    groups = defaultdict(list)
    for presence in presences:
        pod = presence.workload.pod
        if (pod.node_selector or pod.node_terms) and not presence.pod_overridden:
            groups[pod.admission_key].append(presence)
    return groups.values()


def _runs_the_template(presence: Presence, cluster: str) -> bool:
    """A Job's template cannot change."""
    return bool(presence.job) or (presence.reported_current(cluster) and not presence.report(cluster).rolling)


def _started(presence: Presence, cluster: str) -> bool:
    """Karmada's ready count, since a lagging source may still show the last template's pods as bound."""
    running = presence.floor(cluster) if presence.job else presence.report(cluster).ready
    return running > 0 and _runs_the_template(presence, cluster)


def _failed(presence: Presence, cluster: str, cycle: Cycle) -> bool:
    """The scheduler refused every pod though the nodes have room. Under a quota no pod is even created."""
    if cluster not in presence.refused or not presence.unschedulable(cluster) or presence.floor(cluster):
        return False
    roomy = room_by_name(cycle.layout.nodes, cycle.layout, cycle.demand(presence))
    return (
        cluster in roomy
        and _runs_the_template(presence, cluster)
        and not _has_other_rules(presence.workload.pod)
    )


def _has_other_rules(pod: PodSpec) -> bool:
    """Any of these may be the cause, and says nothing about other pods with the same node constraints."""
    return any([pod.unmodelled_rules, pod.pod_affinity, pod.anti_affinity, pod.spreads, pod.host_ports])
