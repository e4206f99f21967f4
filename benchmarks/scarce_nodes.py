"""Constrained pods left without a node on Alibaba's 2023 trace. docs/benchmarks.md gives the method.

python -m benchmarks.scarce_nodes --seeds 1000 1005
"""

import argparse
from collections import defaultdict

import numpy as np

from benchmarks.constrained_fleets import alibaba
from smartprop.scheduling.learning.mix import ruled_mix
from smartprop.scheduling.learning.training import train
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.node_rules import NodeRules
from smartprop.scheduling.scoring.table import Table
from smartprop.simulate.contest import choosing
from smartprop.simulate.karmada import estimator
from smartprop.simulate.replay import Removal, ScenarioWorkload, replay

# The first pods of the trace are all that the agent learns from. The rest are replayed.
HISTORY = 1000


def events_of(nodes, mix, load, rng):
    """Adds, with random removals before each that would take the offered load past the allowance."""
    events, live, allowance = [], [], load * nodes.allocatable.sum(axis=1)
    for number, request in enumerate(mix):
        allowance -= request.replica.size[:, 0]
        while (allowance < 0).any():
            leaving = live.pop(rng.integers(len(live)))
            allowance += leaving.replica.size[:, 0]
            events.append(Removal(leaving.name))
        live.append(ScenarioWorkload(f"pod{number}", request.replica, request.count))
        events.append(live[-1])
    return events


def constrained_alone(nodes, replica, replicas, uid):
    """Drops every other pod, which leaves the shortage that the constrained pods cause among themselves."""
    return estimator(nodes, replica, replicas * (not replica.node_limit.all()), uid)


def strategies(layout, history):
    sizes_only = [PlacementRequest(request.replica, request.count) for request in history]
    return {
        "karmada-estimator": estimator,
        "agent-no-learning": choosing(Table.empty()),
        "agent, classes by size alone": choosing(train(layout.nodes, sizes_only)),
        "agent": choosing(train(layout.nodes, history).matched(layout)),
        "karmada-estimator, constrained pods alone": constrained_alone,
    }


def run(seed, load):
    """For each strategy: percent of constrained pods unplaced, percent of the others, and imbalance."""
    fleet = alibaba(seed)
    layout = fleet.visible
    mix = ruled_mix(
        layout, [(layout.columns([pod.size]), count, NodeRules(pod)) for pod, count in fleet.workloads]
    )
    events = events_of(layout.nodes, mix[HISTORY:], load, np.random.default_rng(seed))
    constrained = np.array([bool(pod.node_terms) for pod, _ in fleet.workloads[HISTORY:]])
    for name, strategy in strategies(layout, mix[:HISTORY]).items():
        outcomes = replay(layout.nodes, events, strategy)
        unplaced = 100 * np.array([outcome.unplaced for outcome in outcomes])
        imbalance = np.mean([outcome.imbalance for outcome in outcomes[len(outcomes) // 2 :]])
        yield name, (unplaced[constrained].mean(), unplaced[~constrained].mean(), imbalance)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs=2, default=(1000, 1005), metavar=("FIRST", "END"))
    parser.add_argument("--load", type=float, default=0.85, help="the share of the scarcest resource")
    args = parser.parse_args()
    results = defaultdict(list)
    for seed in range(*args.seeds):
        for name, figures in run(seed, args.load):
            results[name].append(figures)
    print(
        "| Strategy | Constrained pods unplaced | Ratio | Ratio, by seed | Other pods unplaced | Imbalance |"
    )
    print("|---" * 6 + "|")
    baseline = np.array(results["karmada-estimator"])[:, 0]
    for name, runs in results.items():
        (constrained, others, imbalance), ratios = np.mean(runs, axis=0), np.array(runs)[:, 0] / baseline
        spread = f"{constrained / baseline.mean():.2f} | {ratios.min():.2f} to {ratios.max():.2f}"
        print(f"| {name} | {constrained:.2f}% | {spread} | {others:.2f}% | {imbalance:.1f} |")


if __name__ == "__main__":
    main()
