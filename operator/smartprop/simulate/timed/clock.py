"""Plays a scenario at one event a minute, and counts the time that pods spend without a node."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from smartprop.cluster.load import imbalance
from smartprop.simulate.replay import Outcome, Removal, Scenario, ScenarioWorkload
from smartprop.simulate.timed.members import SimulatedMembers

EVENT_SECONDS = 60
# Any time that a cluster could have been Ready since long before.
_START = 1_000_000.0


type Turn = Callable[[SimulatedMembers, float], float]


class Distributor(ABC):
    """What tells the members how many replicas to run."""

    @abstractmethod
    def add(self, workload: ScenarioWorkload) -> None: ...

    @abstractmethod
    def remove(self, workload: ScenarioWorkload) -> None: ...

    @abstractmethod
    def turn(self, members: SimulatedMembers, now: float) -> float:
        """Returns when it next wants one. It gets one at each event anyway, and when pods become ready."""


@dataclass(frozen=True)
class TimedReplay:
    # For each add, the state just before the next event.
    outcomes: list[Outcome]
    # Of all pod-minutes asked for, those without a node.
    pending_pct: float
    # Pods that were stopped by a move, for each hundred that ever had a node.
    moved_pct: float


def play(scenario: Scenario, distributor: Distributor, turn: Turn | None = None) -> TimedReplay:
    """`turn` stands in for the distributor's own, to time it."""
    members, outcomes = SimulatedMembers(scenario.nodes), []
    live: dict[str, ScenarioWorkload] = {}
    admitted, asked, pending = Counter[ScenarioWorkload](), 0.0, 0.0
    for minute, event in enumerate(scenario.events):
        now = _START + minute * EVENT_SECONDS
        if isinstance(event, Removal):
            members.remove(live[event.name], now)
            distributor.remove(live.pop(event.name))
        else:
            distributor.add(live.setdefault(event.name, event))
        end = now + EVENT_SECONDS
        while now < end:
            members.run(now)
            later = min((turn or distributor.turn)(members, now), members.next_ready, end)
            running = Counter({each: min(members.bound(name), each.replicas) for name, each in live.items()})
            wanted, admitted = sum(each.replicas for each in live.values()), admitted | running
            asked, pending = (
                asked + wanted * (later - now),
                pending + (wanted - running.total()) * (later - now),
            )
            now = later
        if not isinstance(event, Removal):
            outcomes.append(
                Outcome(event.replicas, event.replicas - running[event], imbalance(members.nodes))
            )
    return TimedReplay(
        outcomes, 100 * pending / (asked or 1), 100 * members.stopped / max(admitted.total(), 1)
    )
