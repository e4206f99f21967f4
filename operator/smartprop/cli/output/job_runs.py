"""Runs and prints `smartprop simulate` for scenarios of Jobs."""

import json
from collections.abc import Sequence
from dataclasses import astuple
from itertools import product

from rich.console import Console
from rich.text import Text

from smartprop.api.terminal import inert
from smartprop.cli.input.contests import strategy_names, with_progress
from smartprop.cli.output.runs import Row, as_object, family_table, means_by_family
from smartprop.simulate.jobs.contest import NAMES, BatchContest

_JSON_KEYS = (
    "weightedWaitSeconds",
    "meanWaitSeconds",
    "p99WaitSeconds",
    "longestWaitSeconds",
    "slowdown",
    "makespanSeconds",
    "jobsNeverRun",
)
_HEADINGS = ("Weighted\nwait", "p99\nwait", "Longest\nwait", "Slow-\ndown", "Make-\nspan", "Never\nran")
_UNITS = {"d": 86400, "h": 3600, "m": 60}


def run_all(contests: Sequence[BatchContest], asked: Sequence[str]) -> list[Row]:
    pairs = with_progress(list(product(contests, strategy_names(asked, NAMES))), "Simulating")
    return [(contest.scenario.name, name, astuple(contest.run(name))) for contest, name in pairs]


def print_json(rows: Sequence[Row]) -> None:
    print(json.dumps([as_object(row, _JSON_KEYS) for row in rows], indent=2))


def print_table(rows: Sequence[Row]) -> None:
    table = family_table(_HEADINGS)
    for family, by_strategy in means_by_family(rows).items():
        for strategy, (weighted, _, p99, longest, slowdown, makespan, never) in by_strategy.items():
            waits = map(_span, (weighted, p99, longest))
            table.add_row(
                Text(inert(family)), strategy, *waits, f"{slowdown:.1f}", _span(makespan), f"{never:g}"
            )
        table.add_section()
    Console().print(table)


def _span(seconds: float) -> str:
    unit = next((unit for unit, length in _UNITS.items() if seconds >= 2 * length), "s")
    return f"{seconds / _UNITS.get(unit, 1):.1f}{unit}"
