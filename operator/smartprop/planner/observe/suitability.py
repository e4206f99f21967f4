"""Learns where pods start when a source hides node labels, and orders those clusters by it."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import cache

import numpy as np

from smartprop.cluster.arrays import Floats
from smartprop.cluster.filters.registry import admission_key
from smartprop.cluster.layout import Layout
from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import capacity_by_name
from smartprop.planner.observe.unschedulable import NOT_STUCK, Stuck
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.scheduling.scoring.costs import Costs
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.scoring.units import pods_per_share
from smartprop.scheduling.suitability.evidence import Evidence, Sightings
from smartprop.scheduling.suitability.node_constraints import NodeConstraints, constraints_of
from smartprop.workloads.pod.spec import PodSpec
from smartprop.workloads.workload import Ref

# No objective is worth a replica that does not start.
_WEIGHT = 1e4


def learn_suitability(stuck: Mapping[Ref, Stuck], cycle: Cycle) -> Evidence:
    return cycle.history.evidence.including(_sightings(stuck, cycle), cycle.now).refitted()


def suitability_costs(info: WorkloadInfo, cycle: Cycle) -> Costs:
    return {} if info.pod_overridden else costs_from(cycle.history.evidence, info.workload.pod, cycle.layout)


def costs_from(evidence: Evidence, pod: PodSpec, layout: Layout) -> Costs:
    """A charge for each replica sent where it is not expected to start. None where labels are visible."""
    if not (pod.node_selector or pod.node_terms) or not evidence.records:
        return {}

    @cache
    def failure_chances() -> Floats:
        constraints = constraints_of(pod)
        return np.array(
            [
                evidence.failure_chance(constraints, name) if _hides_labels(layout, name, pod) else 0
                for name in layout.members
            ]
        )

    def unsuitability(options: Options, table: Table) -> Floats:
        replicas = np.arange(options.allowed.shape[1], dtype=np.float64)
        return np.outer(failure_chances(), replicas) * max(pods_per_share(options, table), 1)

    return {unsuitability: _WEIGHT}


def _hides_labels(layout: Layout, cluster: str, pod: PodSpec) -> bool:
    return bool(layout.hidden_labels(pod, [cluster]))


def _sightings(stuck: Mapping[Ref, Stuck], cycle: Cycle) -> Sightings:
    sightings: dict[str, dict[NodeConstraints, bool]] = defaultdict(dict)
    hidden = any(member.exported_labels is not None for member in cycle.layout.members.values())
    for alike in _by_constraints(cycle.history.infos) if hidden else ():
        pod = alike[0].workload.pod
        constraints = constraints_of(pod)
        for cluster in sorted({name for info in alike for name in info.counts}):
            if cycle.sees(cluster) and _hides_labels(cycle.layout, cluster, pod):
                there = [info for info in alike if cluster in info.counts]
                refused = (info for info in there if cluster in stuck.get(info.ref, NOT_STUCK).refused)
                # Beside a like pod that runs, a failure only shows that the matching nodes are full.
                started = any(_started(info, cluster) for info in there)
                if started or any(_failed(info, cluster, cycle) for info in refused):
                    sightings[cluster][constraints] = started or sightings[cluster].get(constraints, False)
    return sightings


def _by_constraints(infos: Indexer[Ref, WorkloadInfo]) -> list[list[WorkloadInfo]]:
    groups = sorted(infos.by(_constraints_key).values(), key=min)
    return [[group[ref] for ref in sorted(group)] for group in groups]


def _constraints_key(info: WorkloadInfo) -> list[Hashable]:
    """Leaves out overridden pods, whose constraints in the members may not be the template's."""
    pod = info.workload.pod
    return [admission_key(pod)] if (pod.node_selector or pod.node_terms) and not info.pod_overridden else []


def _runs_the_template(info: WorkloadInfo, cluster: str) -> bool:
    """A Job's template cannot change."""
    return bool(info.indivisible) or (info.reported_current(cluster) and not info.report(cluster).rolling)


def _started(info: WorkloadInfo, cluster: str) -> bool:
    """Karmada's ready count, since a lagging source may still show the last template's pods as bound."""
    running = info.floor(cluster) if info.indivisible else info.report(cluster).ready
    return running > 0 and _runs_the_template(info, cluster)


def _failed(info: WorkloadInfo, cluster: str, cycle: Cycle) -> bool:
    """The scheduler refused every pod though they would fit. Under a quota no pod is even created."""
    if not info.pending(cluster) or info.floor(cluster):
        return False
    roomy = capacity_by_name(cycle.layout.nodes, cycle.layout, cycle.requirements(info))
    return cluster in roomy and _runs_the_template(info, cluster) and not _has_other_rules(info.workload.pod)


def _has_other_rules(pod: PodSpec) -> bool:
    """Any of these may be the cause, and says nothing about other pods with the same node constraints."""
    return any([pod.unmodelled_rules, pod.pod_affinity, pod.anti_affinity, pod.spreads, pod.host_ports])
