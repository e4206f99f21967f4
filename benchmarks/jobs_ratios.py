"""Turns the JSON of `smartprop simulate` on scenarios of Jobs into tables of waits.

smartprop simulate jobs/*.json --strategy all -o json | python -m benchmarks.jobs_ratios
"""

import json
import sys

from smartprop.cli.output.runs import means_by_family

HOUR = 3600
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


def main():
    rows = [(run.pop("scenario"), run.pop("strategy"), tuple(run.values())) for run in json.load(sys.stdin)]
    for family, by_strategy in means_by_family(rows).items():
        print(f"\n### {family}\n")
        body = [cells(name, figures, by_strategy["agent"]) for name, figures in by_strategy.items()]
        for line in (HEADINGS, ["---"] * len(HEADINGS), *body):
            print("|", " | ".join(line), "|")


if __name__ == "__main__":
    main()
