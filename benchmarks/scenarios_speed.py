"""CPU time to train, decide and plan a burst, on a scenario's nodes repeated into larger fleets.

python benchmarks/scenarios_speed.py SCENARIO
"""

import pickle
import sys
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from time import process_time

import numpy as np

from smartprop.agent.ask import Ask
from smartprop.agent.burst import plan_burst
from smartprop.agent.choice import choose
from smartprop.agent.training import train
from smartprop.fleet.nodes import Nodes
from smartprop.sources.scenarios import read_scenario

# Clusters, nodes, and workloads in a burst.
FLEETS = ((5, 60, 25), (10, 500, 100), (100, 12_500, 1000), (100, 500_000, 10))


def timed(function, *arguments):
    started = process_time()
    return function(*arguments), process_time() - started


def enlarged(nodes, clusters, count):
    """Nodes drawn at random, each up to 60% full."""
    rng = np.random.default_rng(0)
    allocatable = nodes.allocatable.take(rng.integers(len(nodes.cluster_of), size=count), axis=1)
    requested = np.floor(allocatable * rng.uniform(0, 0.6, allocatable.shape))
    names, cluster_of = tuple(map(str, range(clusters))), np.arange(count) * clusters // count
    return Nodes(names, nodes.resources, cluster_of, allocatable, requested, np.zeros((2, clusters)))


def main(scenario):
    mix = [Ask(workload.demand, workload.replicas) for workload in scenario.history]
    print("| Clusters | Nodes | Training | Table | Median decision | Burst |\n" + "|---" * 6 + "|")
    for clusters, count, waiting in FLEETS:
        nodes = enlarged(scenario.nodes, clusters, count)
        table, training = timed(train, nodes, mix)
        # Fresh copies each time, so that nothing cached on the nodes or the table is reused.
        decision = np.median([timed(choose, replace(nodes), ask, replace(table))[1] for ask in mix[:25]])
        burst = timed(plan_burst, nodes, list(islice(cycle(mix), waiting)), table)[1]
        print(
            f"| {clusters} | {count:,} | {training:.1f} s | {len(pickle.dumps(table)) / 1000:.1f} kB "
            f"| {decision * 1000:.1f} ms | {waiting:,} workloads in {burst:.1f} s |"
        )


if __name__ == "__main__":
    main(read_scenario(Path(sys.argv[1])))
