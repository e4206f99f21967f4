"""The operator's queue as a dispatcher in the simulator."""

from collections.abc import Iterator
from dataclasses import replace

from smartprop.cluster.arrays import Floats
from smartprop.cluster.nodes import Nodes
from smartprop.scheduling.queue.capacity import ClusterCapacity, per_node_of
from smartprop.scheduling.queue.choice import Picker
from smartprop.scheduling.queue.dispatch import DISCIPLINE, dispatch
from smartprop.scheduling.queue.durations import Durations, expected, learn
from smartprop.scheduling.queue.jobs import Running, Start, Waiting
from smartprop.scheduling.queue.order import Discipline
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.table import Table
from smartprop.simulate.jobs.replay import Dispatcher, Launch, ScenarioJob


class QueuePlayer(Dispatcher):
    """Learns durations from each Job that ends, unless `durations` is None."""

    def __init__(
        self,
        speeds: Floats,
        durations: Durations | None,
        pick: Picker,
        discipline: Discipline = DISCIPLINE,
    ) -> None:
        self._speeds, self._durations, self._pick, self._discipline = speeds, durations, pick, discipline
        self._jobs: dict[str, ScenarioJob] = {}
        self._waiting: dict[str, Waiting] = {}
        self._running: dict[str, Running] = {}

    def submit(self, job: ScenarioJob) -> None:
        request = PlacementRequest(job.replica, job.pods, whole=True, priority=job.priority)
        self._jobs[job.name] = job
        declared = job.expected is not None
        self._waiting[job.name] = Waiting(job.name, request, job.release, self._expected(job), declared)

    def turn(self, nodes: Nodes, now: float) -> Iterator[Launch]:
        waiting, capacity = list(self._waiting.values()), ClusterCapacity(nodes)
        if not any(capacity.holding(job.request) for job in waiting):
            return
        running, speeds, table = list(self._running.values()), self._speeds, Table.empty()
        for verdict in dispatch(nodes, waiting, running, now, table, speeds, self._discipline, self._pick):
            if isinstance(verdict, Start):
                job = self._waiting.pop(verdict.job.name)
                pods = verdict.pods
                self._running[job.name] = Running(job.request.replica, pods, now, job.expected, job.declared)
                yield Launch(self._jobs[job.name], verdict.cluster, per_node_of(pods, nodes))

    def ended(self, launch: Launch, now: float) -> None:
        seconds = now - self._running.pop(launch.job.name).started
        if self._durations is None:
            return
        family = launch.job.family
        self._durations = learn(self._durations, family, seconds, float(self._speeds[launch.cluster]))
        for name, waiting in self._waiting.items():
            if self._jobs[name].family == family:
                self._waiting[name] = replace(waiting, expected=self._expected(self._jobs[name]))

    def _expected(self, job: ScenarioJob) -> float | None:
        if job.expected is not None or self._durations is None:
            return job.expected
        return expected(self._durations, job.family)
