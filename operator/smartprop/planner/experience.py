"""What the agent trains on: this fleet's nodes, and its running and waiting workloads."""

from collections import Counter
from dataclasses import dataclass, replace

from smartprop.api.policy import Policy
from smartprop.api.quantity import Amounts
from smartprop.api.schema import MAX_REPLICAS
from smartprop.cluster.arrays import Floats
from smartprop.cluster.layout import Layout
from smartprop.cluster.nodes import Nodes
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.constrain.eligibility import judge_clusters
from smartprop.planner.observe.cycle import Cycle, Settings, start_cycle
from smartprop.planner.observe.owners.ownership import Ownership, settle_ownership
from smartprop.planner.observe.requirements import request_of, requested_without
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.state import PlannerState
from smartprop.scheduling.learning.mix import ruled_mix
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.node_rules import NodeRules
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.suitability.node_constraints import constraints_of
from smartprop.workloads.workload import Ref

# The share of nodes, workloads or rules that must differ before the table is learned again.
_DRIFT = 0.15


@dataclass(frozen=True, eq=False)
class Experience:
    nodes: Nodes
    mix: list[PlacementRequest]


def experience_of(snapshot: Snapshot, settings: Settings, known: PlannerState | None = None) -> Experience:
    """What a plan has `known` is not worked out again."""
    known = known or PlannerState()
    ownership = settle_ownership(snapshot, known.ownership)
    cycle = start_cycle(snapshot, ownership, Table.empty(), settings, known.history)
    infos = [info for info in cycle.infos if 0 < info.workload.replicas <= MAX_REPLICAS]
    layout, barred = cycle.layout, _barred_clusters(ownership, cycle)
    mix = ruled_mix(layout, (_entry(item, layout, barred.get(item.ref, frozenset())) for item in infos))
    others = requested_without(layout.nodes, layout, [item.pods for item in infos])
    return Experience(replace(layout.nodes, requested=others), mix)


def _entry(info: WorkloadInfo, layout: Layout, barred: frozenset[str]) -> tuple[Floats, int, NodeRules]:
    workload = info.workload
    request = request_of(info, layout, layout.as_created(workload.namespace, workload.pod))
    return request, workload.replicas, NodeRules(workload.pod, barred)


def _barred_clusters(ownership: Ownership, cycle: Cycle) -> dict[Ref, frozenset[str]]:
    """By its placement, whatever the clusters' present state."""
    judged: dict[str, frozenset[str]] = {}
    barred = {}
    for ref, policy in ownership.winners.items():
        key = policy.spec.placement.key
        if key not in judged:
            allowed = judge_clusters(policy.spec.placement, cycle).allowed
            judged[key] = frozenset(cycle.snapshot.clusters).difference(allowed)
        barred[ref] = judged[key]
    return barred


@dataclass(frozen=True)
class Census:
    """The shapes of nodes and pods and the distinct rules, which are cheap to take and to compare."""

    nodes: Counter[object]
    workloads: Counter[object]
    rules: Counter[object]

    @classmethod
    def of(cls, snapshot: Snapshot) -> Census:
        schedulers = {name: cluster.scheduler for name, cluster in snapshot.clusters.items()}
        nodes = ((name, node) for name, member in snapshot.members.items() for node in member.nodes)
        return cls(
            Counter((_shape(node.allocatable), schedulers.get(name)) for name, node in nodes),
            Counter(
                (_shape(item.pod.size), item.replicas.bit_length()) for item in snapshot.workloads.values()
            ),
            Counter(_distinct_rules(snapshot)),
        )

    def drifted_from(self, other: Census) -> bool:
        pairs = (self.nodes, other.nodes), (self.workloads, other.workloads), (self.rules, other.rules)
        return any(((now - was) + (was - now)).total() > _DRIFT * (now | was).total() for now, was in pairs)


def _distinct_rules(snapshot: Snapshot) -> set[object]:
    """Each counts once, since one constrained workload among many can make some nodes scarce."""
    policies = (policy for policy in snapshot.policies.values() if isinstance(policy, Policy))
    affinities = {repr(policy.spec.placement.groups) for policy in policies}
    return {*affinities, *(constraints_of(item.pod) for item in snapshot.workloads.values())}


def _shape(amounts: Amounts) -> frozenset[tuple[str, float]]:
    return frozenset(amounts.items())
