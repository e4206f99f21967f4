"""A pod's node selector, node name and required node affinity."""

import numpy as np

from smartprop.cluster.arrays import Bools
from smartprop.cluster.domains.topology import Topology
from smartprop.cluster.filters.interface import NodeFilter
from smartprop.workloads.pod.spec import NodeTerm, PodSpec


def _passing(pod: PodSpec, topology: Topology) -> Bools:
    none = np.zeros(len(topology.cluster_of), np.bool_)
    return np.asarray(np.any([none, *(_matching(term, topology) for term in pod.node_choices)], axis=0))


def _matching(term: NodeTerm, topology: Topology) -> Bools:
    passes = np.ones(len(topology.cluster_of), np.bool_)
    for rule in term.match_expressions:
        passes &= topology.label(rule.key).passing(rule)
    for rule in term.match_fields:
        passes &= topology.names.passing(rule)
    return passes


NODE_AFFINITY = NodeFilter(
    cause="outside the node selector or affinity",
    fixes=("correct the selector", "label nodes"),
    key=lambda pod: pod.selection_key,
    passing=_passing,
    culprits=lambda pod, nodes: (rule.key for term in pod.node_choices for rule in term.match_expressions),
)
