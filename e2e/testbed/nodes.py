"""Node objects for members that have no machines."""

from collections import Counter
from dataclasses import KW_ONLY, dataclass, field

from .objects import is_true, now, quantity


@dataclass(frozen=True)
class Node:
    """`cpu` and `memory` are quantities ("1500m", "512Mi"), or numbers of cores and GiB."""

    cpu: float | str
    memory: float | str
    _: KW_ONLY
    name: str | None = None
    pods: int = 110
    resources: dict = field(default_factory=dict)
    labels: dict = field(default_factory=dict)
    taints: list = field(default_factory=list)
    cordoned: bool = False
    ready: bool = True
    arch: str = "amd64"

    def manifest(self, cluster, number):
        name = self.name or f"{cluster}-node{number}"
        return {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": self._labels(name)},
            "spec": {"unschedulable": self.cordoned, "taints": self._taints()},
            "status": self._status(number),
        }

    def _labels(self, name):
        platform = {"os": "linux", "arch": self.arch}
        usual = {f"{beta}kubernetes.io/{k}": v for beta in ("", "beta.") for k, v in platform.items()}
        return {"kubernetes.io/hostname": name, **usual, **self.labels}

    def _taints(self):
        # The node lifecycle controller would add these two, but it would also miss the heartbeats.
        states = {"unschedulable": self.cordoned, "not-ready": not self.ready}
        implied = [f"node.kubernetes.io/{state}:NoSchedule" for state, holds in states.items() if holds]
        return [taint if isinstance(taint, dict) else _taint(taint) for taint in [*self.taints, *implied]]

    def _status(self, number):
        memory = self.memory if isinstance(self.memory, str) else f"{round(self.memory * 1024)}Mi"
        room = {"cpu": self.cpu, "memory": memory, "pods": self.pods, "ephemeral-storage": "100Gi"}
        room = {resource: str(amount) for resource, amount in (room | self.resources).items()}
        return {
            "capacity": room,
            "allocatable": room,
            "conditions": [{"type": "Ready", "status": str(self.ready), "lastTransitionTime": now()}],
            "addresses": [{"type": "InternalIP", "address": f"10.0.{number // 256}.{number % 256}"}],
            "nodeInfo": {"architecture": self.arch, "operatingSystem": "linux", "kubeletVersion": "v1.34.0"},
        }


def _taint(text):
    """From kubectl's form, key[=value]:effect."""
    pair, effect = text.rsplit(":", 1)
    key, _, value = pair.partition("=")
    return {"key": key, "effect": effect, **({"value": value} if value else {})}


def totals(nodes):
    """How many Node objects there are, how many are ready, and the sum of their allocatable."""
    room = Counter()
    for node in nodes:
        room += amounts(node["status"].get("allocatable", {}))
    return len(nodes), sum(is_true(node, "Ready") for node in nodes), room


def reported_totals(cluster):
    """The same three, as a Cluster object gives them."""
    nodes = cluster["status"].get("nodeSummary", {})
    room = amounts(cluster["status"].get("resourceSummary", {}).get("allocatable", {}))
    return nodes.get("totalNum", 0), nodes.get("readyNum", 0), room


def amounts(resources):
    return +Counter({name: quantity(amount) for name, amount in resources.items()})
