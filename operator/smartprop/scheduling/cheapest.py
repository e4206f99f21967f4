"""The cheapest split, when cost is a sum over clusters.

`curves[c, x]` is the cost of x replicas in cluster c: 0 for none, and infinite where the mask forbids it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import as_strided

from smartprop.cluster.arrays import Bools, Floats, Ints, first_of

# Dynamic programming is used up to this many steps: about 600 replicas on 5 clusters, 140 on 100.
_MOST_STEPS = 2_000_000
# Below this many, ruling counts out takes longer than it saves.
_FEW_STEPS = 200_000
_BISECTIONS = 48
_FEW_CLUSTERS = 12
_ROUNDING = 1e-9


def cheapest(curves: Floats, count: int) -> Ints:
    """A split of `count`, which the mask must allow."""
    if curves.size * count > _MOST_STEPS:
        return _at_one_price(curves, count)
    if len(curves) <= _FEW_CLUSTERS or curves.size * count < _FEW_STEPS:
        return _exact(curves, count)
    worthwhile = _worthwhile(curves, count)
    running, width = np.flatnonzero(worthwhile[:, 1:].any(axis=1)), np.flatnonzero(worthwhile.any(axis=0))[-1]
    split = np.zeros(len(curves), dtype=np.int64)
    split[running] = _exact(curves[running, : width + 1], count)
    return split


def _worthwhile(curves: Floats, count: int) -> Bools:
    """Rules out counts that are in no cheapest split.

    At any pay per replica, a split costs a constant plus what each cluster loses against its best count.
    So none can lose more in a cheapest split than all of them do in a greedy one.
    """
    with np.errstate(invalid="ignore"):
        steps = np.fmax.accumulate(np.diff(curves), axis=1)
    chosen = np.argpartition(steps, count - 1, axis=None)[:count]
    greedy = np.bincount(chosen // steps.shape[1], minlength=len(curves))
    net = curves - steps.flat[chosen[-1]] * np.arange(curves.shape[1])
    best = net.min(axis=1)
    allowance = (net[np.arange(len(net)), greedy] - best).sum() + _ROUNDING * np.abs(
        net[np.isfinite(net)]
    ).max()
    return np.asarray(net - best[:, None] <= allowance)


def _exact(curves: Floats, count: int) -> Ints:
    width = curves.shape[1]
    # best[k, width - 1 + n] is the least cost of n replicas in the first k clusters that joined.
    best = np.full((len(curves) + 1, width + count), np.inf)
    best[0, width - 1] = 0
    # rest[k, x, n] is that of n - x replicas.
    row, step = best.strides
    rest = as_strided(best[:, width - 1 :], (len(best), width, count + 1), (row, -step, step))
    joined: list[int] = []
    for cluster in _joining(curves, rest):
        np.minimum.reduce(
            rest[len(joined)] + curves[cluster, :, None], out=best[len(joined) + 1, width - 1 :]
        )
        joined.append(cluster)
    split = np.zeros(len(curves), dtype=np.int64)
    while count and joined:
        cluster = joined.pop()
        split[cluster] = taken = int((rest[len(joined), :, count] + curves[cluster]).argmin())
        count -= taken
    return split


def _joining(curves: Floats, rest: Floats) -> Iterator[int]:
    """The clusters worth adding, while the caller fills in `rest`.

    Once no other cluster would lower the cost of any number of replicas by itself, no set of them would.
    """
    if len(curves) <= _FEW_CLUSTERS:
        yield from range(len(curves))
        return
    others, counts, joined = curves.T.copy(), np.arange(curves.shape[1]), 0
    while True:
        cheapest_at = others.argmin(axis=1)
        helps = np.logical_or.reduce(rest[joined] + others[counts, cheapest_at, None] < rest[joined, 0], 1)
        if not (helping := sorted(set(cheapest_at[helps].tolist()))):
            return
        others[:, helping] = np.inf
        joined += len(helping)
        yield from helping


def _at_one_price(curves: Floats, count: int) -> Ints:
    """Finds the pay per replica at which the clusters together take `count`. Exact for convex curves."""
    replicas = np.arange(curves.shape[1])
    allowed = np.isfinite(curves)
    steepest = 2 * float(np.abs(curves[allowed]).max()) + 1
    low, high = -steepest, steepest
    fewer, more = np.zeros(len(curves), dtype=np.int64), allowed.sum(axis=1) - 1
    for _ in range(_BISECTIONS):
        pay = (low + high) / 2
        taken = (curves - pay * replicas).argmin(axis=1)
        if taken.sum() == count:
            return np.asarray(taken)
        if taken.sum() < count:
            low, fewer = pay, taken
        else:
            high, more = pay, taken
    return np.asarray(fewer + first_of(more - fewer, count - fewer.sum()))
