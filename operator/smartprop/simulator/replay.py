"""Plays a scenario's events against a strategy, and scores the result."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from statistics import fmean

from smartprop.fleet.nodes import Demand, Ints, Nodes
from smartprop.simulator.karmada import Strategy, imbalance
from smartprop.simulator.scheduler import bind

# Imbalance is averaged over this many final adds, which leaves out the filling of an empty fleet.
SETTLED_ADDS = 150


@dataclass(frozen=True, eq=False)
class Workload:
    name: str
    demand: Demand
    replicas: int


@dataclass(frozen=True)
class Removal:
    name: str


@dataclass(frozen=True, eq=False)
class Scenario:
    name: str
    nodes: Nodes
    history: tuple[Workload, ...]  # all that a strategy may learn from
    events: tuple[Workload | Removal, ...]

    @property
    def burst(self) -> list[Workload]:
        """The adds before the first removal."""
        first = takewhile(lambda event: isinstance(event, Workload), self.events)
        return [event for event in first if isinstance(event, Workload)]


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


def replay(nodes: Nodes, events: Iterable[Workload | Removal], strategy: Strategy) -> list[Outcome]:
    """Each add is decided alone, on the true state. Pods that find no node are dropped, and none moves."""
    running: dict[str, tuple[Demand, Ints]] = {}
    outcomes = []
    for event in events:
        if isinstance(event, Removal):
            demand, per_node = running.pop(event.name)
            nodes = nodes.with_pods(demand, -per_node)
            continue
        per_node = bind(nodes, event.demand, strategy(nodes, event.demand, event.replicas, event.name))
        running[event.name] = event.demand, per_node
        nodes = nodes.with_pods(event.demand, per_node)
        outcomes.append(Outcome(event.replicas, event.replicas - int(per_node.sum()), imbalance(nodes)))
    return outcomes


def score(outcomes: list[Outcome], settled_adds: int = SETTLED_ADDS) -> Score:
    pods = max(sum(outcome.replicas for outcome in outcomes), 1)
    return Score(
        pods_unplaced_pct=100 * sum(outcome.unplaced for outcome in outcomes) / pods,
        workloads_short_pct=100 * fmean(outcome.unplaced > 0 for outcome in outcomes),
        imbalance_pp=fmean(outcome.imbalance for outcome in outcomes[-settled_adds:]),
    )
