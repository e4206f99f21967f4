"""What MostAllocated in every member gains, simulated: python -m benchmarks.scoring_strategy SCENARIO..."""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from smartprop.cli.output.runs import family_of
from smartprop.cluster.scoring import Scheduler, Scoring
from smartprop.simulate.contest import Contest
from smartprop.simulate.replay import replay, score
from smartprop.simulate.scenarios import read_scenario


def cases(usual):
    """Each row's name, its scenario and its strategy. The first is the baseline."""
    scoring = Scoring.of([Scheduler("MostAllocated")] * len(usual.nodes.clusters))
    packing = replace(usual, nodes=replace(usual.nodes, scoring=scoring))
    karmada, agent = map(Contest(usual, 0).strategy, ("karmada-estimator", "agent"))

    def unaware(nodes, *workload):
        return agent(replace(nodes, scoring=None), *workload)

    yield "`LeastAllocated` | `karmada-estimator`", usual, karmada
    yield "`LeastAllocated` | `agent`", usual, agent
    yield "`MostAllocated` | `karmada-estimator`", packing, karmada
    yield "`MostAllocated` | `agent`, without the annotation", packing, unaware
    yield "`MostAllocated` | `agent`", packing, Contest(packing, 0).strategy("agent")


def main(paths):
    figures = defaultdict(lambda: defaultdict(list))
    for path in paths:
        for row, scenario, strategy in cases(read_scenario(Path(path))):
            result = score(replay(scenario.nodes, scenario.events, strategy))
            figures[row][family_of(scenario.name)].append([result.pods_unplaced_pct, result.imbalance_pp])
    means = {
        row: np.array([np.mean(runs, axis=0) for runs in each.values()]) for row, each in figures.items()
    }
    baseline = next(iter(figures))
    families = " | ".join(figures[baseline])
    print("Each family: pods unplaced, %. Then geometric means of the ratios to the first row.\n")
    print(f"| Members run | Strategy | {families} | Unplaced, ratio | Imbalance, ratio |")
    print("|---" * (len(figures[baseline]) + 4) + "|")
    for row, mean in means.items():
        ratios = (mean / means[baseline]).prod(axis=0) ** (1 / len(mean))
        print(f"| {row} |", " | ".join(f"{figure:.2f}" for figure in (*mean[:, 0], *ratios)), "|")


if __name__ == "__main__":
    main(sys.argv[1:])
