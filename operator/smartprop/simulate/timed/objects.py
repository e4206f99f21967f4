"""What the operator would read of the simulated fleet."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from smartprop.api.propagation import Propagation
from smartprop.api.quantity import Amounts
from smartprop.api.record import Split
from smartprop.api.schema import Json
from smartprop.cluster.arrays import Floats
from smartprop.cluster.clusters import Cluster, ready_cluster
from smartprop.cluster.members import Member, Node, PodGroup
from smartprop.cluster.nodes import Nodes
from smartprop.cluster.scoring import ANNOTATION as SCORING
from smartprop.simulate.replay import ScenarioWorkload
from smartprop.simulate.timed.members import MemberCopy
from smartprop.workloads.binding import Binding
from smartprop.workloads.kinds.deployment import Deployment
from smartprop.workloads.workload import Ref

NAMESPACE = "simulated"
_REFERENCE = {"apiVersion": Deployment.api_version, "kind": Deployment.kind}


def deployment_of(workload: ScenarioWorkload, name: str, nodes: Nodes) -> Deployment:
    size = _amounts(nodes, workload.replica.size[:, 0])
    requests = {
        key: f"{amount}m" if key == "cpu" else str(amount) for key, amount in size.items() if key != "pods"
    }
    spec = {
        "replicas": workload.replicas,
        "template": {"spec": {"containers": [{"resources": {"requests": requests}}]}},
    }
    metadata = {"name": name, "namespace": NAMESPACE, "uid": name, "generation": 1}
    return Deployment.model_validate({"metadata": metadata, "spec": spec})


def binding_of(
    deployment: Deployment, generated: Propagation, split: Split, copies: Mapping[str, MemberCopy], now: float
) -> Binding:
    spec = {
        "resource": _REFERENCE | {"name": deployment.name, "uid": deployment.uid},
        "clusters": [{"name": name, "replicas": count} for name, count in split.items()],
        "placement": generated.spec["placement"],
        "suspension": generated.spec.get("suspension", {}),
    }
    reports = [
        {"clusterName": name, "applied": True, "status": _status(each, now)} for name, each in copies.items()
    ]
    metadata = {"name": deployment.ref.binding_name, "namespace": NAMESPACE, "generation": 1}
    status = {"schedulerObservedGeneration": 1, "aggregatedStatus": reports}
    return Binding.model_validate({"metadata": metadata, "spec": spec, "status": status})


def _status(copy: MemberCopy, now: float) -> Json:
    ready = copy.ready(now)
    return {
        "replicas": copy.wanted,
        "updatedReplicas": copy.wanted,
        "readyReplicas": ready,
        "availableReplicas": ready,
        "unavailableReplicas": copy.wanted - ready,
        "generation": copy.generation,
        "observedGeneration": copy.generation,
        "resourceTemplateGeneration": 1,
    }


def pods_of(copy: MemberCopy, deployment: Deployment) -> list[PodGroup]:
    return [
        PodGroup(
            deployment.pod.size,
            Counter(_node_name(node) for node, _ in copy.pods),
            unschedulable=copy.pending,
        )
    ]


def member_of(nodes: Nodes, cluster: int, pods: dict[Ref, list[PodGroup]]) -> Member:
    own = [
        Node(
            _node_name(index),
            _amounts(nodes, nodes.allocatable[:, index]),
            _amounts(nodes, nodes.requested[:, index]),
        )
        for index in np.flatnonzero(nodes.cluster_of == cluster).tolist()
    ]
    return Member(nodes=own, pods=dict(pods))


def cluster_of(nodes: Nodes, cluster: int) -> Cluster:
    packs = nodes.scoring is not None and nodes.scoring.packs[cluster]
    return ready_cluster(nodes.clusters[cluster]).changed(
        annotations={SCORING: "MostAllocated"} if packs else {}
    )


def _node_name(index: int) -> str:
    return f"{index:07}"


def _amounts(nodes: Nodes, column: Floats) -> Amounts:
    return {
        name: int(amount) for name, amount in zip(nodes.resources, column.tolist(), strict=True) if amount
    }
