"""A generated fleet in which every policy is carried out and has its final status."""

import random
import time
from collections import Counter, defaultdict

import numpy as np
from msgspec.json import encode

from benchmarks import mock_objects
from smartprop.api.propagation import Division
from smartprop.api.record import PlacementRecord
from smartprop.cluster.members import Member, Node, PodGroup
from smartprop.cluster.snapshot import Snapshot
from smartprop.kube.resources import POLICY, WATCHED, WORKLOADS
from smartprop.planner.observe.cycle import Settings
from smartprop.planner.output import render
from smartprop.planner.plan import plan
from smartprop.scheduling.scoring.table import Table

NAMESPACES, NODE_MILLICORES = 50, 32000
# Each workload runs this many pods in each of this many clusters.
SHARE, SPREAD = 6, 5
_KINDS = {kind.name: kind for kind in WATCHED}
_POD = encode(mock_objects.pod("@pod", "@node", "@app", "@namespace", "@cpu"))
_NODE = encode(mock_objects.node("@node"))


class Fleet:
    def __init__(self, clusters, policies, nodes, share=SHARE):
        self._random, self._share = random.Random(0), share
        names = [f"member{number}" for number in range(clusters)]
        self.nodes = {name: [f"{name}-node{number}" for number in range(nodes)] for name in names}
        self.objects = [mock_objects.cluster(name, nodes) for name in names]
        self._running = defaultdict(list)
        for number in range(policies):
            self._add_application(number)
        self._fill_in_statuses()

    def member_objects(self, cluster):
        """As JSON, by plural."""
        pods = [pod for each in self._running[cluster] for pod in _pods(cluster, *each)]
        return {"nodes": [node(name) for name in self.nodes[cluster]], "pods": pods}

    def free_millicores(self, cluster):
        used = Counter()
        for workload, _, nodes in self._running[cluster]:
            used.update(dict.fromkeys(nodes, workload.pod.size["cpu"]))
        return np.array([NODE_MILLICORES - used[name] for name in self.nodes[cluster]])

    def _add_application(self, number):
        name, namespace, cpu = f"app{number}", f"team{number % NAMESPACES}", f"{100 + 50 * (number % 19)}m"
        workload = mock_objects.workload(name, namespace, self._share * SPREAD, cpu)
        selector = {"name": name} if number % 2 else {"labelSelector": {"matchLabels": {"app": name}}}
        policy, parsed = (
            mock_objects.policy(name, namespace, selector),
            WORKLOADS["Deployment"].parse(workload),
        )
        split = dict.fromkeys(self._random.sample(sorted(self.nodes), SPREAD), self._share)
        memory = PlacementRecord(uid=parsed.uid, replicas=parsed.replicas, written_at=5)
        generated = render.divided(POLICY.parse(policy), parsed, Division(split), memory)
        generated["metadata"] |= {"uid": f"generated-{name}", "resourceVersion": "2"}
        binding = mock_objects.binding(workload, generated["spec"]["placement"], split)
        self.objects += [workload, policy, mock_objects.managed(generated, "smartprop"), binding]
        for cluster in split:
            self._running[cluster].append(
                (parsed, cpu, self._random.sample(self.nodes[cluster], self._share))
            )

    def _fill_in_statuses(self):
        members = {name: self._member(name) for name in self.nodes}
        objects = (_KINDS[item["kind"]].parse(item) for item in self.objects)
        decided = plan(Snapshot(time.time(), members).including(objects), Table.empty(), Settings())
        for item in (item for item in self.objects if item["kind"] == POLICY.name):
            item["status"] = decided.statuses[
                item["metadata"]["namespace"], item["metadata"]["name"]
            ].to_json()
            mock_objects.managed(item)

    def _member(self, cluster):
        nodes = [
            Node(name, {"cpu": NODE_MILLICORES, "memory": 2**37, "pods": 110}) for name in self.nodes[cluster]
        ]
        pods = {item.ref: [PodGroup(item.pod.size, Counter(on))] for item, _, on in self._running[cluster]}
        return Member(time.time(), nodes, pods, source="memberApi")


def node(name):
    return _NODE.replace(b"@node", name.encode())


def _pods(cluster, workload, cpu, nodes):
    alike = _POD.replace(b"@app", workload.name.encode()).replace(b"@namespace", workload.namespace.encode())
    alike = alike.replace(b"@cpu", cpu.encode())
    for index, name in enumerate(nodes):
        pod = f"{workload.name}-{mock_objects.REVISION}-{cluster}{index}"
        yield alike.replace(b"@pod", pod.encode()).replace(b"@node", name.encode())
