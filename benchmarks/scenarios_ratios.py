"""Turns `smartprop simulate -o json` into Markdown tables of ratios to karmada-estimator.

smartprop simulate FILES --strategy all -o json | python -m benchmarks.scenarios_ratios
"""

import json
import sys
from collections import defaultdict

import numpy as np

from smartprop.cli.output.runs import family_of

BASELINE = "karmada-estimator"
FIGURES = ("podsUnplacedPct", "workloadsShortPct", "imbalancePp")


def print_ratios(runs):
    groups = defaultdict(lambda: defaultdict(list))
    for run in runs:
        groups[run["strategy"]][family_of(run["scenario"])].append([run[figure] for figure in FIGURES])
    families = list(groups[BASELINE])
    means = {name: np.array([np.mean(group[f], axis=0) for f in families]) for name, group in groups.items()}
    print("Each cell: pods unplaced %, workloads short %, imbalance. Then geometric means of the ratios.\n")
    print("| Strategy |", " | ".join(families), "| Unplaced, ratio | Imbalance, ratio |")
    print("|---" * (len(families) + 3) + "|")
    for name, mean in means.items():
        cells = [f"{unplaced:.2f} / {short:.2f} / {imbalance:.1f}" for unplaced, short, imbalance in mean]
        unplaced, _, imbalance = (mean / means[BASELINE]).prod(axis=0) ** (1 / len(families))
        print(f"| `{name}` |", " | ".join(cells), f"| {unplaced:.3f} | {imbalance:.3f} |")


if __name__ == "__main__":
    print_ratios(json.load(sys.stdin))
