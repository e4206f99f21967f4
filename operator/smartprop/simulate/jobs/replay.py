"""Plays Jobs with release times and durations against a dispatcher, and scores their waiting."""

import heapq
import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from smartprop.cluster.arrays import Floats, Ints
from smartprop.cluster.nodes import Nodes, ReplicaRequirements

# Slowdown counts a shorter Job as this long, or a few very short ones would decide the mean.
SHORTEST_SECONDS = 10.0


@dataclass(frozen=True, eq=False)
class ScenarioJob:
    """All that a dispatcher may know of a Job. Its true duration is kept from it."""

    name: str
    replica: ReplicaRequirements
    pods: int
    release: float
    priority: int = 0
    family: str = ""
    expected: float | None = None  # as its owner declared it

    @property
    def weight(self) -> int:
        return max(self.priority, 1)


# Each Job with the seconds that every one of its pods runs at speed 1.
Trace = dict[ScenarioJob, float]


@dataclass(frozen=True, eq=False)
class BatchScenario:
    name: str
    nodes: Nodes
    speeds: Floats  # [clusters]
    history: Trace  # earlier Jobs, which a strategy may learn from
    jobs: Trace


@dataclass(frozen=True, eq=False)
class Launch:
    """Pods of one Job that bind in one cluster at one time."""

    job: ScenarioJob
    cluster: int
    per_node: Ints


class Dispatcher(ABC):
    wake = math.inf  # when it wants a turn although nothing has changed

    @abstractmethod
    def submit(self, job: ScenarioJob) -> None: ...

    @abstractmethod
    def turn(self, nodes: Nodes, now: float) -> Iterable[Launch]:
        """Called after releases and endings."""

    def ended(self, launch: Launch, now: float) -> None:
        return


@dataclass(frozen=True)
class JobRun:
    started: float  # its last pod
    finished: float


@dataclass(frozen=True)
class BatchScore:
    """Times are seconds, over the Jobs that ran."""

    weighted_wait: float
    mean_wait: float
    p99_wait: float
    longest_wait: float
    slowdown: float
    makespan: float
    never_ran: int


def play(nodes: Nodes, speeds: Floats, jobs: Trace, dispatcher: Dispatcher) -> dict[ScenarioJob, JobRun]:
    """When each Job ran. One that never had all its pods bound is left out."""
    coming = deque(sorted(jobs, key=lambda job: job.release))
    endings: list[tuple[float, int, Launch]] = []
    unbound, served, serial = {job: job.pods for job in jobs}, dict[ScenarioJob, JobRun](), count()
    while (now := _next_event(coming, endings, dispatcher)) < math.inf:
        while endings and endings[0][0] <= now:
            launch = heapq.heappop(endings)[-1]
            nodes = nodes.with_pods(launch.job.replica, -launch.per_node)
            dispatcher.ended(launch, now)
        while coming and coming[0].release <= now:
            dispatcher.submit(coming.popleft())
        for launch in dispatcher.turn(nodes, now):
            job, end = launch.job, now + jobs[launch.job] / float(speeds[launch.cluster])
            nodes = nodes.with_pods(job.replica, launch.per_node)
            unbound[job] -= int(launch.per_node.sum())
            heapq.heappush(endings, (end, next(serial), launch))
            served[job] = JobRun(now, max(end, served[job].finished) if job in served else end)
    return {job: times for job, times in served.items() if not unbound[job]}


def score(jobs: Trace, served: dict[ScenarioJob, JobRun]) -> BatchScore:
    if not served:
        return BatchScore(0, 0, 0, 0, 0, 0, len(jobs))
    rows = [(job.release, job.weight, jobs[job], ran.started, ran.finished) for job, ran in served.items()]
    release, weight, duration, started, finished = np.array(rows).T
    wait = started - release
    return BatchScore(
        weighted_wait=float(np.average(wait, weights=weight)),
        mean_wait=float(wait.mean()),
        p99_wait=float(np.percentile(wait, 99)),
        longest_wait=float(wait.max()),
        slowdown=float(np.maximum((finished - release) / np.maximum(duration, SHORTEST_SECONDS), 1).mean()),
        makespan=float(finished.max() - min(job.release for job in jobs)),
        never_ran=len(jobs) - len(served),
    )


def _next_event(
    coming: Sequence[ScenarioJob], endings: Sequence[tuple[float, int, Launch]], dispatcher: Dispatcher
) -> float:
    return min(
        coming[0].release if coming else math.inf, endings[0][0] if endings else math.inf, dispatcher.wake
    )
