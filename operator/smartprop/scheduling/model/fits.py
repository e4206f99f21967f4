"""How each node suits a size of pod. A decision changes few nodes, so only those are judged again."""

from dataclasses import dataclass
from operator import is_
from threading import get_ident
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smartprop.api.schema import MAX_REPLICAS
from smartprop.cluster.arrays import Bools, Floats, Ints, ranks_in
from smartprop.cluster.nodes import PODS, Nodes, ReplicaRequirements, request_on
from smartprop.scheduling.model.node_scores import SCORE_RANGE, node_scores

# Bounds the memory of a fleet's fits, at 12 bytes each.
_MOST_NODE_FITS, _MOST_SIZES = 2**20, 256


def slots_in(free: NDArray[np.floating[Any]], request: NDArray[np.floating[Any]]) -> Floats:
    """How many pods fit. Resources are the first axis of both, and the other axes broadcast."""
    with np.errstate(divide="ignore", invalid="ignore"):
        # fmin skips the NaN of 0 / 0: a resource that is not requested sets no limit.
        slots: Floats = free[PODS] / np.maximum(request[PODS], 1)
        for row in range(len(free)):
            if row != PODS and (row < PODS or request[row].any()):
                np.fmin(slots, free[row] / request[row], out=slots)
    return np.floor(slots, out=slots)


def slots_by_resources(nodes: Nodes, replica: ReplicaRequirements) -> Ints:
    """[nodes], read-only: the replicas that each could hold, rules aside."""
    return _fit(nodes, replica).slots


def best_nodes(
    nodes: Nodes, replica: ReplicaRequirements, among: Bools, group: Ints, counts: Ints
) -> tuple[Ints, Ints]:
    """Each group's count of these nodes, by score and then in order, or none if it has fewer.

    Also how many that is for each group.
    """
    if not counts.any():
        return np.zeros(0, np.int64), counts
    ranks, size = _fit(nodes, replica).ranks, len(among)
    if len(node := (among & (ranks == 0)).nonzero()[0]):
        ranks[node] = (SCORE_RANGE - 1 - node_scores(nodes, replica, node, 0)) * size + node
    span = SCORE_RANGE * size
    floors = (np.arange(len(counts) + 1) * span).astype(_holding(len(counts) * span))
    ranked = (floors.take(group) + ranks)[among]
    ranked.sort()
    edges = ranked.searchsorted(floors)
    taken = counts * (edges[1:] - edges[:-1] >= counts)
    return (ranked.take(edges[:-1].repeat(taken) + ranks_in(taken)) % size).astype(np.int64), taken


def _holding(largest: int) -> type[np.int32 | np.int64]:
    """The narrower sorts twice as quickly."""
    return np.int32 if largest < 2**31 else np.int64


@dataclass(eq=False)
class _Fit:
    # Held so that no other array gets its id.
    size: Floats
    version: int
    slots: Ints
    # Points lacking and node in one number, which sorts quicker than indices. 0 until it is needed.
    ranks: NDArray[np.integer[Any]]


class _Fits:
    """Follows `requested` from call to call, so no answer depends on what was asked before."""

    def __init__(self, nodes: Nodes) -> None:
        self._fixed = nodes.allocatable, nodes.cluster_of, nodes.scoring
        self._requested, self._version = nodes.requested, 0
        self._changed_in = np.zeros(len(nodes.cluster_of), np.int32)
        # The least recently used comes first.
        self._by_size: dict[bytes | int, _Fit] = {}

    def describes(self, nodes: Nodes) -> bool:
        return all(map(is_, self._fixed, (nodes.allocatable, nodes.cluster_of, nodes.scoring), strict=True))

    def of(self, nodes: Nodes, replica: ReplicaRequirements) -> _Fit:
        if nodes.requested is not self._requested:
            self._version += 1
            self._changed_in[nodes.changed_since(self._requested)] = self._version
            self._requested = nodes.requested
        key = replica.size.tobytes() if replica.size.shape[1] == 1 else id(replica.size)
        fit = self._by_size.pop(key) if key in self._by_size else self._new(nodes, replica)
        self._by_size[key] = fit
        if fit.version != self._version:
            node = (self._changed_in > fit.version).nonzero()[0]
            slots = fit.slots.copy()
            slots[node] = _slots(nodes.free_on(node), request_on(replica, node))
            fit.version, fit.slots, fit.ranks[node] = self._version, slots, 0
        fit.slots.flags.writeable = False
        return fit

    def _new(self, nodes: Nodes, replica: ReplicaRequirements) -> _Fit:
        size = len(nodes.cluster_of)
        if len(self._by_size) > min(_MOST_NODE_FITS // max(size, 1), _MOST_SIZES):
            del self._by_size[next(iter(self._by_size))]
        ranks = np.zeros(size, _holding(SCORE_RANGE * size))
        return _Fit(replica.size, self._version, _slots(nodes.free, replica.size), ranks)


def _fit(nodes: Nodes, replica: ReplicaRequirements) -> _Fit:
    # The optimiser's thread keeps its own.
    key = _Fits, get_ident()
    fits: _Fits | None = nodes.memo.get(key)
    if fits is None or not fits.describes(nodes):
        fits = nodes.memo[key] = _Fits(nodes)
    return fits.of(nodes, replica)


def _slots(free: Floats, request: Floats) -> Ints:
    # No workload has more, and arrays of replicas must not grow with a node's claim to hold billions.
    return np.minimum(slots_in(free, request), MAX_REPLICAS).astype(np.int64)
