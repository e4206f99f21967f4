"""Plays a scenario's events against a strategy, and scores the result."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from statistics import fmean

import numpy as np

from smartprop.cluster.arrays import Ints
from smartprop.cluster.load import imbalance
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.queue.capacity import nodes_of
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


@dataclass(frozen=True)
class Score:
    pods_unplaced_pct: float
    workloads_short_pct: float
    imbalance_pp: float


def replay(nodes: Nodes, events: Iterable[ScenarioWorkload | Removal], strategy: Strategy) -> list[Outcome]:
    """Each add is decided alone, on the true state. Pods that find no node are dropped."""
    running: dict[str, tuple[ReplicaRequirements, Ints]] = {}
    outcomes = []
    for event in events:
        if isinstance(event, Removal):
            replica, pods = running.pop(event.name)
            nodes = nodes.with_pods(replica, -np.bincount(pods, minlength=len(nodes.cluster_of)))
            continue
        per_node = bind(nodes, event.replica, strategy(nodes, event.replica, event.replicas, event.name))
        nodes, running[event.name] = (
            nodes.with_pods(event.replica, per_node),
            (event.replica, nodes_of(per_node)),
        )
        outcomes.append(Outcome(event.replicas, event.replicas - int(per_node.sum()), imbalance(nodes)))
    return outcomes


def score(outcomes: list[Outcome], settled_adds: int = SETTLED_ADDS) -> Score:
    pods = max(sum(outcome.replicas for outcome in outcomes), 1)
    return Score(
        pods_unplaced_pct=100 * sum(outcome.unplaced for outcome in outcomes) / pods,
        workloads_short_pct=100 * fmean(outcome.unplaced > 0 for outcome in outcomes),
        imbalance_pp=fmean(outcome.imbalance for outcome in outcomes[-settled_adds:]),
    )
