"""Counts the pods of each class that a fleet could still hold."""

import numpy as np

from smartprop.cluster.arrays import Bools, Floats, Ints
from smartprop.scheduling.model.kube_scheduler import slots_in

# Nodes counted at a time, so that their slots stay in the processor's cache.
_BLOCK = 4096
# Up to here, counting all is as quick as finding those that changed.
_FEW_NODES = 1000


def class_slots(free: Floats, requests: Floats) -> Floats:
    """[classes, nodes]"""
    # Single precision is twice as quick, and only prices depend on it, never the mask.
    return slots_in(free.astype(np.float32)[:, None], requests.astype(np.float32)[..., None])


class Tally:
    """A decision changes few nodes, so only those that differ from the last count are counted again.

    The sums are of whole numbers, so the answer does not depend on what was counted before.
    """

    def __init__(self, requests: Floats, admitted: Bools | None) -> None:
        self._requests, self._admitted = requests, admitted
        # One attribute, since the optimiser's thread counts too.
        self._last: tuple[Floats, Floats] = np.zeros((0, 0)), np.zeros(0)

    def at(self, free: Floats) -> Floats:
        """[classes]"""
        was, total = self._last
        changed = _changed(was, free)
        if changed is None:
            total = self._count(free, self._admitted)
        else:
            admitted = None if self._admitted is None else self._admitted[:, changed]
            total = total + self._count(free[:, changed], admitted) - self._count(was[:, changed], admitted)
        self._last = free, total
        return total

    def _count(self, free: Floats, admitted: Bools | None) -> Floats:
        total = np.zeros(self._requests.shape[1])
        for start in range(0, free.shape[1], _BLOCK):
            slots = class_slots(free[:, start : start + _BLOCK], self._requests)
            if admitted is not None:
                slots *= admitted[:, start : start + _BLOCK]
            total += slots.sum(axis=1, dtype=np.float64)
        return total


def _changed(was: Floats, free: Floats) -> Ints | None:
    """None when it is less work to count them all."""
    if was.shape != free.shape or free.shape[1] <= _FEW_NODES:
        return None
    changed = np.flatnonzero((was != free).any(axis=0))
    return changed if 2 * len(changed) < free.shape[1] else None
