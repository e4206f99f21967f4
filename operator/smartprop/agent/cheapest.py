"""The cheapest split, when cost is a sum over clusters.

`curves[c, x]` is the cost of x replicas in cluster c: 0 for none, and infinite where the mask forbids it.
"""

import numpy as np

from smartprop.fleet.nodes import Floats, Ints

# Dynamic programming is used up to this many steps: about 600 replicas on 5 clusters, 140 on 100.
_MOST_STEPS = 2_000_000
_BISECTIONS = 48


def cheapest(curves: Floats, count: int) -> Ints:
    """A split of `count`, which the mask must allow."""
    return _exact(curves, count) if curves.size * count <= _MOST_STEPS else _at_one_price(curves, count)


def _exact(curves: Floats, count: int) -> Ints:
    width = curves.shape[1]
    # best[c, width - 1 + n] is the least cost of n replicas in the clusters before c.
    best = np.full((len(curves) + 1, width + count), np.inf)
    best[0, width - 1] = 0
    rest = np.arange(width - 1, width + count) - np.arange(width)[:, None]
    for cluster, curve in enumerate(curves):
        (best[cluster].take(rest) + curve[:, None]).min(axis=0, out=best[cluster + 1, width - 1 :])
    split = np.zeros(len(curves), dtype=np.int64)
    for cluster in reversed(range(len(curves))):
        if count:
            split[cluster] = taken = int((best[cluster].take(rest[:, count]) + curves[cluster]).argmin())
            count -= taken
    return split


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
    undecided = np.minimum((more - fewer).cumsum(), count - fewer.sum())
    return np.asarray(fewer + np.diff(undecided, prepend=0))
