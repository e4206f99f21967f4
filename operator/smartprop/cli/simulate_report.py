"""Prints the runs of `smartprop simulate`."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from smartprop.cli.simulate_runs import Run
from smartprop.fleet.nodes import Floats

_JSON_KEYS = ("podsUnplacedPct", "workloadsShortPct", "imbalancePp", "decisionMsP50", "decisionMsP99")
_HEADINGS = ("Pods\nunplaced %", "Workloads\nshort %", "Imbalance\npoints", "Median\nms")


def family_of(scenario: str) -> str:
    """Scenarios whose names differ only in a final -NUMBER are one family."""
    return re.sub(r"-\d+$", "", scenario)


def family_means(runs: Sequence[Run]) -> dict[str, dict[str, Floats]]:
    """Family to strategy to the mean of each figure, in the order of the JSON keys."""
    groups: dict[str, dict[str, list[tuple[float, ...]]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        groups[family_of(run.scenario)][run.strategy].append(_figures(run))
    return {
        family: {strategy: np.mean(rows, axis=0) for strategy, rows in by_strategy.items()}
        for family, by_strategy in groups.items()
    }


def print_json(runs: Sequence[Run]) -> None:
    rows = [
        {"scenario": run.scenario, "strategy": run.strategy}
        | {key: round(figure, 4) for key, figure in zip(_JSON_KEYS, _figures(run), strict=True)}
        for run in runs
    ]
    print(json.dumps(rows, indent=2))


def print_table(runs: Sequence[Run]) -> None:
    labels = (Column("Family", overflow="fold"), Column("Strategy", no_wrap=True))
    figures = (Column(heading, justify="right", no_wrap=True) for heading in _HEADINGS)
    caption = "Simulated; means over each family's scenarios"
    table = Table(*labels, *figures, box=box.SIMPLE, caption=caption, pad_edge=False, collapse_padding=True)
    for family, by_strategy in family_means(runs).items():
        for strategy, (unplaced, short, imbalance, median, _) in by_strategy.items():
            cells = f"{unplaced:.2f}", f"{short:.2f}", f"{imbalance:.1f}", f"{median:.2f}"
            table.add_row(Text(family), strategy, *cells)
        table.add_section()
    Console().print(table)


def _figures(run: Run) -> tuple[float, ...]:
    return (*astuple(run.score), run.decision_ms_p50, run.decision_ms_p99)
