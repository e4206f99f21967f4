"""Tries every order of picks, for clusters with few kinds of node whose ceilings cut across each other."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from smartprop.cluster.arrays import Ints, min_by
from smartprop.cluster.domains.ceilings import Ceiling

# Beyond these the search would cost more than the few replicas that it could add.
MOST_CELLS, MOST_REPLICAS, _MOST_STATES = 8, 24, 1000
# A state is one number: its cluster, and then the replicas in each cell.
_BITS = MOST_REPLICAS.bit_length()
_NO_LIMIT = 2**29


def shortest_runs(ceilings: list[Ceiling], node: Ints, slots: Ints) -> Ints:
    """The fewest replicas after which the next can be refused, or as far as the search got without that.

    Both arrays are [clusters, MOST_CELLS]: a node of each cell, and the cell's slots. Spare cells have none.
    """
    slots = np.minimum(slots, MOST_REPLICAS)
    rules = np.stack([_described(each, node, slots) for each in ceilings], axis=1).astype(np.int32)
    answers = [_answer(own.tobytes(), held.tobytes()) for own, held in zip(rules, slots, strict=True)]
    if new := list({id(each): index for index, each in enumerate(answers) if not each}.values()):
        for index, replicas in zip(new, _search(rules[new], slots[new]).tolist(), strict=True):
            answers[index].append(replicas)
    return np.array([each[0] for each in answers], np.int64)


@lru_cache(maxsize=1024)
def _answer(rules: bytes, slots: bytes) -> list[int]:
    """Empty until it is known. Most clusters are as they were for the last decision."""
    return []


def _described(ceiling: Ceiling, node: Ints, slots: Ints) -> Ints:
    """[clusters, 3 + MOST_CELLS, MOST_CELLS].

    For each cell: its domain's pods, its skew, a bound on the emptiest domain, and what each pick adds to it.
    """
    domain = ceiling.domain[node]
    cluster, applies = ceiling.cluster[domain], ceiling.counted[domain] & (slots > 0)
    staying = ceiling.counted.copy()
    staying[domain[applies]] = False
    least = min_by(ceiling.cluster[staying], ceiling.pods[staying], len(ceiling.flat)) * ~ceiling.flat
    rows = (
        np.where(applies, ceiling.pods[domain], _NO_LIMIT),
        np.where(applies, min(ceiling.skew, _NO_LIMIT), 2 * _NO_LIMIT),
        np.minimum(least[cluster], _NO_LIMIT),
    )
    shared = (domain[:, :, None] == domain[:, None]) & applies[:, :, None] & applies[:, None]
    return np.concatenate([np.stack(rows, axis=1), shared], axis=1)


def _search(rules: NDArray[np.int32], slots: Ints) -> Ints:
    """Breadth first, in all clusters at once. States are the last axis, along which NumPy is quickest."""
    clusters, width = len(slots), int((slots > 0).sum(axis=1).max())
    pods, skew, bound = (
        np.ascontiguousarray(rules[:, :, row, :width].transpose(1, 2, 0)) for row in range(3)
    )
    added = rules[:, :, 3 : 3 + width, :width].transpose(1, 3, 0, 2).reshape(-1, width, clusters * width)
    left, picks = slots.T[:width].astype(np.int8), np.eye(width, dtype=np.int8)
    replicas, seen = np.zeros((2, clusters), np.int64)
    state = np.arange(clusters) << _BITS * width
    for _ in range(MOST_REPLICAS):
        cluster = state >> _BITS * width
        states = np.bincount(cluster, minlength=clusters)
        least = np.minimum(pods.min(axis=1), bound[:, 0].repeat(states, axis=-1))
        welcome = (pods - least[:, None] < skew.repeat(states, axis=-1)).all(axis=0) & (left > 0)
        seen += states
        going = (states > 0) & (seen <= _MOST_STATES)
        going[cluster[~welcome.any(axis=0)]] = False
        if not going.any():
            break
        replicas += going
        cell, parent = np.divmod(np.flatnonzero(welcome & going.repeat(states)), len(state))
        state, first = _distinct(state[parent] + (1 << _BITS * cell))
        cell, parent = cell[first], parent[first]
        pods = pods.take(parent, axis=-1) + added.take(cluster[parent] * width + cell, axis=-1)
        left = left.take(parent, axis=-1) - picks.take(cell, axis=-1)
    return np.asarray(replicas)


def _distinct(values: Ints) -> tuple[Ints, Ints]:
    """In order, and where each is. They come as a few sorted runs, which a stable sort only has to merge."""
    order = values.argsort(kind="stable")
    values = values[order]
    first = np.concatenate([[True], values[1:] != values[:-1]])
    return values[first], order[first]
