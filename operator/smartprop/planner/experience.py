"""What the agent trains on: this fleet's nodes, and its running and waiting workloads."""

from collections import Counter
from dataclasses import dataclass, replace

from smartprop.agent.ask import Ask
from smartprop.agent.table import Table
from smartprop.fleet.nodes import Nodes
from smartprop.fleet.quantity import Amounts
from smartprop.fleet.snapshot import Snapshot
from smartprop.planner.cycle import Cycle, Settings
from smartprop.planner.room import without

# The share of nodes or workloads that must differ before the table is learned again.
_DRIFT = 0.15


@dataclass(frozen=True, eq=False)
class Experience:
    nodes: Nodes
    mix: list[Ask]


def experience_of(snapshot: Snapshot, settings: Settings) -> Experience:
    cycle = Cycle(snapshot, set(), Table.empty(), settings, {})
    presences = [presence for presence in cycle.presences if presence.workload.replicas]
    mix = [
        Ask(replace(cycle.demand(item), resident=None), item.workload.replicas, whole=item.workload.stateful)
        for item in presences
    ]
    return Experience(without(cycle.nodes, cycle.layout, [item.pods for item in presences]), mix)


@dataclass(frozen=True)
class Census:
    """The shapes of nodes and pods, which is cheap to take and to compare."""

    nodes: Counter[object]
    workloads: Counter[object]

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Census":
        nodes = (node for member in snapshot.members.values() for node in member.nodes)
        return cls(
            Counter(_shape(node.allocatable) for node in nodes),
            Counter(
                (_shape(item.pod.size), item.replicas.bit_length()) for item in snapshot.workloads.values()
            ),
        )

    def drifted_from(self, other: "Census") -> bool:
        pairs = (self.nodes, other.nodes), (self.workloads, other.workloads)
        return any(((now - was) + (was - now)).total() > _DRIFT * (now | was).total() for now, was in pairs)


def _shape(amounts: Amounts) -> frozenset[tuple[str, float]]:
    return frozenset(amounts.items())
