"""Turns `smartprop simulate --timed -o json` into tables of ratios to karmada-estimator.

smartprop simulate --timed FILES --strategy karmada-estimator --strategy agent --strategy agent-rebalance \\
  -o json | python -m benchmarks.timed_ratios
"""

import json
import sys
from collections import defaultdict

import numpy as np

from benchmarks.scenarios_ratios import BASELINE
from smartprop.cli.output.runs import family_of

FIGURES = "pendingPct", "imbalancePp", "podsMovedPct"


def print_row(label, theirs, ours):
    pending, imbalance = ours[:2] / theirs[:2]
    print(
        f"| {label} | {theirs[0]:.2f} | {ours[0]:.2f} | {pending:.2f} "
        f"| {theirs[1]:.1f} | {ours[1]:.1f} | {imbalance:.2f} | {ours[2]:.1f} |"
    )


def print_table(runs, strategy):
    families = defaultdict(lambda: defaultdict(list))
    for run in runs:
        families[family_of(run["scenario"])][run["strategy"]].append([run[key] for key in FIGURES])
    means = np.array(
        [[np.mean(each[name], axis=0) for name in (BASELINE, strategy)] for each in families.values()]
    )
    print(f"\n`{strategy}`\n")
    print("| Family | Pending %, Karmada | Ours | Ratio | Imbalance, Karmada | Ours | Ratio | Moved % |")
    print("|---" * 8 + "|")
    for family, (theirs, ours) in zip(families, means, strict=True):
        print_row(family, theirs, ours)
    print_row("All, pooled", *means.mean(axis=0))


if __name__ == "__main__":
    played = json.load(sys.stdin)
    for name in dict.fromkeys(run["strategy"] for run in played if run["strategy"] != BASELINE):
        print_table(played, name)
