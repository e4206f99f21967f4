"""Every filter, in the order in which a misfit is explained."""

from collections.abc import Hashable

from smartprop.cluster.filters.inter_pod_affinity import POD_AFFINITY, POD_ANTI_AFFINITY
from smartprop.cluster.filters.node_affinity import NODE_AFFINITY
from smartprop.cluster.filters.node_ports import NODE_PORTS
from smartprop.cluster.filters.node_unschedulable import NODE_UNSCHEDULABLE
from smartprop.cluster.filters.pod_topology_spread import POD_TOPOLOGY_SPREAD
from smartprop.cluster.filters.taint_toleration import TAINT_TOLERATION
from smartprop.workloads.pod.spec import PodSpec

NODE_FILTERS = (NODE_AFFINITY, NODE_UNSCHEDULABLE, TAINT_TOLERATION)
POD_FILTERS = (NODE_PORTS, POD_AFFINITY, POD_ANTI_AFFINITY, POD_TOPOLOGY_SPREAD)


def admission_key(pod: PodSpec) -> Hashable:
    """Equal for pods that the same nodes let in."""
    return pod.runtime_class_name, *[each.key(pod) for each in NODE_FILTERS]
