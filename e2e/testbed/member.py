"""A member cluster: a real control plane, Node objects, a pretend kubelet and an exporter."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field

from .client import address
from .exporter import Exporter
from .kube import Kube
from .kubelet import Kubelet
from .mirror import Mirror
from .objects import is_true
from .waiting import wait_for

# Not the node lifecycle controller: it would evict everything from nodes that send no heartbeat.
CONTROLLERS = [
    "cronjob", "daemonset", "deployment", "disruption", "garbagecollector", "job", "namespace",
    "persistentvolume-binder", "replicaset", "resourcequota", "serviceaccount", "serviceaccount-token",
    "statefulset",
]  # fmt: skip


@dataclass(frozen=True)
class Pod:
    name: str
    uid: str
    workload: str | None
    node: str | None
    phase: str
    ready: bool
    terminating: bool
    raw: dict = field(repr=False, compare=False)

    @classmethod
    def of(cls, pod):
        metadata = pod["metadata"]
        terminating = "deletionTimestamp" in metadata
        return cls(
            name=metadata["name"],
            uid=metadata["uid"],
            workload=_workload(metadata),
            node=pod["spec"].get("nodeName"),
            phase=pod["status"]["phase"],
            ready=is_true(pod, "Ready") and not terminating,
            terminating=terminating,
            raw=pod,
        )


def _workload(metadata):
    owner = next((o["name"] for o in metadata.get("ownerReferences", []) if o.get("controller")), None)
    revision = metadata.get("labels", {}).get("pod-template-hash")
    return owner.removesuffix(f"-{revision}") if owner and revision else owner


def _versions(objects):
    return {obj["metadata"]["name"]: obj["metadata"]["resourceVersion"] for obj in objects}


class Member(Kube):
    def __init__(self, host, name, feature_gates=""):
        disabled_admission = ["TaintNodesByCondition", "StorageObjectInUseProtection"]
        super().__init__(host, name, CONTROLLERS, disabled_admission, feature_gates)
        self.scheduler = self.client("kube-scheduler", {})
        self.node_mirror = Mirror(self.api, "v1", "Node")
        self.pod_mirror = Mirror(self.api, "v1", "Pod")
        kinds = ("apps/v1", "ReplicaSet"), ("v1", "ResourceQuota"), ("v1", "LimitRange")
        others = [Mirror(self.api, *kind) for kind in kinds]
        self.crd_mirror = Mirror(self.api, "apiextensions.k8s.io/v1", "CustomResourceDefinition")
        exported = [self.node_mirror, self.pod_mirror, *others]
        self._mirrors = [*exported, self.crd_mirror]
        self.kubelet = Kubelet(self.pod_mirror)
        self.exporter = Exporter(exported)

    @property
    def is_up(self):
        return self.server.running

    def start(self):
        self.start_server()
        self.controllers.start()
        self.scheduler.start()
        for mirror in self._mirrors:
            mirror.start()
        self.kubelet.loop.start()
        self.controllers.wait_until(lambda: self.api.find("v1", "ServiceAccount", "default", "default"))

    def stop(self):
        for part in (*self._mirrors, self.kubelet.loop, self.exporter):
            part.stop()
        self.api.close()

    def down(self):
        # The controllers too: left running, they would back off for up to half a minute.
        for process in (self.server, self.controllers, self.scheduler):
            process.stop()

    def up(self):
        self.start_server()
        self.controllers.start()
        self.scheduler.start()
        wait_for(lambda: all(mirror.connected for mirror in self._mirrors), what=f"watches on {self.name}")

    @contextmanager
    def scoring_by(self, strategy):
        """Meanwhile its kube-scheduler runs with this scoringStrategy."""
        fit = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": strategy}}}
        configuration = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(self.kubeconfig), "qps": 200, "burst": 400},
            "profiles": [{"pluginConfig": [fit]}],
        }
        path = self.host.dir / f"{self.name}-scheduler.json"
        path.write_text(json.dumps(configuration))
        usual, self.scheduler = self.scheduler, self.client("kube-scheduler", {"config": path})
        usual.stop()
        try:
            yield self.scheduler.start()
        finally:
            self.scheduler.stop()
            self.scheduler = usual.start()

    def pods(self, namespace=None, workload=None):
        pods = map(Pod.of, self.api.list("v1", "Pod", namespace))
        return [pod for pod in pods if workload in (None, pod.workload)]

    def set_nodes(self, nodes):
        """A node that keeps its name is changed in place and keeps its pods. Returns the Node objects."""
        wanted = [node.manifest(self.name, number) for number, node in enumerate(nodes, 1)]
        existing = {node["metadata"]["name"] for node in self.api.list("v1", "Node")}
        for name in existing - {node["metadata"]["name"] for node in wanted}:
            self._remove_node(name)
        written = [
            self._replace_node(node) if node["metadata"]["name"] in existing else self.api.create(node)
            for node in wanted
        ]
        wait_for(lambda: _versions(self.node_mirror.all()), equals=_versions(written))
        return written

    def _replace_node(self, node):
        path = self.api.path(*address(node))
        self.api.request("PUT", path, node)
        return self.api.request("PUT", f"{path}/status", node)

    def _remove_node(self, name):
        self.api.delete("v1", "Node", None, name)
        # The pod garbage collector would take a minute.
        for pod in self.pods():
            if pod.node == name:
                self.api.delete(*address(pod.raw), gracePeriodSeconds=0)
