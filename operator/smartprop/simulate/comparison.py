"""What the node simulator makes of a plan for an idle fleet, beside Karmada's own strategies."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from smartprop.cluster.arrays import Ints
from smartprop.cluster.layout import Layout
from smartprop.cluster.load import imbalance
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.cluster.snapshot import Snapshot
from smartprop.offline.preview import Preview
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.requirements import layout_of, requirements_of
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.simulate.karmada import STRATEGIES, Strategy

Splitter = Callable[[Nodes, ReplicaRequirements, Decision], Ints]


@dataclass(frozen=True)
class StrategyResult:
    strategy: str
    running: int
    imbalance: float


def compare(snapshot: Snapshot, result: Preview) -> list[StrategyResult]:
    """Karmada takes the workloads as they were applied, each with an exact view of those before it."""
    layout = layout_of(snapshot.members, Indexer({each.ref: each.info for each in result.decisions}))
    applied = list(snapshot.workloads)
    as_applied = sorted(result.decisions, key=lambda decision: applied.index(decision.ref))
    return [
        _play(
            "smartprop",
            result.decisions,
            lambda _nodes, _demand, decision: layout.per_cluster(decision.split),
            layout,
        ),
        *(_play(name, as_applied, _by(strategy), layout) for name, strategy in STRATEGIES.items()),
    ]


def _by(strategy: Strategy) -> Splitter:
    return lambda nodes, replica, decision: strategy(
        nodes, replica, decision.workload.replicas, decision.workload.uid
    )


def _play(name: str, decisions: Iterable[Decision], split: Splitter, layout: Layout) -> StrategyResult:
    nodes, running = layout.nodes, 0
    for decision in decisions:
        replica = requirements_of(decision.info, layout)
        per_node = bind(nodes, replica, split(nodes, replica, decision))
        nodes, running = nodes.with_pods(replica, per_node), running + int(per_node.sum())
    return StrategyResult(name, running, imbalance(nodes))
