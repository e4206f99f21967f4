"""Weighs what a reservation saves its Job against what it costs the Jobs behind it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from smartprop.scheduling.queue.jobs import Running, Waiting, seconds_or_assumed
from smartprop.scheduling.queue.reservation import Reservation

# A second of delay to the reserved Job counts as this many to one behind it, which soon has other chances.
_FIRST_URGENCY = 5.0
# The urgency grows with the square of its wait, counted in this many times what it would make others wait.
_PATIENT_HOLDS = 5.0
# A declared duration is doubted this much, beside one that is only a mean.
_DOUBT = 0.1
# A shorter Job counts as this long in the arrival rate, or one such Job would decide it.
_SHORTEST_SECONDS = 60.0


def arrival_rate(running: Iterable[Running], speed: float) -> float:
    """Jobs a second in one cluster, if each that runs there is followed by another: Little's law."""
    return speed * sum(1 / max(seconds_or_assumed(job.expected), _SHORTEST_SECONDS) for job in running)


@dataclass(eq=False)
class Stake:
    """One reservation during one pass down the queue. Times are seconds."""

    speed: float
    ready_in: float
    # How long a Job that is held waits: for the capacity to be ready, and then for those that it is kept for.
    hold: float
    urgency: float
    coming: float  # the Jobs that are expected to arrive during the hold
    held: int = 0

    @classmethod
    def of(cls, reservation: Reservation, alike: int, arrivals: float, speed: float, now: float) -> Self:
        """`alike` counts the waiting Jobs of the same size, which can use the capacity in turn."""
        job, ready_in = reservation.job, max(reservation.at - now, 0)
        hold = ready_in + alike * seconds_or_assumed(job.expected) / speed
        waited = max(now - job.submitted, 0) / (_PATIENT_HOLDS * hold)
        return cls(speed, ready_in, hold, alike * (_FIRST_URGENCY + waited**2), arrivals * hold)

    def yields_to(self, job: Waiting) -> bool:
        """To a Job that would take reserved capacity. Each one that is held makes the next dearer."""
        return self.urgency * self._delay(job) <= (self.held + 1 + self.coming) * self.hold

    def _delay(self, job: Waiting) -> float:
        """How long it is expected to stay once the capacity is ready. Even a short Job may run long."""
        seconds = seconds_or_assumed(job.expected) / self.speed
        tail = seconds * math.sqrt(seconds / (seconds + self.ready_in))
        return max(seconds - self.ready_in, _DOUBT * tail) if job.declared else tail
