"""How long a Job will run, learned from the earlier runs of its family."""

from collections.abc import Mapping
from statistics import fmean

MAX_FAMILIES = 200
# The estimate is the mean of a family's runs until it has this many, and a moving average after.
_MEMORY = 100

# Family to its mean seconds at speed 1 and the runs behind that mean. Plain JSON.
Durations = Mapping[str, tuple[float, int]]


def learn(durations: Durations, family: str, seconds: float, speed: float = 1.0) -> Durations:
    """Adds one finished run. When there are too many families, the one with the fewest runs is forgotten."""
    mean, runs = durations.get(family, (0.0, 0))
    runs = min(runs + 1, _MEMORY)
    others = {name: known for name, known in durations.items() if name != family}
    if len(others) >= MAX_FAMILIES:
        del others[min(others, key=lambda name: others[name][1])]
    return others | {family: (round(mean + (max(seconds, 0) * speed - mean) / runs, 1), runs)}


def expected(durations: Durations, family: str) -> float | None:
    """Seconds at speed 1. A new family gets the mean of the others, and None if there are none."""
    if family in durations:
        return durations[family][0]
    return fmean(mean for mean, _ in durations.values()) if durations else None
