"""Prints the runs of `smartprop simulate`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from smartprop.api.terminal import inert
from smartprop.cli.input.contests import Run
from smartprop.cluster.arrays import Floats

# A scenario, a strategy and its figures.
Row = tuple[str, str, tuple[float, ...]]

_JSON_KEYS = (
    "podsUnplacedPct",
    "workloadsShortPct",
    "imbalancePp",
    "decisionMsP50",
    "decisionMsP99",
    "podsMovedPct",
    "pendingPct",
)
_HEADINGS = ("Pods\nunplaced %", "Workloads\nshort %", "Imbalance\npoints", "Median\nms")
_TIMED_HEADINGS = ("Pod-minutes\npending %", "Pods\nunplaced %", "Imbalance\npoints", "Pods\nmoved %")


def family_of(scenario: str) -> str:
    """Scenarios whose names differ only in a final -NUMBER are one family."""
    return re.sub(r"-\d+$", "", scenario)


def family_means(runs: Sequence[Run]) -> dict[str, dict[str, Floats]]:
    """Family to strategy to the mean of each figure, in the order of the JSON keys."""
    return means_by_family((run.scenario, run.strategy, _figures(run)) for run in runs)


def means_by_family(rows: Iterable[Row]) -> dict[str, dict[str, Floats]]:
    groups: dict[str, dict[str, list[tuple[float, ...]]]] = defaultdict(lambda: defaultdict(list))
    for scenario, strategy, figures in rows:
        groups[family_of(scenario)][strategy].append(figures)
    return {
        family: {strategy: np.mean(rows, axis=0) for strategy, rows in by_strategy.items()}
        for family, by_strategy in groups.items()
    }


def print_json(runs: Sequence[Run]) -> None:
    print(
        json.dumps(
            [as_object((run.scenario, run.strategy, _figures(run)), _JSON_KEYS) for run in runs], indent=2
        )
    )


def as_object(row: Row, keys: Sequence[str]) -> dict[str, str | float]:
    scenario, strategy, figures = row
    rounded = {key: round(figure, 4) for key, figure in zip(keys, figures, strict=False)}
    return {"scenario": scenario, "strategy": strategy, **rounded}


def print_table(runs: Sequence[Run]) -> None:
    table = family_table(_HEADINGS if runs[0].pending_pct is None else _TIMED_HEADINGS)
    for family, by_strategy in family_means(runs).items():
        for strategy, figures in by_strategy.items():
            table.add_row(Text(inert(family)), strategy, *_cells(figures))
        table.add_section()
    Console().print(table)


def _cells(figures: Floats) -> tuple[str, ...]:
    unplaced, short, imbalance, median, _, *timed = figures
    if not timed:
        return f"{unplaced:.2f}", f"{short:.2f}", f"{imbalance:.1f}", f"{median:.2f}"
    moved, pending = timed
    return f"{pending:.2f}", f"{unplaced:.2f}", f"{imbalance:.1f}", f"{moved:.1f}"


def family_table(headings: Sequence[str]) -> Table:
    labels = (Column("Family", overflow="fold"), Column("Strategy", no_wrap=True))
    figures = (Column(heading, justify="right", no_wrap=True) for heading in headings)
    caption = "Simulated; means over each family's scenarios"
    return Table(*labels, *figures, box=box.SIMPLE, caption=caption, pad_edge=False, collapse_padding=True)


def _figures(run: Run) -> tuple[float, ...]:
    timed = (each for each in (run.moved_pct, run.pending_pct) if each is not None)
    return (*astuple(run.score), run.decision_ms_p50, run.decision_ms_p99, *timed)
