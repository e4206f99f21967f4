"""Runs strategies on scenarios for `smartprop simulate`, and times their decisions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from time import perf_counter

import numpy as np
from rich.console import Console
from rich.progress import track

from smartprop.api.errors import InputError
from smartprop.simulate.contest import Contest, choosing
from smartprop.simulate.jobs.contest import BatchContest
from smartprop.simulate.replay import Scenario, Score, replay, score
from smartprop.simulate.scenarios import read_any_scenario
from smartprop.simulate.timed.clock import play


@dataclass(frozen=True)
class Run:
    scenario: str
    strategy: str
    score: Score
    decision_ms_p50: float
    decision_ms_p99: float
    # Only with a clock.
    moved_pct: float | None = None
    pending_pct: float | None = None


def strategy_names(asked: Sequence[str], known: Sequence[str]) -> list[str]:
    for name in asked:
        if name not in (*known, "all"):
            raise InputError(f"unknown strategy {name!r}; choose from {', '.join(known)}, or all")
    return list(known if "all" in asked else dict.fromkeys(asked))


def read_contests(paths: Sequence[Path], seed: int) -> tuple[list[Contest], list[BatchContest]]:
    """Those of events and those of Jobs. One of the lists is empty."""
    read = [read_any_scenario(path) for path in paths]
    contests = [Contest(each, seed) for each in read if isinstance(each, Scenario)]
    batches = [BatchContest(each, seed) for each in read if not isinstance(each, Scenario)]
    if contests and batches:
        names = f"{batches[0].scenario.name} has Jobs and {contests[0].scenario.name} has events"
        raise InputError(f"{names}; their figures differ, so simulate them separately")
    return contests, batches


def run_all(contests: Sequence[Contest], names: Sequence[str], *, burst: bool, timed: bool) -> list[Run]:
    pairs = with_progress(list(product(contests, names)), "Simulating")
    return [_run_timed(contest, name) if timed else _run(contest, name, burst) for contest, name in pairs]


def learning_curves(contests: Sequence[Contest]) -> list[tuple[str, list[float]]]:
    """Each scenario's pods unplaced, when replayed with the table of each round of training."""
    curves = []
    for contest in with_progress(contests, "Learning curve"):
        scenario = contest.scenario
        scores = [score(replay(scenario.nodes, scenario.events, choosing(table))) for table in contest.tables]
        curves.append((scenario.name, [each.pods_unplaced_pct for each in scores]))
    return curves


def _run(contest: Contest, name: str, burst: bool) -> Run:
    scenario, seconds = contest.scenario, list[float]()
    strategy = _timed(contest.strategy(name), seconds)
    events = scenario.burst if burst else scenario.events
    if burst and name == "agent":
        started = perf_counter()
        events, strategy = contest.planned_burst()
        seconds.append((perf_counter() - started) / len(events))
    outcomes = replay(scenario.nodes, events, strategy)
    median, slowest = np.percentile(seconds, [50, 99]) * 1000
    result = score(outcomes, settled_adds=1) if burst else score(outcomes)
    return Run(scenario.name, name, result, float(median), float(slowest))


def _run_timed(contest: Contest, name: str) -> Run:
    distributor, seconds = contest.distributor(name), list[float]()
    played = play(contest.scenario, distributor, _timed(distributor.turn, seconds))
    median, slowest = np.percentile(seconds, [50, 99]) * 1000
    times = float(median), float(slowest)
    return Run(
        contest.scenario.name, name, score(played.outcomes), *times, played.moved_pct, played.pending_pct
    )


def _timed[**Arguments, Result](
    call: Callable[Arguments, Result], seconds: list[float]
) -> Callable[Arguments, Result]:
    def timed(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        started = perf_counter()
        result = call(*arguments, **named)
        seconds.append(perf_counter() - started)
        return result

    return timed


def with_progress[Item](items: Sequence[Item], description: str) -> Iterable[Item]:
    console = Console(stderr=True)
    return track(items, description, console=console, auto_refresh=False)
