"""The replicas that are certain to start under two ceilings, when one's domains lie inside the other's.

The emptiest inner domain rises level by level, up to the first at which it could be passed over. Between
the levels at which some inner domain opens, fills or is reached, the margin for that is convex. So only
those levels are tried, and then one interval is bisected.
"""

import numpy as np

from smartprop.cluster.arrays import ENDLESS, Bools, Ints, min_by, reduce_sorted, sum_by
from smartprop.cluster.domains.ceilings import Ceiling

# Bounds the tables. Stopping early only lowers the count.
_LARGEST_TABLE = 2**21


def nested_capacity(inner: Ceiling, outer: Ceiling, slots: Ints) -> Ints:
    """[clusters]"""
    levels, offered, rate, lowest_top = _tables(inner, outer, slots)
    passed = _passed_over(inner, outer, levels, offered, lowest_top)
    passed[-1] = True
    first, clusters = passed.argmax(axis=0), np.arange(levels.shape[1])
    before = np.maximum(first - 1, 0)
    start, high = levels[before, clusters], levels[first, clusters]
    here = before[outer.cluster], np.arange(len(outer.cluster))

    def offered_at(level: Ints) -> Ints:
        return np.asarray(offered[here] + rate[here] * (level - start)[outer.cluster])

    low = start
    while (high - low > 1).any():
        middle = (low + high + 1) // 2
        found = _passed_over(inner, outer, middle, offered_at(middle), lowest_top[here]) | (middle == high)
        low, high = np.where(found, low, middle), np.where(found, middle, high)
    return outer.per_cluster(outer.taking(offered_at(high)))


def _tables(inner: Ceiling, outer: Ceiling, slots: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The levels to try as [turns, clusters], and three tables of [turns, outer domains].

    They hold the replicas that the inner domains would take, how many more each further level adds, and
    the lowest level at which one of the emptiest is full.
    """
    held, start, domains = inner.per_domain(slots), inner.least(inner.pods), len(outer.cluster)
    last = np.minimum(inner.least(inner.pods + held) - start, _LARGEST_TABLE // domains)
    live, node = np.flatnonzero(held > 0), np.flatnonzero(slots > 0)
    home = min_by(inner.domain[node], outer.domain[node], len(held))[live]
    cluster, held = inner.cluster[live], held[live]
    above, end = inner.pods[live] - start[cluster], last[cluster]

    events = [above - inner.skew, above - inner.skew + held, above, above - 1]
    places = [np.minimum(np.maximum(level, 0), end) * len(last) + cluster for level in events]
    tried = np.zeros((last.max(initial=0) + 1, len(last)), np.bool_)
    tried[0] = tried[last, np.arange(len(last))] = tried.ravel()[np.concatenate(places)] = True
    turn = tried.cumsum(axis=0) - 1
    levels = np.tile(last, (turn[-1].max(initial=0) + 1, 1))
    level, of_cluster = tried.nonzero()
    levels[turn[level, of_cluster], of_cluster] = level

    opens, closes, reached = (turn.take(place) * domains + home for place in places[:3])
    size = len(levels) * domains
    change = np.bincount(opens, minlength=size) - np.bincount(closes, minlength=size)
    rate = change.reshape(-1, domains).cumsum(axis=0)
    at_first = sum_by(home, np.clip(inner.skew - above, 0, held), domains)
    offered = np.vstack([at_first, rate[:-1] * np.diff(levels, axis=0)[:, outer.cluster]]).cumsum(axis=0)
    lowest_top = np.minimum.accumulate(min_by(reached, above + held, size).reshape(-1, domains))
    return levels, offered, rate, lowest_top


def _passed_over(inner: Ceiling, outer: Ceiling, level: Ints, offered: Ints, lowest_top: Ints) -> Bools:
    """By cluster: an outer domain must refuse so many that an emptiest domain in it may get none."""
    pods = outer.pods + offered
    refused = pods - outer.skew - outer.least(pods)[..., outer.cluster]
    needed = np.minimum(lowest_top - level[..., outer.cluster], inner.skew)
    passed = (lowest_top < ENDLESS) & (refused >= needed)
    return reduce_sorted(np.add, outer.cluster, passed, np.zeros_like(level)) > 0
