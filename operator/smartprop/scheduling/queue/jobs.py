"""What the queue is told about Jobs, and what it answers.

Times are seconds on any one clock. An expected duration is that on a cluster of speed 1.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from smartprop.cluster.arrays import Floats, Ints, joined
from smartprop.cluster.nodes import ReplicaRequirements, request_on
from smartprop.scheduling.queue.capacity import BoundPart
from smartprop.scheduling.request import PlacementRequest

# Stands for the duration of a Job when nothing is known of it.
ASSUMED_SECONDS = 3600.0


@dataclass(frozen=True, eq=False)
class Waiting:
    name: str  # unique; breaks ties in the order
    request: PlacementRequest  # the count is its parallel pods
    submitted: float
    expected: float | None = None
    declared: bool = False  # its owner gave that duration for this very Job, so it is no mere mean


@dataclass(frozen=True, eq=False)
class Running:
    """A dispatched Job that has not finished. The fleet's `requested` includes its pods."""

    replica: ReplicaRequirements
    pods: Ints  # the index of each pod's node
    started: float
    expected: float | None = None
    declared: bool = False

    @cached_property
    def rows(self) -> Floats:
        """For each pod: its node, the start, the expected duration, whether declared, then its request."""
        rows = np.empty((len(self.pods), 4 + len(self.replica.size)))
        rows[:, 0], rows[:, 1], rows[:, 2] = self.pods, self.started, seconds_or_assumed(self.expected)
        rows[:, 3], rows[:, 4:] = self.declared, request_on(self.replica, self.pods).T
        return rows


class Wait(StrEnum):
    NO_ROOM = "NoRoom"  # no cluster holds all its pods now
    NO_QUOTA = "NoQuota"  # the same, for want of quota; only the status tells the two apart
    RESERVED = "RoomReserved"  # it fits now, but only in room that is kept for a Job ahead
    NEVER_FITS = "NeverFits"  # not even once every Job has ended, so it holds nobody up


@dataclass(frozen=True, eq=False)
class Start:
    job: Waiting
    cluster: int
    parts: list[BoundPart]  # where kube-scheduler is expected to put the pods

    @property
    def pods(self) -> Ints:
        return joined(part.pods for part in self.parts)


@dataclass(frozen=True, eq=False)
class Hold:
    job: Waiting
    reason: Wait
    reserves: int | None = None  # the cluster in which room is kept for this Job
    behind: Waiting | None = None  # the Job whose reservation holds this one back


Ruling = Start | Hold


def seconds_or_assumed(expected: float | None) -> float:
    return ASSUMED_SECONDS if expected is None else max(expected, 1)
