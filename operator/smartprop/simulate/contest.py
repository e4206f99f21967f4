"""Every strategy by name, made ready for one scenario."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smartprop.cluster.arrays import Ints
from smartprop.cluster.nodes import CPU, Nodes, ReplicaRequirements
from smartprop.scheduling.burst import plan_burst
from smartprop.scheduling.choice import choose
from smartprop.scheduling.learning.classes import pod_classes
from smartprop.scheduling.learning.training import tables_by_round
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.balance import balance
from smartprop.scheduling.scoring.costs import COSTS, Costs
from smartprop.scheduling.scoring.fragmentation import fragmentation
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.spread import default_cap
from smartprop.simulate import baselines, karmada
from smartprop.simulate.karmada import Strategy
from smartprop.simulate.replay import Scenario, ScenarioWorkload
from smartprop.simulate.timed.clock import Distributor
from smartprop.simulate.timed.native import NativeKarmada
from smartprop.simulate.timed.operated import Operated

REBALANCING = "agent-rebalance"
_NO_PENALTY: Costs = {term: weight for term, weight in COSTS.items() if term is not fragmentation}


@dataclass(frozen=True, eq=False)
class Contest:
    scenario: Scenario
    seed: int

    def strategy(self, name: str) -> Strategy:
        return karmada.STRATEGIES.get(name) or _OURS[name](self)

    def distributor(self, name: str) -> Distributor:
        if name in karmada.STRATEGIES:
            # The descheduler leaves static weights alone.
            static = karmada.STRATEGIES[name] in (karmada.equal, karmada.static)
            return NativeKarmada(karmada.STRATEGIES[name], deschedules=not static)
        return Operated(self.scenario.nodes, self.tables[-1], {"rebalance": {"enabled": name == REBALANCING}})

    @cached_property
    def tables(self) -> list[Table]:
        """The agent's table before training and after each round."""
        return self.trained(COSTS)

    def trained(self, costs: Costs) -> list[Table]:
        mix = [_ask(workload) for workload in self.scenario.history]
        return list(tables_by_round(self.scenario.nodes, mix, self.seed, costs))

    def planned_burst(self) -> tuple[list[ScenarioWorkload], Strategy]:
        """The burst in the agent's order, and a strategy that answers from its joint plan."""
        burst = self.scenario.burst
        nodes = self.scenario.nodes
        requests = [_by_default(nodes, each.replica, each.replicas) for each in burst]
        plan = plan_burst(nodes, requests, self.tables[-1])
        counts = {burst[placement.index].name: placement.counts for placement in plan}
        return [burst[placement.index] for placement in plan], lambda nodes, replica, replicas, uid: counts[
            uid
        ]


def choosing(table: Table, costs: Costs = COSTS) -> Strategy:
    return lambda nodes, replica, replicas, uid: choose(
        nodes, _by_default(nodes, replica, replicas), table, costs
    )


def _by_default(nodes: Nodes, replica: ReplicaRequirements, replicas: int) -> PlacementRequest:
    none_yet = np.zeros(len(nodes.clusters), np.int64)
    return PlacementRequest(replica, replicas, soft_cap=default_cap(replicas, none_yet))


def _ask(workload: ScenarioWorkload) -> PlacementRequest:
    return PlacementRequest(workload.replica, workload.replicas)


def _fgd(contest: Contest) -> Strategy:
    nodes, history = contest.scenario.nodes, contest.scenario.history
    if not history:
        return _OURS["masked-balance"](contest)
    requests, shares = pod_classes(np.hstack([workload.replica.size for workload in history]))
    cpu = max(float(nodes.allocatable[CPU].sum()), 1)
    classes = replace(Table.empty(), resources=nodes.resources, requests=requests, cpu=cpu)
    costs = {balance: 1, baselines.usable_resources_lost(shares): baselines.FGD_WEIGHT}
    return choosing(classes, costs)


def _no_mask(contest: Contest) -> Strategy:
    table = contest.tables[-1].for_resources(contest.scenario.nodes.resources)

    def strategy(nodes: Nodes, replica: ReplicaRequirements, replicas: int, uid: str) -> Ints:
        return baselines.unmasked(nodes, replica, replicas, table)

    return strategy


_OURS: dict[str, Callable[[Contest], Strategy]] = {
    "masked-proportional": lambda contest: baselines.proportional,
    "masked-balance": lambda contest: choosing(Table.empty(), {balance: 1}),
    "masked-fgd": _fgd,
    "agent-no-mask": _no_mask,
    "agent-no-penalty": lambda contest: choosing(contest.trained(_NO_PENALTY)[-1], _NO_PENALTY),
    "agent-no-learning": lambda contest: choosing(Table.empty()),
    "agent": lambda contest: choosing(contest.tables[-1]),
}
NAMES = (*karmada.STRATEGIES, *_OURS)
TIMED_NAMES = (*karmada.STRATEGIES, "agent", REBALANCING)
