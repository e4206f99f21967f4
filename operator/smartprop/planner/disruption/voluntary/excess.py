"""How much of its clusters' measured use beyond requests is one workload's.

Only nodes are measured, so this is a guess between two bounds.
"""

import numpy as np

from smartprop.cluster.arrays import Floats, Ints
from smartprop.cluster.load import totals
from smartprop.cluster.member_arrays import arrays_of
from smartprop.cluster.nodes import PODS, ReplicaRequirements
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import WorkloadInfo


def excess_of(info: WorkloadInfo, replica: ReplicaRequirements, pods: Ints, cycle: Cycle) -> Floats | None:
    """[least, likely and most; CPU and memory; 1] for one replica. None if its clusters have no excess."""
    nodes = cycle.layout.nodes
    split = nodes.per_cluster(pods)
    if not (nodes.excess @ split).any():
        return None
    requested = totals(nodes, replica.size * pods)
    share = nodes.excess * requested / np.maximum(totals(nodes, nodes.requested), 1)
    most = sum(
        np.minimum(_on_its_nodes(info, nodes.clusters[index], cycle), nodes.excess[:, index])
        for index in np.flatnonzero(split)
    )
    guesses = np.array([np.zeros(PODS), share.sum(axis=1), most])
    if replica.profile:
        hourly = replica.profile.hourly[:PODS] * split.sum() - requested.sum(axis=1, keepdims=True)
        known = np.array([hourly.min(axis=1), hourly.mean(axis=1), hourly.max(axis=1)])
        guesses = np.where(np.isnan(known), guesses, known)
    return np.asarray(guesses.clip(0, most)[..., None] / split.sum())


def _on_its_nodes(info: WorkloadInfo, cluster: str, cycle: Cycle) -> Floats:
    arrays = arrays_of(cycle.layout.members[cluster])
    names = {name for group in info.pods.get(cluster, ()) for name in group.bound}
    nodes = [arrays.nodes[arrays.index[name]] for name in sorted(names & arrays.index.keys())]
    beyond = [
        [max(node.measured.get(name, 0) - node.requested.get(name, 0), 0) for node in nodes]
        for name in ("cpu", "memory")
    ]
    return np.asarray(np.sum(beyond, axis=1), np.float64)
