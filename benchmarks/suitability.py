"""How well suitability is predicted with node labels hidden. docs/benchmarks.md gives the method.

python -m benchmarks.suitability --seeds 1000 1005
"""

import argparse
from collections import defaultdict
from functools import cache
from time import process_time

import numpy as np

from benchmarks.constrained_fleets import alibaba, generated
from smartprop.scheduling.suitability.evidence import Evidence
from smartprop.scheduling.suitability.node_constraints import constraints_of

FLEETS = {"alibaba": alibaba, "generated": generated}
TRAINING_SHARE = 0.7
# All of the training falls within one lifetime of the evidence.
SECONDS_APART = 10
WORKLOADS_PER_CYCLE = 25


def suitable(fleet, pod):
    return fleet.visible.nodes.per_cluster(fleet.visible.admitted(pod)) > 0


def tries(fleet, pod, replicas, evidence, rng):
    """Replicas go to the least doubted clusters, one each, and on to others for as long as none starts."""
    names, truth, constraints = fleet.visible.nodes.clusters, suitable(fleet, pod), constraints_of(pod)
    stale = np.array([evidence.failure_chance(constraints, name) for name in names])
    order = np.lexsort((rng.random(len(names)), stale))
    first = min(replicas, int((stale == stale.min()).sum()))
    tried = order[: max(first, truth[order].argmax() + 1)]
    return [(names[index], constraints, bool(truth[index])) for index in tried]


def learn(fleet, workloads, rng):
    """The ensemble sees only what happened in the clusters that its own ordering tried."""
    evidence, slowest = Evidence(), 0
    for start in range(0, len(workloads), WORKLOADS_PER_CYCLE):
        sightings = defaultdict(dict)
        for pod, replicas in workloads[start : start + WORKLOADS_PER_CYCLE]:
            for name, constraints, started in tries(fleet, pod, replicas, evidence, rng):
                sightings[name][constraints] = started
        began = process_time()
        evidence = evidence.including(sightings, start * SECONDS_APART).refitted()
        slowest = max(slowest, process_time() - began)
    return evidence.refitted(len(evidence.records)), slowest


def predictors(fleet, earlier, evidence):
    """The baselines are told the truth for every earlier pod in every cluster, tried or not."""
    names, truths = fleet.visible.nodes.clusters, [suitable(fleet, pod) for pod, _ in earlier]
    table = {
        constraints_of(pod): dict(zip(names, truth, strict=True))
        for (pod, _), truth in zip(earlier, truths, strict=True)
    }
    majority = dict(zip(names, np.mean(truths, axis=0) >= 0.5, strict=True))
    return {
        "ensemble": lambda constraints, name: evidence.chance(constraints, name) >= 0.5,
        "lookup table": lambda constraints, name: table.get(constraints, majority)[name],
        "majority class": lambda constraints, name: majority[name],
    }


def judge(fleet, seed):
    """For each group of later pods and each predictor, counts by truth and by guess, over all clusters."""
    workloads = [(pod, replicas) for pod, replicas in fleet.workloads if pod.node_terms]
    cut = int(TRAINING_SHARE * len(workloads))
    evidence, slowest = learn(fleet, workloads[:cut], np.random.default_rng(seed))
    known, counts = {constraints_of(pod) for pod, _ in workloads[:cut]}, defaultdict(lambda: np.zeros((2, 2)))
    for label, predict in predictors(fleet, workloads[:cut], evidence).items():
        predict = cache(predict)
        for pod, _ in workloads[cut:]:
            constraints = constraints_of(pod)
            guesses = [int(predict(constraints, name)) for name in fleet.visible.nodes.clusters]
            for group in ["later"] + ["unseen"] * (constraints not in known):
                np.add.at(counts[group, label], (suitable(fleet, pod).astype(int), guesses), 1)
    return counts, slowest


def accuracy(counts):
    return 100 * np.trace(counts) / counts.sum()


def f1(counts):
    return 2 * counts[1, 1] / (2 * counts[1, 1] + counts[0, 1] + counts[1, 0])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs=2, default=(1000, 1005), metavar=("FIRST", "END"))
    parser.add_argument("--fleets", nargs="+", choices=FLEETS, default=list(FLEETS))
    args = parser.parse_args()
    print("| Data | Pods | Predictor | Predictions | Accuracy | Worst seed | F1 |\n" + "|---" * 7 + "|")
    slowest = []
    for name in args.fleets:
        runs, seconds = zip(*(judge(FLEETS[name](seed), seed) for seed in range(*args.seeds)), strict=True)
        slowest += seconds
        for key in sorted({key for run in runs for key in run}):
            each = [run[key] for run in runs if key in run]
            total, worst = sum(each), min(map(accuracy, each))
            figures = f"{total.sum():,.0f} | {accuracy(total):.2f}% | {worst:.2f}% | {f1(total):.3f}"
            print(f"| {name} | {' | '.join(key)} | {figures} |")
    print(f"\nSlowest update of the evidence, fits included: {1000 * max(slowest):.0f} ms")


if __name__ == "__main__":
    main()
