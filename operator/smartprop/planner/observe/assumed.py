"""Assumed replicas: assigned to a cluster, and not yet shown by its source. They take capacity first."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from smartprop.api.quantity import largest
from smartprop.api.record import Split
from smartprop.cluster.arrays import Ints, narrowed
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import without
from smartprop.planner.observe.unschedulable import Stuck
from smartprop.planner.observe.workloads import STARTING, WorkloadInfo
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
        counts = cycle.layout.per_cluster(to_come)
        arrivals = list(_take(info, counts, cycle))
        unmet = cycle.layout.by_name(
            counts - sum(cycle.nodes.per_cluster(each.per_node) for each in arrivals)
        )
        growing = assumed.growing[info.ref] = cycle.free.autoscaling.take(info, unmet)
        assumed.unmet[info.ref] = Counter(unmet) - Counter(growing)
        if _is_under_way(info, cycle):
            assumed.under_way[info.ref] = max(arrivals, key=lambda each: int(each.counts.sum()))
    return assumed


def _take(info: WorkloadInfo, counts: Ints, cycle: Cycle) -> Iterator[Arrival]:
    """Of several sorts of pod, those that are created first are taken to have nodes already."""
    parts = cycle.part_requirements(info)
    after = sum(count for _, count in parts)
    for replica, count in parts or [(cycle.requirements(info), 0)]:
        after -= count
        missing = (counts - after).clip(0, count) if parts else counts
        per_node = bind(cycle.nodes, replica, missing)
        cycle.free.take(info.ref, replica, per_node)
        yield Arrival(replica, missing, narrowed(per_node))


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
    if info.sizes_differ or not any(smaller.values()):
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
            to_come[cluster] = assigned - _shown(info, cluster, cycle) - refused.get(cluster, 0)
        elif cluster in cycle.stale:
            to_come[cluster] = assigned - info.report(cluster).created * _is_summarised(info, cycle)
    return {cluster: count for cluster, count in to_come.items() if count > 0}


def _shown(info: WorkloadInfo, cluster: str, cycle: Cycle) -> int:
    """Pods that cannot be told from others show on the nodes all the same, in the end."""
    if not info.untraced or cycle.layout.members[cluster].observed_at < info.record.written_at + STARTING:
        return info.bound(cluster)
    report = info.report(cluster)
    return report.ready if report.known else info.assigned[cluster] * report.applied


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
    return any(_created(info, cluster) < count for cluster, count in info.counts.items())


def _created(info: WorkloadInfo, cluster: str) -> int:
    report = info.report(cluster)
    return info.bound(cluster) + info.pending(cluster) if report.uncounted else report.created
