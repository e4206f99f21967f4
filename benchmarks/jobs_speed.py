"""Times one pass of the queue on a full fleet of 12,500 nodes, in CPU time.

python -m benchmarks.jobs_speed
"""

from dataclasses import replace
from time import process_time

import numpy as np

from smartprop.cluster.nodes import BASE_RESOURCES, Nodes, ReplicaRequirements
from smartprop.scheduling.queue.dispatch import dispatch
from smartprop.scheduling.queue.jobs import Running, Start, Waiting
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.table import Table

CLUSTERS, NODES, PODS_PER_JOB = 100, 12_500, 5


def pod(millicores):
    return ReplicaRequirements(np.array([[millicores], [2.0**30], [1]]))


def busy_fleet(rng):
    """Every node has 16 cores, of which one Job's pod takes 14."""
    allocatable = np.tile([[16_000.0], [2.0**36], [110]], NODES)
    names, cluster_of = tuple(map(str, range(CLUSTERS))), np.arange(NODES) * CLUSTERS // NODES
    nodes = Nodes(names, BASE_RESOURCES, cluster_of, allocatable, 0 * allocatable, np.zeros((2, CLUSTERS)))
    groups = np.arange(NODES).reshape(-1, PODS_PER_JOB)
    running = [Running(pod(14_000), pods, 0, rng.uniform(60, 7200)) for pods in groups]
    return nodes.with_pods(pod(14_000), np.ones(NODES)), running


def main():
    rng = np.random.default_rng(0)
    nodes, running = busy_fleet(rng)
    for jobs, sizes, least in [(1000, 20, 3000), (1000, 1000, 3000), (10_000, 20, 3000), (1000, 20, 100)]:
        pods = [pod(least + size) for size in range(sizes)]
        waiting = [Waiting(str(n), PlacementRequest(pods[n % sizes], 1 + n % 8), n, 600) for n in range(jobs)]
        fresh, started = [replace(job) for job in running], process_time()
        verdicts = dispatch(nodes, waiting, fresh, jobs, Table.empty(), np.ones(CLUSTERS))
        spent, starts = process_time() - started, sum(isinstance(each, Start) for each in verdicts)
        print(f"{jobs:,} waiting in {sizes:,} sizes, {starts:,} start: {1000 * spent:,.0f} ms")


if __name__ == "__main__":
    main()
