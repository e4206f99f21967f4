"""Carries out the policies that are written to the mock: one queue at Karmada's pace, then pods on nodes."""

import asyncio
from collections import defaultdict

import numpy as np

from benchmarks import mock_objects
from smartprop.api.propagation import static_weights
from smartprop.scheduling.model.division import divide


class MockKarmada:
    """Only CPU limits a node, the emptiest is taken, and a pod is ready at once."""

    def __init__(self, server, fleet, per_second):
        self._server, self._nodes, self._pause = server, fleet.nodes, 1 / per_second
        self._free = {cluster: fleet.free_millicores(cluster) for cluster in fleet.nodes}
        # By workload and cluster, each pod's node, or None.
        self._pods = defaultdict(lambda: defaultdict(list))
        self.queue = asyncio.Queue()
        # The namespaces in which no pod is ever created.
        self.barren = set()
        server.on_policy = self.queue.put_nowait

    def bound(self):
        return sum(
            node is not None for pods in self._pods.values() for nodes in pods.values() for node in nodes
        )

    async def run(self):
        while True:
            self._schedule(await self.queue.get())
            await asyncio.sleep(self._pause)

    def _schedule(self, policy):
        namespace, name = policy["metadata"]["namespace"], policy["spec"]["resourceSelectors"][0]["name"]
        workload, placement = self._server.get("deployments", namespace, name), policy["spec"]["placement"]
        split = divide(workload["spec"]["replicas"], static_weights(placement), workload["metadata"]["uid"])
        binding = mock_objects.binding(workload, placement, split)
        for cluster in sorted({*split, *self._pods[name]}) if namespace not in self.barren else ():
            self._scale(workload, cluster, split.get(cluster, 0))
        for report in binding["status"]["aggregatedStatus"]:
            nodes = self._pods[name][report["clusterName"]]
            ready = sum(node is not None for node in nodes)
            report["status"] |= dict.fromkeys(("readyReplicas", "availableReplicas"), ready)
            report["status"] |= dict.fromkeys(("replicas", "updatedReplicas"), len(nodes))
        binding["status"]["schedulerObservedGeneration"] = 1
        self._server.put("resourcebindings", binding)

    def _scale(self, workload, cluster, count):
        name, namespace = workload["metadata"]["name"], workload["metadata"]["namespace"]
        cpu = workload["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"]
        nodes, free, size = self._pods[name][cluster], self._free[cluster], int(cpu.removesuffix("m"))

        def pod(node):
            on = "" if node is None else self._nodes[cluster][node]
            made = mock_objects.pod(f"{name}-{len(nodes)}", on, name, namespace, cpu)
            del made["metadata"]["managedFields"]
            unschedulable = {
                "phase": "Pending",
                "conditions": mock_objects.conditions("PodScheduled", status="False"),
            }
            return made if on else made | {"status": unschedulable}

        while len(nodes) > count:
            if (node := nodes.pop()) is not None:
                free[node] += size
            self._server.tell_member(cluster, b"DELETED", pod(node))
        while len(nodes) < count:
            node = int(np.argmax(free)) if free.max() >= size else None
            if node is not None:
                free[node] -= size
            self._server.tell_member(cluster, b"ADDED", pod(node))
            nodes.append(node)
