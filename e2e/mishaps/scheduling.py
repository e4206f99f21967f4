"""Pods that get no node, for their volumes or for the nodes' sake."""

from e2e.testbed import Node, deployment
from e2e.testbed.objects import manifest
from e2e.user import stateful_set
from tests.mishaps.table import NODES, PROPAGATE, VOLUMES, Table

from .scene import LIMITS

MISHAPS = Table()
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def _provide_volume(scene):
    spec = {
        "accessModes": CLAIM["accessModes"],
        "capacity": {"storage": "1Gi"},
        "hostPath": {"path": "/data"},
    }
    scene.in_member(
        manifest("v1", "PersistentVolume", scene.namespace, spec=spec | {"storageClassName": scene.namespace})
    )


@MISHAPS.add(
    VOLUMES,
    "The PersistentVolumeClaim is not in the member",
    "Unschedulable",
    'persistentvolumeclaim "data" not found',
    f"Create the PersistentVolumeClaim {PROPAGATE}",
)
def missing_claim(scene):
    _provide_volume(scene)
    scene.run(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    yield
    scene.propagate(
        manifest("v1", "PersistentVolumeClaim", "data", spec=CLAIM | {"storageClassName": scene.namespace})
    )


@MISHAPS.add(
    VOLUMES,
    "No volume is provided for a claim",
    "Unschedulable",
    "unbound immediate PersistentVolumeClaims",
    "Provide a volume or its StorageClass in the member",
)
def unbound_claim(scene):
    workload = stateful_set("web", 1, "100m")
    claim = {"metadata": {"name": "data"}, "spec": CLAIM | {"storageClassName": scene.namespace}}
    workload["spec"]["volumeClaimTemplates"] = [claim]
    scene.run(workload)
    yield
    _provide_volume(scene)


@MISHAPS.add(
    NODES,
    "The matching nodes are tainted",
    "DoesNotFit",
    "1 with an untolerated taint (gpu)",
    "Add a toleration",
)
def node_taint(scene):
    scene.run(nodeSelector={"pool": "tainted"})
    yield
    scene.edit_pod(tolerations=[{"key": "gpu", "operator": "Exists"}])


@MISHAPS.add(
    NODES,
    "No node matches the selector",
    "DoesNotFit",
    "outside the node selector or affinity (disk)",
    "Correct the selector, label nodes",
)
def node_selector(scene):
    scene.run(nodeSelector={"disk": "ssd"})
    yield
    scene.member.kubectl("label", "node", "member1-node1", "disk=ssd")


@MISHAPS.add(NODES, "The matching nodes are cordoned", "DoesNotFit", "1 cordoned", "Uncordon the nodes")
def cordoned(scene):
    scene.run(nodeSelector={"pool": "cordoned"})
    yield
    scene.member.api.patch("v1", "Node", None, "cordoned", {"spec": {"unschedulable": False, "taints": None}})


@MISHAPS.add(
    NODES,
    "The pod is larger than any node",
    "DoesNotFit",
    "1 too small (cpu)",
    "Add larger nodes, lower the requests",
)
def large_pod(scene):
    scene.run(deployment("web", 2, 8, nodeSelector={"pool": "small"}))
    yield
    scene.edit_container(resources=LIMITS)


@MISHAPS.add(
    NODES,
    "Replicas must be apart, on too few nodes",
    "DoesNotFit",
    "barred by pod anti-affinity",
    "Add nodes, relax that rule",
)
def anti_affinity(scene):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
    scene.run(
        nodeSelector={"pool": "single"},
        affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}},
    )
    yield
    scene.member.api.create(Node(4, 16, name="second", labels={"pool": "single"}).manifest("member1", 99))
