"""Counts the pods of each class that a fleet could still hold."""

import numpy as np

from smartprop.cluster.arrays import Bools, Floats, Ints
from smartprop.cluster.nodes import Nodes
from smartprop.scheduling.model.fits import slots_in

# Nodes counted at a time, so that their slots stay in the processor's cache.
_BLOCK = 4096
# Up to here, counting all is as quick as finding those that changed.
_FEW_NODES = 1000
# Changed nodes are counted in one piece, so their number bounds the memory.
_MOST_CHANGED = 2**16


def class_slots(free: Floats, requests: Floats) -> Floats:
    """[classes, nodes]"""
    # Single precision is twice as quick, and only prices depend on it, never the mask.
    return slots_in(free.astype(np.float32)[:, None], requests.astype(np.float32)[..., None])


def slots_lost(before: Floats, after: Floats, requests: Floats) -> Floats:
    """[classes, nodes]"""
    slots = class_slots(np.concatenate([before, after], axis=1), requests)
    return slots[:, : before.shape[1]] - slots[:, before.shape[1] :]


class Tally:
    """A decision changes few nodes, so only those that differ from the last count are counted again.

    The sums are of whole numbers, so the answer does not depend on what was counted before.
    """

    def __init__(self, requests: Floats, admitted: Bools | None) -> None:
        self._requests, self._admitted = requests, admitted
        # One attribute, since the optimiser's thread counts too.
        self._last: tuple[Nodes, Floats] | None = None

    def at(self, nodes: Nodes) -> Floats:
        """[classes]"""
        if (last := self._last) is None or (changed := _changed(last[0], nodes)) is None:
            total = self._count(nodes.free)
        else:
            lost = slots_lost(last[0].free_on(changed), nodes.free_on(changed), self._requests)
            if self._admitted is not None:
                lost *= self._admitted.take(changed, axis=1)
            total = last[1] - lost.sum(axis=1, dtype=np.float64)
        self._last = nodes, total
        return total

    def _count(self, free: Floats) -> Floats:
        total = np.zeros(self._requests.shape[1])
        for start in range(0, free.shape[1], _BLOCK):
            slots = class_slots(free[:, start : start + _BLOCK], self._requests)
            if self._admitted is not None:
                slots *= self._admitted[:, start : start + _BLOCK]
            total += slots.sum(axis=1, dtype=np.float64)
        return total


def _changed(was: Nodes, nodes: Nodes) -> Ints | None:
    """None when it is less work to count them all."""
    if was.allocatable is not nodes.allocatable or len(nodes.cluster_of) <= _FEW_NODES:
        return None
    changed = nodes.changed_since(was.requested)
    return changed if 2 * len(changed) < min(len(nodes.cluster_of), _MOST_CHANGED) else None
