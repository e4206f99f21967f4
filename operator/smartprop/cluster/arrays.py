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


def sum_sorted(group: Ints, values: Ints | Bools, groups: int) -> Ints:
    """`sum_by` for ascending groups, and ten times as quick."""
    return reduce_sorted(np.add, group, values, np.zeros(groups, np.int64))


def reduce_sorted[Array: (Floats, Ints)](
    function: np.ufunc, group: Ints, values: Floats | Ints | Bools, empty: Array
) -> Array:
    """Reduces the last axis by ascending group into `empty`, which holds the answer for an empty group."""
    edges = group.searchsorted(np.arange(empty.shape[-1] + 1))
    filled = edges[:-1] < edges[1:]
    empty[..., filled] = function.reduceat(values, edges[:-1][filled], axis=-1, dtype=empty.dtype)
    return empty


def differing(was: Floats, now: Floats) -> Ints:
    """The columns that are not the same in both."""
    return np.logical_or.reduce(was != now).nonzero()[0]


def starts_of(sizes: Ints) -> Ints:
    starts: Ints = sizes.cumsum() - sizes
    return starts


def first_of(amounts: Ints, total: int | np.integer) -> Ints:
    """Takes from each amount in turn, up to the total."""
    taken: Ints = np.minimum(amounts.cumsum(), total)
    taken[1:] -= taken[:-1].copy()
    return taken


def ranks_in(sizes: Ints) -> Ints:
    """0, 1, 2 and so on, anew for each run of these sizes."""
    starts = starts_of(sizes).repeat(sizes)
    return np.arange(len(starts)) - starts


def stable_order(key: Ints) -> Ints:
    """For keys from 0 up. NumPy sorts those that fit 16 bits in linear time."""
    return np.argsort(key.astype(np.min_scalar_type(key.max(initial=0))), kind="stable")


def before_in_group(group: Ints, values: Ints) -> Ints:
    """For each entry, the sum of the earlier values of its group."""
    order = stable_order(group)
    before = np.empty_like(values)
    before[order] = starts_of(values[order]) - starts_of(sum_by(group, values, 0))[group[order]]
    return before


def narrowed(per_node: Ints) -> Ints:
    """A cycle holds one for every workload, and a byte a node is nearly always enough."""
    return per_node.astype(np.min_scalar_type(-1 - per_node.max(initial=0)))


def joined(parts: Iterable[Ints]) -> Ints:
    return np.concatenate([np.zeros(0, np.int64), *parts])


def flags_of(parts: Iterable[Bools]) -> Bools:
    return np.concatenate([np.zeros(0, np.bool_), *parts])
