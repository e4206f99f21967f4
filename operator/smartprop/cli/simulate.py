"""`smartprop simulate`: replays scenarios and compares strategies."""

from pathlib import Path
from typing import Annotated

import typer

from smartprop.cli.input.options import ReportFormat
lazy from smartprop.api.errors import InputError
lazy from smartprop.cli.input.contests import learning_curves, read_contests, run_all, strategy_names
lazy from smartprop.cli.output import job_runs
lazy from smartprop.cli.output import plot as plotting
lazy from smartprop.cli.output import runs as simulate_report
lazy from smartprop.simulate.contest import NAMES, REBALANCING, TIMED_NAMES

_STRATEGY_HELP = (
    "Repeat to compare: agent (the default), agent-no-mask, agent-no-penalty, "
    "agent-no-learning, masked-proportional, masked-balance, masked-fgd, karmada-equal, karmada-static, "
    "karmada-dynamic, karmada-summary, karmada-estimator, karmada-aggregated, or all. With --timed: agent, "
    "agent-rebalance, karmada-*, or all. For scenarios of Jobs: agent, network, agent-no-durations, "
    "agent-true-durations, agent-no-deadline, first-fit, "
    "first-fit-skip, karmada-estimator, karmada-eager, karmada-pending, or all."
)
_BURST_HELP = "Replay only the adds before the first removal. The agent plans them together."
_TIMED_HELP = (
    "Replay with a clock, an event a minute. The operator's planner decides, and pods wait for a node."
)
_PLOT_HELP = "Draw the comparison and the learning curve to this PNG, SVG or PDF file."


def simulate(
    scenarios: Annotated[list[Path], typer.Argument(metavar="SCENARIO...", help="JSON scenario files.")],
    strategy: Annotated[list[str] | None, typer.Option(metavar="NAME", help=_STRATEGY_HELP)] = None,
    output: Annotated[
        ReportFormat, typer.Option("--output", "-o", help="A table by family, or every run.")
    ] = ReportFormat.table,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the agent's training.")] = 0,
    burst: Annotated[bool, typer.Option("--burst", help=_BURST_HELP)] = False,
    timed: Annotated[bool, typer.Option("--timed", help=_TIMED_HELP)] = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help=_PLOT_HELP)] = None,
) -> None:
    """Replay scenarios in the simulator, and compare the agent with Karmada's strategies."""
    if timed and (burst or plot):
        raise InputError("--timed goes with neither --burst nor --plot")
    if plot:
        plotting.check(plot)
    contests, batches = read_contests(scenarios, seed)
    if batches:
        if burst or plot or timed:
            raise InputError("--burst, --plot and --timed are for scenarios of events, not of Jobs")
        played = job_runs.run_all(batches, strategy or ["agent"])
        (job_runs.print_json if output is ReportFormat.json else job_runs.print_table)(played)
        return
    # A workload moves only with time.
    timed = timed or (REBALANCING in (strategy or ()) and not (burst or plot))
    names = strategy_names(strategy or ["agent"], TIMED_NAMES if timed else NAMES)
    runs = run_all(contests, names, burst=burst, timed=timed)
    show = simulate_report.print_json if output is ReportFormat.json else simulate_report.print_table
    show(runs)
    if plot:
        plotting.draw(plot, runs, learning_curves(contests))
