"""How Jobs start without smartprop: first come first fit, and Karmada's immediate dispatch."""

import math
from bisect import insort
from collections.abc import Callable, Iterator

import numpy as np

from smartprop.cluster.arrays import Ints
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.scheduling.model.kube_scheduler import bind, capacity_in_clusters, node_slots
from smartprop.simulate.jobs.replay import Dispatcher, Launch, ScenarioJob
from smartprop.simulate.karmada import by_weights

# karmada-scheduler's --rate-limiter-base-delay and --rate-limiter-max-delay.
_FIRST_RETRY, _LONGEST_RETRY = 0.005, 1000.0


class _Capacity:
    """The fleet during one turn."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self._known: dict[ReplicaRequirements, list[int]] = {}

    def of(self, job: ScenarioJob) -> list[int]:
        if job.replica not in self._known:
            slots = node_slots(self.nodes, job.replica)
            self._known[job.replica] = capacity_in_clusters(self.nodes, job.replica, slots).tolist()
        return self._known[job.replica]

    def divided(self, job: ScenarioJob) -> Ints:
        """Dynamic weights on the estimator's answer."""
        return by_weights(self.nodes, np.array(self.of(job), dtype=np.float64), job.pods, job.name)

    def launch(self, job: ScenarioJob, cluster: int, pods: int) -> Launch:
        per_node = bind(self.nodes, job.replica, pods * (np.arange(len(self.nodes.clusters)) == cluster))
        self.nodes, self._known = self.nodes.with_pods(job.replica, per_node), {}
        return Launch(job, cluster, per_node)


class FirstFit(Dispatcher):
    """In order of release, whole, to the first cluster that fits. With `skip`, Jobs pass one that waits."""

    def __init__(self, empty: Nodes, skip: bool) -> None:
        self._empty, self._skip = _Capacity(empty), skip
        self._waiting: list[ScenarioJob] = []

    def submit(self, job: ScenarioJob) -> None:
        if max(self._empty.of(job)) >= job.pods:
            self._waiting.append(job)

    def turn(self, nodes: Nodes, now: float) -> Iterator[Launch]:
        capacity = _Capacity(nodes)
        for job in list(self._waiting):
            if max(capacity.of(job)) >= job.pods:
                self._waiting.remove(job)
                yield capacity.launch(
                    job, [held >= job.pods for held in capacity.of(job)].index(True), job.pods
                )
            elif not self._skip:
                return


class Estimator(Dispatcher):
    """Divides a Job by exact capacity. If the fleet has too little, the binding is retried with back-off.

    With `eager` it is retried the moment that anything changes, highest priority first.
    """

    def __init__(self, empty: Nodes, eager: bool) -> None:
        self._empty, self._eager = _Capacity(empty), eager
        self._retries: dict[ScenarioJob, tuple[float, float]] = {}  # the next attempt, and the delay after it

    def submit(self, job: ScenarioJob) -> None:
        if sum(self._empty.of(job)) >= job.pods:
            self._retries[job] = job.release, _FIRST_RETRY

    def turn(self, nodes: Nodes, now: float) -> Iterator[Launch]:
        capacity = _Capacity(nodes)
        for job in self._due(now):
            if sum(capacity.of(job)) >= job.pods:
                del self._retries[job]
                yield from (
                    capacity.launch(job, *part) for part in enumerate(capacity.divided(job)) if part[1]
                )
            elif not self._eager:
                delay = self._retries[job][1]
                self._retries[job] = now + delay, min(2 * delay, _LONGEST_RETRY)
        if not self._eager:
            self.wake = min((attempt for attempt, _ in self._retries.values()), default=math.inf)

    def _due(self, now: float) -> list[ScenarioJob]:
        due = [job for job, (attempt, _) in self._retries.items() if attempt <= now]
        return sorted(due, key=lambda job: -job.priority) if self._eager else due


class Pending(Dispatcher):
    """Sends every Job out at once: divided by exact capacity, or by capacity when the fleet has too little.

    Each member binds its Pending pods one by one as capacity appears, highest priority and then oldest first.
    """

    def __init__(self, empty: Nodes) -> None:
        self._empty = _Capacity(empty)
        self._new: list[ScenarioJob] = []
        self._sent: list[ScenarioJob] = []
        self._pending: dict[ScenarioJob, dict[int, int]] = {}

    def submit(self, job: ScenarioJob) -> None:
        if any(self._empty.of(job)):
            self._new.append(job)

    def turn(self, nodes: Nodes, now: float) -> Iterator[Launch]:
        capacity = _Capacity(nodes)
        for job in list(self._sent):
            yield from self._bind(capacity, job)
        for job in self._new:
            split = (capacity if sum(capacity.of(job)) >= job.pods else self._empty).divided(job)
            self._pending[job] = {cluster: int(pods) for cluster, pods in enumerate(split) if pods}
            insort(self._sent, job, key=lambda job: -job.priority)
            yield from self._bind(capacity, job)
        self._new = []

    def _bind(self, capacity: _Capacity, job: ScenarioJob) -> Iterator[Launch]:
        pending = self._pending[job]
        for cluster in list(pending):
            if pods := min(pending[cluster], capacity.of(job)[cluster]):
                pending[cluster] -= pods
                yield capacity.launch(job, cluster, pods)
        if not any(pending.values()):
            self._sent.remove(job)


# Each is given the empty fleet.
BASELINES: dict[str, Callable[[Nodes], Dispatcher]] = {
    "first-fit": lambda empty: FirstFit(empty, skip=False),
    "first-fit-skip": lambda empty: FirstFit(empty, skip=True),
    "karmada-estimator": lambda empty: Estimator(empty, eager=False),
    "karmada-eager": lambda empty: Estimator(empty, eager=True),
    "karmada-pending": Pending,
}
