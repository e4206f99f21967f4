"""The order of the queue."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from smartprop.agent.queue_jobs import ASSUMED_SECONDS, Waiting
from smartprop.fleet.nodes import Demand, Nodes


@dataclass(frozen=True)
class Discipline:
    # A Job with twice the work of another is ranked as if it had been submitted this much later.
    seconds_per_doubling: float = 1800.0
    # A Job that has waited this long is overdue: it goes ahead of all that are not, whatever their priority.
    patience: float = 86400.0

    def due(self, job: Waiting) -> float:
        return job.submitted + self.patience


def in_order(nodes: Nodes, waiting: Sequence[Waiting], now: float, discipline: Discipline) -> list[Waiting]:
    """Overdue Jobs, oldest first. Then by priority, and within one the least work, allowing for age.

    Work is expected duration times the share of the fleet asked for, in the resource where that is largest.
    """
    fleet = np.maximum(nodes.allocatable.sum(axis=1, keepdims=True), 1)

    @cache
    def share(demand: Demand) -> float:
        return float((demand.request / fleet).max(initial=1e-12))

    def rank(job: Waiting) -> tuple[float, float, str]:
        if now >= discipline.due(job):
            return -math.inf, job.submitted, job.name
        seconds = ASSUMED_SECONDS if job.expected is None else max(job.expected, 1)
        work = share(job.ask.demand) * max(job.ask.count, 1) * seconds
        return -job.ask.priority, job.submitted + discipline.seconds_per_doubling * math.log2(work), job.name

    return sorted(waiting, key=rank)
