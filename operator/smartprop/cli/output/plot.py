"""Draws the comparison and the learning curve of `smartprop simulate --plot`."""

from collections import defaultdict
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from smartprop.api.errors import InputError
from smartprop.cli.input.contests import Run
from smartprop.cli.output.runs import family_means, family_of
from smartprop.scheduling.learning.training import ARRIVALS_PER_ROUND, ROUNDS

_FORMATS = (".png", ".svg", ".pdf")
_COLOURS = {"karmada": "#9a9a9a", "masked": "#e0a030", "agent": "#8fb8de"}
_AGENT_COLOUR = "#1f5fa8"


def check(path: Path) -> None:
    """Refuses now what would otherwise fail after minutes of simulation."""
    if not find_spec("matplotlib"):
        raise InputError("--plot needs matplotlib: pip install matplotlib")
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"--plot {path}: the name must end in one of {', '.join(_FORMATS)}")
    if not path.parent.is_dir():
        raise InputError(f"--plot {path}: there is no folder {path.parent}")


def draw(path: Path, runs: Sequence[Run], curves: Sequence[tuple[str, list[float]]]) -> None:
    """One row for each family: pods unplaced, imbalance, and pods unplaced as training goes on."""
    families, learning = family_means(runs), _mean_curves(curves)
    row_height = 1.2 + 0.16 * len({run.strategy for run in runs})
    figure = Figure(figsize=(12, 0.4 + row_height * len(families)), layout="constrained")
    figure.suptitle("Simulated; lower is better")
    for axes, family in zip(figure.subplots(len(families), 3, squeeze=False), families, strict=True):
        means = families[family]
        _bars(axes[0], {name: mean[0] for name, mean in means.items()}, f"{family}: pods unplaced, %")
        _bars(axes[1], {name: mean[2] for name, mean in means.items()}, "Imbalance, points")
        axes[1].tick_params(labelleft=False)
        _curve(axes[2], learning[family])
    try:
        figure.savefig(path, dpi=90)
    except OSError as error:
        raise InputError(f"--plot {path}: {error.strerror}") from error


def _mean_curves(curves: Sequence[tuple[str, list[float]]]) -> dict[str, list[float]]:
    by_family = defaultdict(list)
    for scenario, curve in curves:
        # With nothing to learn from there is one table, which stands for every round.
        by_family[family_of(scenario)].append(np.broadcast_to(curve, ROUNDS + 1))
    return {family: list(np.mean(group, axis=0)) for family, group in by_family.items()}


def _bars(axes: Axes, figures: dict[str, float], title: str) -> None:
    colours = [_AGENT_COLOUR if name == "agent" else _COLOURS[name.partition("-")[0]] for name in figures]
    axes.bar_label(axes.barh(list(figures), list(figures.values()), color=colours), fmt="%.2f", padding=2)
    axes.invert_yaxis()
    axes.margins(x=0.2)
    axes.set_title(title, parse_math=False)


def _curve(axes: Axes, unplaced: list[float]) -> None:
    axes.plot(np.arange(len(unplaced)) * ARRIVALS_PER_ROUND, unplaced, marker="o", color=_AGENT_COLOUR)
    axes.set_ylim(0, 1.1 * max(unplaced) or 1)
    axes.set(title="Agent's pods unplaced, %", xlabel="Training arrivals")
