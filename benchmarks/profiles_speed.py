"""The CPU time that profiles add, by size of fleet: python -m benchmarks.profiles_speed"""

import time
from dataclasses import replace

import numpy as np

from smartprop.cluster.clusters import ready_cluster
from smartprop.cluster.layout import Layout
from smartprop.cluster.members import Member, Node, PodGroup
from smartprop.cluster.nodes import ReplicaRequirements
from smartprop.cluster.snapshot import Snapshot
from smartprop.cluster.usage.forecast import forecast
from smartprop.cluster.usage.hourly import Learned, Profile
from smartprop.planner.observe.fleet.profiles import Profiles
from smartprop.planner.observe.owners.ownership import Ownership
from smartprop.scheduling.choice import choose
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.costs import COSTS
from smartprop.scheduling.scoring.crowding import Crowding
from smartprop.scheduling.scoring.table import Table
from smartprop.workloads.workload import Ref

# Clusters, nodes in each, workloads.
SIZES = [(10, 50, 200), (10, 125, 500), (100, 125, 5000)]
POD, PODS_EACH = {"cpu": 500, "memory": 2**30, "pods": 1}, 30


def milliseconds(action, repeats=1):
    started = time.process_time()
    for _ in range(repeats):
        action()
    return 1000 * (time.process_time() - started) / repeats


def draw_members(rng, clusters, nodes, refs):
    size, used = {"cpu": 16000, "memory": 2**36, "pods": 110}, {name: 12 * part for name, part in POD.items()}
    members = {
        f"c{n}": Member(nodes=[Node(str(m), size, used) for m in range(nodes)]) for n in range(clusters)
    }
    for ref in refs:
        for cluster in rng.choice(list(members), 3, replace=False):
            members[cluster].pods[ref] = [group := PodGroup(POD)]
            group.bound.update(map(str, rng.integers(nodes, size=PODS_EACH // 3)))
    return members


def measure(clusters, nodes, workloads):
    rng, refs = np.random.default_rng(0), [Ref("shop", "Deployment", str(n)) for n in range(workloads)]
    history = rng.random((workloads, 4, 7 * 24), np.float32) * np.float32([[1e3], [2e9], [1e7], [1e7]])
    learned = Learned(dict(zip(refs, map(Profile, forecast(history, 0)), strict=True)))
    members = draw_members(rng, clusters, nodes, refs)
    layout, snapshot = Layout(members, ()), Snapshot(0, members, learned=learned)
    profiled = Profiles(snapshot.including(map(ready_cluster, members)), Ownership(), layout).onto(
        layout.nodes
    )
    plain = PlacementRequest(ReplicaRequirements(layout.columns([POD])), 20)
    request = PlacementRequest(
        replace(plain.replica, profile=learned.profiles[refs[0]]), 20, costs={**COSTS, Crowding(): 1}
    )
    per_node = bind(layout.nodes, plain.replica, choose(layout.nodes, plain, Table.empty()))
    return {
        "hourly forecast": milliseconds(lambda: forecast(history, 0)),
        "summing the nodes' use": milliseconds(lambda: profiled.usage.residents.beyond_requests),
        "decision without": milliseconds(lambda: choose(layout.nodes, plain, Table.empty()), 50),
        "with": milliseconds(lambda: choose(profiled, request, Table.empty()), 50),
        "with_pods without": milliseconds(lambda: layout.nodes.with_pods(plain.replica, per_node), 50),
        "with ": milliseconds(lambda: profiled.with_pods(request.replica, per_node), 50),
    }


if __name__ == "__main__":
    for clusters, nodes, workloads in SIZES:
        figures = ", ".join(f"{name} {ms:.2f}" for name, ms in measure(clusters, nodes, workloads).items())
        print(f"{clusters} clusters, {clusters * nodes} nodes, {workloads} workloads, in ms: {figures}")
