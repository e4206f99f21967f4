"""The array types of planning, and the few operations on groups that NumPy lacks."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# More than any count of pods, and safe to add to.
ENDLESS = 2**40


def sum_by(group: Ints, values: Floats | Ints | Bools, groups: int) -> Ints:
    return np.bincount(group, values, groups).astype(np.int64)


def min_by(group: Ints, values: Ints, groups: int) -> Ints:
    """ENDLESS for an empty group."""
    least = np.full(groups, ENDLESS)
    np.minimum.at(least, group, values)
    return least


def before_in_group(group: Ints, values: Ints) -> Ints:
    """For each entry, the sum of the earlier values of its group."""
    order = np.argsort(group, kind="stable")
    totals = sum_by(group, values, 0)
    before = np.empty_like(values)
    before[order] = values[order].cumsum() - values[order] - (totals.cumsum() - totals)[group[order]]
    return before


def joined(parts: Iterable[Ints | Bools]) -> Ints:
    return np.concatenate([np.zeros(0, np.int64), *parts])
