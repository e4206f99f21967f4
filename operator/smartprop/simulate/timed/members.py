"""The member clusters: their ReplicaSets, their schedulers, and pods that take a while to start."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field, replace

import numpy as np

from smartprop.cluster.arrays import Ints
from smartprop.cluster.nodes import Nodes
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.model.replicaset import deleted
from smartprop.scheduling.queue.capacity import nodes_of
from smartprop.simulate.replay import ScenarioWorkload

START_SECONDS = 20


@dataclass(eq=False)
class MemberCopy:
    """A workload in one cluster."""

    workload: ScenarioWorkload
    cluster: int
    wanted: int = 0
    generation: int = 0
    # Each bound pod's node and when it is ready, the oldest first.
    pods: list[tuple[int, float]] = field(default_factory=list)

    @property
    def pending(self) -> int:
        return self.wanted - len(self.pods)

    def ready(self, now: float) -> int:
        return sum(ready_at <= now for _, ready_at in self.pods)


class SimulatedMembers:
    """Ties among the pods to delete fall at random, unknown to any strategy."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self.copies: dict[str, dict[int, MemberCopy]] = defaultdict(dict)
        # Pods that had a node and were stopped while their workload went on.
        self.stopped = 0
        # The copies that have changed since somebody last cleared this.
        self.changed: set[MemberCopy] = set()
        self._queue: dict[MemberCopy, None] = {}
        self._starting: deque[tuple[float, MemberCopy]] = deque()
        self._rng = np.random.default_rng(0)

    @property
    def next_ready(self) -> float:
        return self._starting[0][0] if self._starting else math.inf

    def bound(self, name: str) -> int:
        return sum(len(each.pods) for each in self.copies[name].values())

    def scale(self, workload: ScenarioWorkload, cluster: int, count: int, now: float) -> None:
        copies = self.copies[workload.name]
        copy = copies.get(cluster) or MemberCopy(workload, cluster)
        if count == copy.wanted:
            return
        copies[cluster], copy.wanted, copy.generation = copy, count, copy.generation + 1
        self.stopped += self._shrink(copy, now)
        self._queue.setdefault(copy)
        self.changed.add(copy)
        if not count:
            del copies[cluster]

    def remove(self, workload: ScenarioWorkload, now: float) -> None:
        stopped = self.stopped
        for cluster in list(self.copies[workload.name]):
            self.scale(workload, cluster, 0, now)
        self.stopped = stopped
        del self.copies[workload.name]

    def run(self, now: float) -> None:
        """Binds the pods that fit, the oldest first."""
        while self.next_ready <= now:
            self.changed.add(self._starting.popleft()[1])
        for copy in (each for each in self._queue if each.pending):
            replica = replace(copy.workload.replica, resident=self._per_node(copy.pods))
            per_node = bind(self.nodes, replica, self._only(copy, copy.pending))
            if per_node.any():
                self.nodes = self.nodes.with_pods(replica, per_node)
                copy.pods += [(node, now + START_SECONDS) for node in nodes_of(per_node).tolist()]
                self._starting.append((now + START_SECONDS, copy))
                self.changed.add(copy)
        self._queue = {each: None for each in self._queue if each.pending}

    def _shrink(self, copy: MemberCopy, now: float) -> int:
        """Pods that are not ready go first. Returns how many bound ones went."""
        before, surplus = self._per_node(copy.pods), max(-copy.pending, 0)
        copy.pods = copy.pods[: max(copy.wanted, copy.ready(now))]
        if copy.pending < 0:
            gone = deleted(self.nodes, self._per_node(copy.pods), self._only(copy, -copy.pending), self._rng)
            for node in nodes_of(gone).tolist():
                copy.pods.remove(next(pod for pod in copy.pods if pod[0] == node))
        if surplus:
            self.nodes = self.nodes.with_pods(copy.workload.replica, self._per_node(copy.pods) - before)
        return surplus

    def _per_node(self, pods: list[tuple[int, float]]) -> Ints:
        return np.bincount(
            np.array([node for node, _ in pods], np.int64), minlength=len(self.nodes.cluster_of)
        )

    def _only(self, copy: MemberCopy, count: int) -> Ints:
        return count * (np.arange(len(self.nodes.clusters)) == copy.cluster)
