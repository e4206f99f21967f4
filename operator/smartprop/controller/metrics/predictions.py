"""Counts how often replicas get the nodes that the model of kube-scheduler predicts."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from smartprop.cluster.members import PodGroup
from smartprop.controller.metrics.counters import PREDICTIONS
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import requirements_of
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.scheduling.model.accuracy import rightly_predicted
from smartprop.workloads.workload import Ref

# The share of a core that judging may take, and the workloads judged at one time. The rest go uncounted.
_DUTY, _MOST_WORKLOADS = 0.01, 8
_OUTCOMES = "right", "wrong"
# By cluster, the new pods on each node.
_Arrived = dict[str, Counter[str]]


class Predictions:
    def __init__(self) -> None:
        self._infos: Mapping[Ref, WorkloadInfo] = {}
        self._sources: dict[str, str] = {}
        self._clusters: set[str] = set()
        self._next_at = 0.0

    def count(self, cycle: Cycle) -> None:
        """Judges the replicas that were bound between the last cycle and this one."""
        self._follow_clusters(set(cycle.snapshot.clusters))
        sources = {name: member.source for name, member in cycle.layout.members.items() if cycle.sees(name)}
        # Where a source has come or gone, pods appear that are not new.
        watched = {name for name, source in sources.items() if self._sources.get(name) == source}
        earlier, self._infos, self._sources = self._infos, cycle.history.infos, dict(sources)
        if time.monotonic() >= self._next_at:
            started = time.thread_time()
            if arrivals := _arrivals(earlier, cycle, watched):
                _judge(arrivals, cycle)
                self._next_at = time.monotonic() + (time.thread_time() - started) / _DUTY

    def _follow_clusters(self, clusters: set[str]) -> None:
        for outcome in _OUTCOMES:
            for name in clusters - self._clusters:
                PREDICTIONS.labels(name, outcome)
            for name in self._clusters - clusters:
                PREDICTIONS.remove(name, outcome)
        self._clusters = clusters


def _arrivals(
    earlier: Mapping[Ref, WorkloadInfo], cycle: Cycle, watched: set[str]
) -> list[tuple[WorkloadInfo, _Arrived]]:
    """The newest first."""
    arrivals = []
    infos = cycle.history.infos
    for info in (infos[ref] for ref in sorted(infos.changed) if ref in infos):
        if (was := earlier.get(info.ref, info)) is not info and not info.parts:
            gains = (
                (name, _bound(info.pods[name]) - _bound(was.pods.get(name, [])))
                for name in info.pods.keys() & watched
            )
            if arrived := {name: gain for name, gain in gains if gain}:
                arrivals.append((info, arrived))
    return sorted(arrivals, key=lambda each: _age(each[0]), reverse=True)[:_MOST_WORKLOADS]


def _judge(arrivals: list[tuple[WorkloadInfo, _Arrived]], cycle: Cycle) -> None:
    """Takes each workload's new replicas off the nodes, and asks the model where it would put them."""
    layout, nodes = cycle.layout, cycle.layout.nodes
    for info, arrived in arrivals:
        replica, bound = requirements_of(info, layout), layout.per_node(arrived.items())
        nodes = nodes.with_pods(replica, -bound)
        if replica.resident is None or info.workload.pod.unmodelled_rules:
            continue
        right = rightly_predicted(nodes, replace(replica, resident=replica.resident - bound), bound)
        wrong = nodes.per_cluster(bound).astype(right.dtype) - right
        for outcome, counts in zip(_OUTCOMES, (right, wrong), strict=True):
            for name, count in layout.by_name(counts).items():
                PREDICTIONS.labels(name, outcome).inc(count)


def _bound(groups: list[PodGroup]) -> Counter[str]:
    return sum((group.bound for group in groups), Counter())


def _age(info: WorkloadInfo) -> tuple[float, ...]:
    """Pods are dated to the second, so the order of release breaks ties."""
    created = max(group.newest_created for groups in info.pods.values() for group in groups)
    return created, info.record.written_at, info.record.turn
