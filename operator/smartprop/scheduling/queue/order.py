"""The order of the queue."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.scheduling.queue.jobs import Waiting, seconds_or_assumed


@dataclass(frozen=True)
class Discipline:
    # A Job the size of one node is ranked as if submitted this many of its expected durations later.
    deferral: float = 10.0
    longest_deferral: float = 12 * 3600.0
    # After waiting this long, a Job goes ahead of all that have not, whatever their priority.
    patience: float = 7 * 86400.0
    # The same for a Job of at least a node's size, which smaller ones pass whenever it does not fit.
    patience_if_large: float = 86400.0
    # After this long, its reservation holds whatever that costs, and stops relying on estimates.
    deadline: float = 30 * 86400.0


def in_order(nodes: Nodes, waiting: Sequence[Waiting], now: float, discipline: Discipline) -> list[Waiting]:
    """By priority, and within one the short and small first, allowing for age.

    A Job's size is in mean nodes, in the resource where that is largest. Its rank does not change as it
    waits, so only a bounded stretch of later Jobs can pass it.
    """
    mean_node = np.maximum(nodes.allocatable.sum(axis=1), 1) / max(len(nodes.cluster_of), 1)

    @cache
    def size(replica: ReplicaRequirements) -> float:
        return float((replica.size.max(axis=1, initial=0) / mean_node).max())

    def rank(job: Waiting) -> tuple[float, float, str]:
        in_nodes = size(job.request.replica) * job.request.count
        patience = min(discipline.patience, discipline.patience_if_large if in_nodes >= 1 else math.inf)
        if now >= job.submitted + patience:
            return -math.inf, job.submitted, job.name
        work = seconds_or_assumed(job.expected) * math.sqrt(in_nodes)
        deferred = min(discipline.deferral * work, discipline.longest_deferral)
        return -job.request.priority, job.submitted + deferred, job.name

    return sorted(waiting, key=rank)
