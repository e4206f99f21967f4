"""Turns the JSON of `smartprop simulate` on scenarios of Jobs into tables of waits.

smartprop simulate jobs/*.json --strategy all -o json | python -m benchmarks.jobs_ratios

A ratio is that of the means over a family's fleets, and the one over all is the mean of the families' ratios.
Its interval holds 95% of the ratios when each family's fleets are drawn again, with replacement.
"""

import json
import sys
from collections import defaultdict

import numpy as np

from smartprop.cli.output.runs import family_of, means_by_family

HOUR = 3600
DRAWS = 10_000
RIVALS = ("karmada-estimator", "karmada-eager")
COMPARED = {"Weighted wait": "weightedWaitSeconds", "Longest wait": "longestWaitSeconds"}
HEADINGS = (
    "Strategy",
    "Weighted wait, min",
    "`agent` as a share",
    "Mean wait, min",
    "99th percentile, h",
    "Longest, h",
    "Slowdown",
    "Makespan, h",
)


def cells(name, figures, agent):
    weighted, mean, p99, longest, slowdown, makespan, never = figures
    label = f"`{name}`" + (f" ({never:g} never ran)" if never else "")
    share = f"{agent[0] / weighted:.2f}" if weighted else "-"
    hours = (f"{p99 / HOUR:.1f}", f"{longest / HOUR:.1f}")
    return (
        label,
        f"{weighted / 60:.1f}",
        share,
        f"{mean / 60:.1f}",
        *hours,
        f"{slowdown:.1f}",
        f"{makespan / HOUR:.1f}",
    )


def paired(runs, rival, key):
    """For each family, [fleets, the agent's figure and the rival's]."""
    theirs = {run["scenario"]: run[key] for run in runs if run["strategy"] == rival}
    families = defaultdict(list)
    for run in runs:
        if run["strategy"] == "agent" and run["scenario"] in theirs:
            families[family_of(run["scenario"])].append((run[key], theirs[run["scenario"]]))
    return {family: np.array(pairs) for family, pairs in families.items()}


def ratios(pairs, rng):
    """The ratio as measured, and then one for each draw."""
    fleets = np.vstack([np.arange(len(pairs)), rng.integers(len(pairs), size=(DRAWS, len(pairs)))])
    ours, theirs = pairs[fleets].sum(axis=1).T
    return ours / theirs


def with_interval(drawn):
    return "{:.2f} ({:.2f} to {:.2f})".format(drawn[0], *np.percentile(drawn[1:], [2.5, 97.5]))


def print_comparison(runs, rival):
    rng, lines = np.random.default_rng(0), defaultdict(list)
    for key in COMPARED.values():
        families = paired(runs, rival, key)
        drawn = {family: ratios(pairs, rng) for family, pairs in families.items()}
        worse = {family: pairs[:, 0] > pairs[:, 1] for family, pairs in families.items()}
        drawn["All"], worse["All"] = np.mean([*drawn.values()], axis=0), np.concatenate([*worse.values()])
        for family in drawn:
            lines[family] += [with_interval(drawn[family]), f"{worse[family].sum()} of {len(worse[family])}"]
    headings = ["Family", *(cell for name in COMPARED for cell in (name, "Fleets where it is longer"))]
    print_table(f"`agent` to `{rival}`", headings, [[family, *cells] for family, cells in lines.items()])


def print_table(title, headings, body):
    print(f"\n### {title}\n")
    for line in (headings, ["---"] * len(headings), *body):
        print("|", " | ".join(line), "|")


def main():
    runs = json.load(sys.stdin)
    rows = [(scenario, strategy, tuple(figures)) for scenario, strategy, *figures in map(dict.values, runs)]
    for family, by_strategy in means_by_family(rows).items():
        body = [cells(name, figures, by_strategy["agent"]) for name, figures in by_strategy.items()]
        print_table(family, HEADINGS, body)
    for rival in RIVALS:
        if any(run["strategy"] == rival for run in runs):
            print_comparison(runs, rival)


if __name__ == "__main__":
    main()
