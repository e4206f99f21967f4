"""A node's taints against a pod's tolerations."""

import numpy as np

from smartprop.cluster.arrays import Bools
from smartprop.cluster.domains.topology import Topology
from smartprop.cluster.filters.interface import NodeFilter
from smartprop.workloads.pod.spec import PodSpec


def _passing(pod: PodSpec, topology: Topology) -> Bools:
    refused = {taint for taint, model in topology.each_taint.items() if not pod.tolerates(model)}
    return np.asarray(topology.taints.where(refused.isdisjoint)[topology.taints.of_node])


TAINT_TOLERATION = NodeFilter(
    cause="with an untolerated taint",
    fixes=("add a toleration", "remove the taint"),
    key=lambda pod: pod.toleration_key,
    passing=_passing,
    culprits=lambda pod, nodes: (
        each.key for node in nodes for each in node.taints if not pod.tolerates(each)
    ),
)
