"""The demo's fleet and workloads."""

from smartprop.cluster.clusters import ready_cluster
from smartprop.cluster.members import Member, Node
from smartprop.cluster.snapshot import Snapshot
from smartprop.offline.preview import default_policies
from smartprop.workloads.kinds.deployment import Deployment
from smartprop.workloads.workload import Workload

# Nodes, cores and GiB.
POOLS = {
    "core": [(3, 16, 64), (2, 8, 32)],
    "edge1": [(10, 2, 4)],
    "edge2": [(6, 4, 8)],
    "memory": [(4, 4, 32)],
}
# Name, replicas, CPU and memory, in the order that they are applied.
_WORKLOADS = [
    ("frontend", 20, "500m", "512Mi"),
    ("api", 14, "1", "2Gi"),
    ("checkout", 8, "750m", "1Gi"),
    ("worker", 10, "1500m", "2Gi"),
    ("cache", 5, "1", "14Gi"),
    ("search", 4, "3", "12Gi"),
    ("encoder", 4, "6", "8Gi"),
    ("analytics", 2, "8", "40Gi"),
]


def demo_snapshot() -> Snapshot:
    members = {cluster: Member(nodes=_nodes(cluster)) for cluster in POOLS}
    workloads = [_deployment(*row) for row in _WORKLOADS]
    return Snapshot(0, members).including(
        [*map(ready_cluster, POOLS), *workloads, *default_policies(workloads)]
    )


def _nodes(cluster: str) -> list[Node]:
    shapes = [(cpu, memory) for count, cpu, memory in POOLS[cluster] for _ in range(count)]
    return [
        Node(f"{cluster}-{index}", {"cpu": cpu * 1000, "memory": memory * 2**30, "pods": 110})
        for index, (cpu, memory) in enumerate(shapes)
    ]


def _deployment(name: str, replicas: int, cpu: str, memory: str) -> Workload:
    pod = {"containers": [{"resources": {"requests": {"cpu": cpu, "memory": memory}}}]}
    spec = {"replicas": replicas, "template": {"spec": pod}}
    return Deployment.model_validate({"metadata": {"name": name, "namespace": "shop"}, "spec": spec})
