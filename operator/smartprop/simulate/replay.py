"""Plays a scenario's events against a strategy, and scores the result."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import takewhile
from statistics import fmean

import numpy as np

from smartprop.cluster.arrays import Ints
from smartprop.cluster.load import imbalance
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.model.replicaset import deleted
from smartprop.simulate.karmada import Strategy

# Imbalance is averaged over this many final adds, which leaves out the filling of an empty fleet.
SETTLED_ADDS = 150


@dataclass(frozen=True, eq=False)
class ScenarioWorkload:
    name: str
    replica: ReplicaRequirements
    replicas: int


@dataclass(frozen=True)
class Removal:
    name: str


@dataclass(frozen=True, eq=False)
class Scenario:
    name: str
    nodes: Nodes
    history: tuple[ScenarioWorkload, ...]  # all that a strategy may learn from
    events: tuple[ScenarioWorkload | Removal, ...]

    @property
    def burst(self) -> list[ScenarioWorkload]:
        """The adds before the first removal."""
        first = takewhile(lambda event: isinstance(event, ScenarioWorkload), self.events)
        return [event for event in first if isinstance(event, ScenarioWorkload)]


@dataclass(frozen=True)
class Outcome:
    """What one add left behind."""

    replicas: int
    unplaced: int
    imbalance: float
    moved: int = 0


@dataclass(frozen=True)
class Score:
    pods_unplaced_pct: float
    workloads_short_pct: float
    imbalance_pp: float


class Deployed:
    """The true state of a replay. Ties among the pods to delete fall at random, unknown to any strategy."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes, self.clusters = nodes, np.arange(len(nodes.clusters))
        self.workloads: dict[str, ScenarioWorkload] = {}
        self.pods: dict[str, Ints] = {}
        self.adds = self.moved = 0
        self._rng = np.random.default_rng(0)

    def add(self, workload: ScenarioWorkload, counts: Ints) -> None:
        self.adds += 1
        self.workloads[workload.name] = workload
        self.pods[workload.name] = np.zeros_like(self.nodes.cluster_of)
        self._change(workload.name, bind(self.nodes, workload.replica, counts))

    def remove(self, name: str) -> None:
        self._change(name, -self.pods[name])
        del self.workloads[name], self.pods[name]

    def start(self, name: str, counts: Ints) -> None:
        self._change(name, bind(self.nodes, self.replica(name), counts))

    def move(self, name: str, target: Ints) -> None:
        """In the default policy's steps, of a quarter of the replicas."""
        surplus, step = self.split(name) - target, math.ceil(self.workloads[name].replicas / 4)
        self.start(name, np.maximum(-surplus, 0))
        while surplus.max() > 0:
            leaving = np.minimum(surplus, step).clip(0)
            self._change(name, -deleted(self.nodes, self.pods[name], leaving, self._rng))
            surplus, self.moved = surplus - leaving, self.moved + int(leaving.sum())

    def replica(self, name: str) -> ReplicaRequirements:
        return replace(self.workloads[name].replica, resident=self.pods[name])

    def split(self, name: str) -> Ints:
        return self.nodes.per_cluster(self.pods[name]).astype(np.int64)

    def short(self, name: str) -> int:
        return self.workloads[name].replicas - int(self.pods[name].sum())

    def _change(self, name: str, per_node: Ints) -> None:
        self.pods[name] = self.pods[name] + per_node
        self.nodes = self.nodes.with_pods(self.workloads[name].replica, per_node)


# May move running pods, and start those of the latest add that found no node.
AfterAdd = Callable[[Deployed, ScenarioWorkload], None]


def replay(
    nodes: Nodes,
    events: Iterable[ScenarioWorkload | Removal],
    strategy: Strategy,
    after_add: AfterAdd | None = None,
) -> list[Outcome]:
    """Each add is decided alone, on the true state. Pods that have no node by the next event are dropped."""
    running, outcomes = Deployed(nodes), []
    for event in events:
        if isinstance(event, Removal):
            running.remove(event.name)
            continue
        moved = running.moved
        running.add(event, strategy(running.nodes, event.replica, event.replicas, event.name))
        if after_add:
            after_add(running, event)
        short = running.short(event.name)
        outcomes.append(Outcome(event.replicas, short, imbalance(running.nodes), running.moved - moved))
    return outcomes


def moved_pct(outcomes: list[Outcome]) -> float:
    """Running pods moved, for each hundred that were admitted."""
    admitted = sum(outcome.replicas - outcome.unplaced for outcome in outcomes)
    return 100 * sum(outcome.moved for outcome in outcomes) / max(admitted, 1)


def score(outcomes: list[Outcome], settled_adds: int = SETTLED_ADDS) -> Score:
    pods = max(sum(outcome.replicas for outcome in outcomes), 1)
    return Score(
        pods_unplaced_pct=100 * sum(outcome.unplaced for outcome in outcomes) / pods,
        workloads_short_pct=100 * fmean(outcome.unplaced > 0 for outcome in outcomes),
        imbalance_pp=fmean(outcome.imbalance for outcome in outcomes[-settled_adds:]),
    )
