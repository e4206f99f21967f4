"""The optimiser in a replay, with every workload opted in under the default policy."""

from dataclasses import dataclass, field

import numpy as np

from smartprop.api.policy import Rebalance
from smartprop.cluster.arrays import Ints
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.scheduling.choice import choose
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.costs import COSTS, Costs
from smartprop.scheduling.scoring.objectives import for_movable
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.search.defragmentation import defragment
from smartprop.scheduling.search.improvement import improve, last
from smartprop.scheduling.search.tenants import Relocation, Tenant
from smartprop.simulate.replay import Deployed, ScenarioWorkload


@dataclass(frozen=True, eq=False)
class Keeper:
    table: Table
    costs: Costs = field(default_factory=lambda: COSTS)
    # A replay has no clock, so stableSeconds is this many adds between two rebalances.
    every: int = 5
    decisions: int = 90

    def place(self, nodes: Nodes, replica: ReplicaRequirements, replicas: int, uid: str) -> Ints:
        costs = for_movable(self.costs) if replicas > 1 else self.costs
        return choose(nodes, PlacementRequest(replica, replicas, costs=costs), self.table)

    def __call__(self, running: Deployed, added: ScenarioWorkload) -> None:
        while running.short(added.name) and self._defragment(running, added):
            pass
        if running.adds % self.every == 0:
            self.rebalance(running)

    def rebalance(self, running: Deployed) -> bool:
        rng = np.random.default_rng(running.adds)
        found = last(improve(running.nodes, self._tenants(running), self.table, rng, self.decisions))
        return found is not None and _carry_out(found.relocations, running)

    def _defragment(self, running: Deployed, added: ScenarioWorkload) -> bool:
        short = running.short(added.name)
        need = PlacementRequest(running.replica(added.name), short, costs=self.costs)
        others = [tenant for tenant in self._tenants(running) if tenant.key != added.name]
        if found := last(defragment(running.nodes, others, need, self.table)):
            _carry_out(found.relocations, running)
            running.start(added.name, short * (running.clusters == found.cluster))
        return running.short(added.name) < short

    def _tenants(self, running: Deployed) -> list[Tenant]:
        """The default budget never stops a workload's only replica, and one with waiting pods is not calm."""
        gain, costs = Rebalance().min_gain_points, for_movable(self.costs)
        return [
            Tenant(
                name,
                PlacementRequest(running.replica(name), item.replicas, costs=costs),
                running.pods[name],
                running.split(name),
                gain,
            )
            for name, item in running.workloads.items()
            if item.replicas > 1 and not running.short(name)
        ]


def _carry_out(relocations: list[Relocation], running: Deployed) -> bool:
    """As in the operator, each move is checked again when its turn comes."""
    moved = running.moved
    for relocation in relocations:
        if relocation.has_room(running.nodes):
            running.move(str(relocation.tenant.key), relocation.target)
    return running.moved > moved
