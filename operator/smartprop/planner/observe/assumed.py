"""Assumed replicas: assigned to a cluster, and not yet shown by its source. They take capacity first."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from smartprop.api.quantity import largest
from smartprop.api.record import Split
from smartprop.cluster.arrays import Ints, narrowed
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import without
from smartprop.planner.observe.unschedulable import Stuck
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.workloads.workload import Ref

# Karmada refreshes a cluster's summary every 10 s.
_SUMMARY_LAG = 20
# The longest that a released workload holds back those planned after it.
TURN_TIMEOUT = 10


@dataclass(frozen=True, eq=False)
class Arrival:
    replica: ReplicaRequirements
    counts: Ints
    per_node: Ints


@dataclass(frozen=True)
class Assumed:
    # Assumed replicas that found no node.
    unmet: dict[Ref, Split] = field(default_factory=dict)
    # Those that will find one when their cluster has grown.
    growing: dict[Ref, Split] = field(default_factory=dict)
    # Released moments ago, with pods not yet created: a later release could overtake them.
    under_way: dict[Ref, Arrival] = field(default_factory=dict)


def assume(stuck: Mapping[Ref, Stuck], cycle: Cycle) -> Assumed:
    assumed = Assumed()
    for info in sorted(cycle.unsteady, key=lambda item: (item.record.written_at, item.record.turn)):
        _assume_resize(info, cycle)
        to_come = _to_come(info, stuck[info.ref].refused, cycle)
        if not to_come:
            continue
        replica, counts = cycle.requirements(info), cycle.layout.per_cluster(to_come)
        per_node = bind(cycle.nodes, replica, counts)
        cycle.free.take(info.ref, replica, per_node)
        unmet = cycle.layout.by_name(counts - cycle.nodes.per_cluster(per_node))
        growing = assumed.growing[info.ref] = cycle.free.autoscaling.take(info, unmet)
        assumed.unmet[info.ref] = Counter(unmet) - Counter(growing)
        if _is_under_way(info, cycle):
            assumed.under_way[info.ref] = Arrival(replica, counts, narrowed(per_node))
    return assumed


def before(arrivals: list[Arrival], nodes: Nodes) -> Nodes:
    for arrival in arrivals:
        nodes = nodes.with_pods(arrival.replica, -arrival.per_node)
    return nodes


def _assume_resize(info: WorkloadInfo, cycle: Cycle) -> None:
    """Pods of a smaller template are being replaced, so nodes must hold either them or their successors."""
    size, resized_at = info.workload.pod.size, cycle.history.resized.get(info.ref)
    recently = resized_at is not None and cycle.now - resized_at < cycle.settings.max_data_age
    smaller = {
        cluster: [group for group in groups if largest(group.size, size) != group.size]
        for cluster, groups in info.pods.items()
        if recently or info.report(cluster).rolling
    }
    if info.pod_overridden or not any(smaller.values()):
        return
    counts = {cluster: sum(group.bound.total() for group in groups) for cluster, groups in smaller.items()}
    emptied, replica = (
        without(cycle.nodes, cycle.layout, [smaller]),
        replace(cycle.requirements(info), resident=None),
    )
    grown = emptied.with_pods(replica, bind(emptied, replica, cycle.layout.per_cluster(counts)))
    requested = np.maximum(grown.requested, cycle.nodes.requested)
    # The old pods keep their quota, ports and domains for as long as the rollout takes.
    cycle.free.nodes = replace(
        grown, requested=requested, ledger=cycle.nodes.ledger.spending_at_least(grown.ledger)
    )


def _to_come(info: WorkloadInfo, refused: Split, cycle: Cycle) -> Split:
    to_come = {}
    for cluster, assigned in info.assigned.items():
        if cycle.sees(cluster):
            to_come[cluster] = assigned - info.bound(cluster) - refused.get(cluster, 0)
        elif cluster in cycle.stale:
            to_come[cluster] = assigned - info.report(cluster).created * _is_summarised(info, cycle)
    return {cluster: count for cluster, count in to_come.items() if count > 0}


def counted_twice(clusters: Iterable[str], cycle: Cycle) -> bool:
    """Recent replicas are all assumed, though the cluster's summary may show them already."""
    stale = cycle.stale.keys() & clusters
    return bool(stale) and any(
        stale & item.counts.keys() for item in cycle.unsteady if not _is_summarised(item, cycle)
    )


def _is_summarised(info: WorkloadInfo, cycle: Cycle) -> bool:
    return cycle.now - info.record.written_at > _SUMMARY_LAG


def _is_under_way(info: WorkloadInfo, cycle: Cycle) -> bool:
    """A member's scheduler takes pods in the order that they were created."""
    if info.holder or cycle.now - info.record.written_at > TURN_TIMEOUT:
        return False
    return any(info.report(cluster).created < count for cluster, count in info.counts.items())
