"""What the node simulator makes of a plan for an idle fleet, beside Karmada's own strategies."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from smartprop.cluster.layout import Layout
from smartprop.cluster.load import imbalance
from smartprop.cluster.nodes import Demand, Ints, Nodes
from smartprop.cluster.snapshot import Snapshot
from smartprop.offline.preview import Preview
from smartprop.planner.constrain.decision import Case
from smartprop.planner.observe.requirements import demand_of, layout_of
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.simulate.karmada import STRATEGIES, Strategy

Splitter = Callable[[Nodes, Demand, Case], Ints]


@dataclass(frozen=True)
class Outcome:
    strategy: str
    running: int
    imbalance: float


def compare(snapshot: Snapshot, result: Preview) -> list[Outcome]:
    """Karmada takes the workloads as they were applied, each with an exact view of those before it."""
    layout = layout_of(snapshot.members, [case.presence for case in result.cases])
    applied = list(snapshot.workloads)
    as_applied = sorted(result.cases, key=lambda case: applied.index(case.presence.ref))
    return [
        _play(
            "smartprop", result.cases, lambda _nodes, _demand, case: layout.per_cluster(case.split), layout
        ),
        *(_play(name, as_applied, _by(strategy), layout) for name, strategy in STRATEGIES.items()),
    ]


def _by(strategy: Strategy) -> Splitter:
    return lambda nodes, demand, case: strategy(nodes, demand, case.workload.replicas, case.workload.uid)


def _play(name: str, cases: Iterable[Case], split: Splitter, layout: Layout) -> Outcome:
    nodes, running = layout.nodes, 0
    for case in cases:
        demand = demand_of(case.presence, layout)
        per_node = bind(nodes, demand, split(nodes, demand, case))
        nodes, running = nodes.with_pods(demand, per_node), running + int(per_node.sum())
    return Outcome(name, running, imbalance(nodes))
