"""A cordoned node takes only pods that tolerate the cordon."""

from smartprop.api.spec.selectors import Taint
from smartprop.cluster.filters.interface import NodeFilter

CORDON = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")
NODE_UNSCHEDULABLE = NodeFilter(
    cause="cordoned",
    fixes=("uncordon the nodes",),
    key=lambda pod: pod.toleration_key,
    passing=lambda pod, topology: ~topology.cordoned | pod.tolerates(CORDON),
)
