"""How long something has been true, and how long to wait before trying again."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from smartprop.api.policy import Moves, Spec

_DAY = 86400
_MOST_DOUBLINGS = 20

# For each thing that is true now, when that began.
type Since[Subject] = Mapping[Subject, float]


def lasting[Subject](earlier: Since[Subject], true_now: Iterable[Subject], now: float) -> Since[Subject]:
    """What was not true in the last cycle begins now."""
    return {subject: earlier.get(subject, now) for subject in true_now}


class Backoff(NamedTuple):
    """A pause that doubles with each failure, up to a limit."""

    first: float
    longest: float

    def pause(self, doublings: int = 0) -> float:
        return min(self.first * 2.0 ** min(max(doublings, 0), _MOST_DOUBLINGS), self.longest)

    def bounded(self, seconds: float) -> float:
        return max(self.first, min(seconds, self.longest))


def after_move(rules: Moves) -> Backoff:
    """For a workload after a rebalance or a failed step. The step's clusters wait twice as long."""
    return Backoff(rules.cooldown_seconds, 2 * rules.cooldown_seconds)


def after_refusal(rules: Moves) -> Backoff:
    """For a cluster that did not start replicas which it had capacity for."""
    return Backoff(rules.cooldown_seconds, 6 * 3600)


def after_defragmentation(rules: Moves) -> Backoff:
    """Other tenants bear the cost of each try, so a policy cannot make this short."""
    return Backoff(max(rules.cooldown_seconds, 1800), max(rules.cooldown_seconds, _DAY))


def after_reversal(spec: Spec) -> Backoff:
    """For a workload that the optimiser has moved back the way it came."""
    return Backoff(max(spec.moves.cooldown_seconds + spec.rebalance.stable_seconds, 60), 7 * _DAY)


# For a workload that was dropped from the disruption queue, and would otherwise take the next turn too.
AFTER_DROP = Backoff(3600, 3600)


@dataclass(frozen=True)
class Deadlines[Subject: tuple[str, ...]]:
    """A heap of time-outs. A subject's new one replaces its old, which stays on the heap unheeded."""

    _heap: Sequence[tuple[float, Subject]] = ()
    _latest: Mapping[Subject, float] = frozendict()

    def including(self, deadlines: Mapping[Subject, float]) -> Self:
        if not deadlines:
            return self
        heap, latest = list(self._heap), {**self._latest, **deadlines}
        for subject, at in deadlines.items():
            heapq.heappush(heap, (at, subject))
        # Or a subject that changes often would make it grow.
        if len(heap) > 2 * len(latest):
            heap = sorted((at, subject) for subject, at in latest.items())
        return type(self)(heap, latest)

    def passed(self, now: float) -> tuple[list[Subject], Self]:
        """Those that have run out, and the rest."""
        if not self._heap or self._heap[0][0] > now:
            return [], self
        heap, latest, passed = list(self._heap), dict(self._latest), []
        while heap and heap[0][0] <= now:
            at, subject = heapq.heappop(heap)
            if latest.get(subject) == at:
                passed.append(subject)
                del latest[subject]
        return passed, type(self)(heap, latest)
