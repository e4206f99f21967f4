"""Every workload opted in: `agent-rebalance` against karmada-estimator, from `smartprop simulate -o json`.

smartprop simulate FILES --strategy karmada-estimator --strategy agent-rebalance -o json \\
  | python -m benchmarks.opted_in
"""

import json
import sys
from collections import defaultdict

import numpy as np

from benchmarks.scenarios_ratios import BASELINE
from smartprop.cli.output.runs import family_of

OURS = "agent-rebalance"
FIGURES = "podsUnplacedPct", "imbalancePp", "podsMovedPct"


def print_row(label, theirs, ours):
    unplaced, imbalance = ours[:2] / theirs[:2]
    print(
        f"| {label} | {theirs[0]:.2f} | {ours[0]:.2f} | {unplaced:.2f} "
        f"| {theirs[1]:.1f} | {ours[1]:.1f} | {imbalance:.2f} | {ours[2]:.1f} |"
    )


def print_table(runs):
    families = defaultdict(lambda: defaultdict(list))
    for run in runs:
        families[family_of(run["scenario"])][run["strategy"]].append([run.get(key, 0) for key in FIGURES])
    means = np.array(
        [[np.mean(each[name], axis=0) for name in (BASELINE, OURS)] for each in families.values()]
    )
    print("| Family | Unplaced %, Karmada | Ours | Ratio | Imbalance, Karmada | Ours | Ratio | Moved % |")
    print("|---" * 8 + "|")
    for family, (theirs, ours) in zip(families, means, strict=True):
        print_row(family, theirs, ours)
    print_row("All, pooled", *means.mean(axis=0))
    unplaced, imbalance = (means[:, 1, :2] / means[:, 0, :2]).prod(axis=0) ** (1 / len(means))
    print(f"| Geometric mean | | | {unplaced:.2f} | | | {imbalance:.2f} | |")


if __name__ == "__main__":
    print_table(json.load(sys.stdin))
