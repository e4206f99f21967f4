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
    deferral: float = 100.0
    # After waiting this long, a Job goes ahead of all that have not, whatever their priority.
    patience: float = 14 * 86400.0
    # The same for several pods that add up to a node, which seldom find capacity all at once.
    patience_if_wide: float = 86400.0
    # After this long, its reservation holds whatever that costs, and stops relying on estimates.
    deadline: float = 30 * 86400.0


def in_order(nodes: Nodes, waiting: Sequence[Waiting], now: float, discipline: Discipline) -> list[Waiting]:
    """By priority, and within one the short and small first, allowing for age.

    A Job's size is in mean nodes, in the resource where that is largest. The deferral has no cap: one would
    rank all long Jobs alike, and the patience already bounds how long a Job is passed.
    """
    mean_node = np.maximum(nodes.allocatable.sum(axis=1), 1) / max(len(nodes.cluster_of), 1)

    @cache
    def size(replica: ReplicaRequirements) -> float:
        return float((replica.size.max(axis=1, initial=0) / mean_node).max())

    def rank(job: Waiting) -> tuple[float, float, str]:
        in_nodes = size(job.request.replica) * job.request.count
        wide = job.request.count > 1 and in_nodes >= 1
        patience = min(discipline.patience, discipline.patience_if_wide if wide else math.inf)
        if now >= job.submitted + patience:
            return -math.inf, job.submitted, job.name
        work = seconds_or_assumed(job.expected) * math.sqrt(in_nodes)
        return -job.request.priority, job.submitted + discipline.deferral * work, job.name

    return sorted(waiting, key=rank)
