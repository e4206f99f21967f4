"""How work slows when a node's pods want more of a resource than it has. See docs/benchmarks.md."""

import numpy as np

from smartprop.cluster.arrays import Floats, Ints


def paces(wanted: Floats, node: Ints, allocatable: Floats) -> Floats:
    """[pods]: 1 is unhindered. A pod keeps the pace of the resource of which it gets the least share.

    `wanted` is [uses, pods], `node` is [pods] and `capacity` is [uses, nodes].
    """
    granted = np.array([_fair_shares(row, node, held) for row, held in zip(wanted, allocatable, strict=True)])
    return np.asarray(np.divide(granted, wanted, out=np.ones_like(granted), where=wanted > 0).min(axis=0))


def finish_times(work: Floats, wanted: Floats, node: Ints, allocatable: Floats) -> Floats:
    """[pods]: when each ends, if all start together and `work` is how long each would take alone."""
    left, ends, now = work.astype(np.float64), np.full(len(work), np.inf), 0.0
    while len(running := np.flatnonzero(np.isinf(ends))):
        pace = paces(wanted[:, running], node[running], allocatable)
        if not pace.any():
            break
        needed = np.divide(left[running], pace, out=np.full(len(pace), np.inf), where=pace > 0)
        now += needed.min()
        left[running] -= needed.min() * pace
        ends[running[np.isclose(needed, needed.min())]] = now
    return ends


def _fair_shares(wanted: Floats, node: Ints, allocatable: Floats) -> Floats:
    """Max-min fairness on each node: modest pods get all that they want, and the rest share what is left."""
    order = np.lexsort((wanted, node))
    rising, host = wanted[order], node[order]
    first, end = np.searchsorted(host, host), np.searchsorted(host, host, side="right")
    before = rising.cumsum() - rising
    equal_part = (allocatable[host] - (before - before[first])) / (end - np.arange(len(host)))
    level = np.zeros(len(allocatable))
    np.maximum.at(level, host, equal_part)
    return np.asarray(np.minimum(wanted, level[node]))
