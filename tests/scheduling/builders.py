"""Small fleets and pods, in millicores and MiB."""

import numpy as np

from smartprop.cluster.nodes import BASE_RESOURCES, Nodes, ReplicaRequirements

MI = 2**20


def fleet(clusters, requested=None):
    """`clusters` maps a name to its nodes, each (cpu, memory) or (cpu, memory, gpu)."""
    shapes = [(node[0], node[1] * MI, 110, *node[2:], 0)[:4] for nodes in clusters.values() for node in nodes]
    allocatable = np.array(shapes, dtype=float).reshape(-1, 4).T.copy()
    used = np.zeros_like(allocatable)
    if requested:
        used[:3] = np.array(
            [(cpu, mi * MI, pods) for name in clusters for cpu, mi, pods in requested[name]]
        ).T
    return Nodes(
        clusters=tuple(clusters),
        resources=(*BASE_RESOURCES, "nvidia.com/gpu"),
        cluster_of=np.repeat(np.arange(len(clusters)), [len(nodes) for nodes in clusters.values()]),
        allocatable=allocatable,
        requested=used,
        excess=np.zeros((2, len(clusters))),
    )


def pod(cpu, memory, gpu=0, **rules):
    return ReplicaRequirements(np.array([[cpu], [memory * MI], [1], [gpu]], dtype=float), **rules)
