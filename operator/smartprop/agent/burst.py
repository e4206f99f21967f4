"""Plans workloads that wait together."""

from collections.abc import Sequence
from dataclasses import dataclass

from smartprop.agent.choice import Ask, choose
from smartprop.agent.mask import room
from smartprop.agent.table import Table
from smartprop.fleet.nodes import Ints, Nodes
from smartprop.simulator.scheduler import bind


@dataclass(frozen=True, eq=False)
class Placement:
    index: int  # of the ask
    counts: Ints  # [clusters]
    per_node: Ints  # [nodes]


def plan_burst(nodes: Nodes, asks: Sequence[Ask], table: Table) -> list[Placement]:
    order = sorted(range(len(asks)), key=lambda i: (-asks[i].priority, room(nodes, asks[i].demand).sum()))
    plan = []
    for index in order:
        counts = choose(nodes, asks[index], table)
        plan.append(Placement(index, counts, bind(nodes, asks[index].demand, counts)))
        nodes = nodes.with_pods(asks[index].demand, plan[-1].per_node)
    return plan
