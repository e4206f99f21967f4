"""Three small models that vote on whether a cluster has a node for a pod's constraints.

Each is fitted to rows of one-hot constraints, `ruled_out`, and to whether pods with them `started`.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np

from smartprop.cluster.arrays import Bools, Floats, Ints
from smartprop.scheduling.suitability.node_constraints import Encoder, NodeConstraints

# From rows to the chance that each starts.
Voter = Callable[[Floats], Floats]

_POOLS, _STEPS, _STEP_SIZE = 12, 60, 0.4
_DECAY = 0.002
_RIDGE = 1.0
_KEPT_ANSWERS = 256
# Imagined starts. One failure must not write a cluster off, or it would never be tried again.
_GOODWILL = 3
_VOTES = (0.6, 0.25, 0.15)


class Ensemble:
    def __init__(self, outcomes: Mapping[NodeConstraints, bool]) -> None:
        """`outcomes` says whether pods started, oldest first."""
        self._encoder = Encoder(*constraints for constraints in outcomes)
        ruled_out, started = _consistent(*self._rows(outcomes))
        self._starts, self._failures = ruled_out[started], ruled_out[~started]
        key_of = self._encoder.key_of
        self._voters = [fit(ruled_out, started, key_of) for fit in (_pools, _neighbours, _ridge)]
        # A workload that waits asks again in every cycle.
        self.chance = lru_cache(_KEPT_ANSWERS)(self._chance)

    def _chance(self, constraints: NodeConstraints) -> float:
        """A term that is looser than a start, or stricter than a failure, needs no vote."""
        rows = self._encode(constraints)
        votes = np.average([voter(rows) for voter in self._voters], axis=0, weights=_VOTES)
        votes += (1 - votes) * _GOODWILL / (len(self._starts) + len(self._failures) + _GOODWILL)
        votes[_as_strict(rows, self._failures).any(axis=1)] = 0
        votes[_as_strict(self._starts, rows).any(axis=0)] = 1
        return float(votes.max(initial=0))

    def _encode(self, constraints: NodeConstraints) -> Floats:
        rows = sorted(self._encoder.encode(term).tolist() for term in constraints)
        return np.array(rows, dtype=np.float64).reshape(len(rows), len(self._encoder.key_of))

    def _rows(self, outcomes: Mapping[NodeConstraints, bool]) -> tuple[Floats, Bools]:
        """A failure holds for every term. A start holds for one, so only for what they all rule out."""
        encoded = [(self._encode(constraints), started) for constraints, started in outcomes.items()]
        parts = [rows.min(axis=0, keepdims=True) if started else rows for rows, started in encoded]
        return np.vstack(parts), np.repeat(list(outcomes.values()), [len(rows) for rows in parts])


def _as_strict(rows: Floats, others: Floats) -> Bools:
    """[rows, others]: whether the row rules out all that the other does."""
    return np.asarray((1 - rows) @ others.T == 0)


def _consistent(ruled_out: Floats, started: Bools) -> tuple[Floats, Bools]:
    """Where a start is as strict as a failure, the nodes changed or were full. The newer one stands."""
    starts, failures = np.flatnonzero(started), np.flatnonzero(~started)
    clash = _as_strict(ruled_out[starts], ruled_out[failures])
    kept = np.ones(len(started), dtype=np.bool_)
    kept[starts] = ~(clash & (starts[:, None] < failures)).any(axis=1)
    kept[failures] = ~(clash & (starts[:, None] > failures)).any(axis=0)
    return ruled_out[kept], started[kept]


def _pools(ruled_out: Floats, started: Bools, key_of: Ints) -> Voter:
    """A network shaped like a cluster: a few pools of nodes, and a pod starts if any pool passes.

    A weight says how surely a pool has a value. They are fitted by Adam, from a fixed seed.
    """
    weights = np.random.default_rng(0).exponential(0.5, (len(key_of), _POOLS))
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    for _ in range(_STEPS):
        passes = _passes(ruled_out, weights)
        fails = (1 - passes).prod(axis=1)
        pull = np.where(started, fails / (1 - fails + 1e-9), -1)
        slope = ruled_out.T @ (pull[:, None] * passes / (1 - passes)) + _DECAY
        mean, square = 0.8 * mean + 0.2 * slope, 0.9 * square + 0.1 * slope**2
        weights = np.maximum(weights - _STEP_SIZE * mean / (np.sqrt(square) + 1e-9), 0)
    return lambda rows: 1 - (1 - _passes(rows, weights)).prod(axis=1)


def _passes(rows: Floats, weights: Floats) -> Floats:
    return np.asarray(0.99 * np.exp(-rows @ weights))


def _neighbours(ruled_out: Floats, started: Bools, key_of: Ints) -> Voter:
    """The nearest start: the chance that its node passes too, if it had any value that the pod allowed."""
    keys = np.equal.outer(key_of, np.arange(key_of.max() + 1))
    allowed = (1 - ruled_out[started])[:, :, None] * keys
    shares = allowed / np.maximum(allowed.sum(axis=1, keepdims=True), 1)
    return lambda rows: ((1 - rows) @ shares).prod(axis=2).max(axis=0, initial=0)


def _ridge(ruled_out: Floats, started: Bools, key_of: Ints) -> Voter:
    """Each value ruled out lowers the chance by its own amount."""
    gram = ruled_out.T @ ruled_out + _RIDGE * np.eye(len(key_of))
    weights = np.linalg.solve(gram, ruled_out.T @ ~started)
    return lambda rows: np.clip(1 - rows @ weights, 0, 1)
