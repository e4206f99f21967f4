"""Where a class of pod may run, in a form that outlives the nodes that it was learned on."""

from dataclasses import dataclass

import numpy as np

from smartprop.cluster.arrays import Bools
from smartprop.cluster.layout import Layout
from smartprop.workloads.pod.spec import PodSpec


@dataclass(frozen=True, eq=False)
class NodeRules:
    # Its node selector, node affinity and tolerations count. None may use every node.
    pod: PodSpec | None = None
    # The clusters that its policy keeps it out of.
    barred: frozenset[str] = frozenset()

    def admitted(self, layout: Layout) -> Bools:
        """[nodes]"""
        nodes = layout.nodes
        allowed = np.array([name not in self.barred for name in nodes.clusters], dtype=np.bool_)
        return allowed[nodes.cluster_of] & (True if self.pod is None else layout.admitted(self.pod))


ANYWHERE = NodeRules()
