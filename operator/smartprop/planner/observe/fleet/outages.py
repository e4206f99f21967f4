"""Outages that take most of the fleet at once, which are not failed over."""

from collections.abc import Iterable, Mapping

from smartprop.cluster.clusters import Cluster
from smartprop.planner.observe.workloads import WorkloadInfo

# Failures this close together have one cause, and it may be the control plane's own network.
_SAME_OUTAGE = 300


def lost_together(clusters: Mapping[str, Cluster], infos: Iterable[WorkloadInfo]) -> set[str]:
    down = [cluster for cluster in clusters.values() if not cluster.ready and not cluster.deleted_at]
    together = {cluster.name for cluster in down if _fell_with_most(cluster, down, len(clusters))}
    vanished = {name for info in infos for name in info.dispatched} - set(clusters)
    return together | (vanished if len(vanished) > len(clusters) else set())


def _fell_with_most(cluster: Cluster, down: list[Cluster], fleet_size: int) -> bool:
    peers = sum(abs(other.since - cluster.since) <= _SAME_OUTAGE for other in down)
    long_gone = sum(other.since < cluster.since - _SAME_OUTAGE for other in down)
    return peers > max((fleet_size - long_gone) / 2, 1)
