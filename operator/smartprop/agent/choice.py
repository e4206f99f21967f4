"""Chooses one workload's split."""

from dataclasses import dataclass

import numpy as np

from smartprop.agent.cheapest import cheapest
from smartprop.agent.mask import room
from smartprop.agent.table import Table
from smartprop.fleet.nodes import Demand, Ints, Nodes
from smartprop.simulator.scheduler import landings, node_slots, request_on


@dataclass(frozen=True, eq=False)
class Ask:
    """Place `count` more replicas."""

    demand: Demand
    count: int
    cap: Ints | None = None  # [clusters]: the most that the policy's rules allow in each
    whole: bool = False  # all in one cluster
    priority: int = 0


def choose(nodes: Nodes, ask: Ask, table: Table) -> Ints:
    limit = np.minimum(room(nodes, ask.demand), ask.count)
    if ask.cap is not None:
        limit = np.clip(ask.cap, 0, limit)
    count = min(ask.count, int(limit.max(initial=0) if ask.whole else limit.sum()))
    if count == limit.sum():
        return limit
    steps = landings(nodes, ask.demand, node_slots(nodes, ask.demand), limit)
    cost = np.zeros(len(steps.node))
    for row in (0, 1):
        capacity = np.maximum(nodes.per_cluster(nodes.allocatable[row]), 1)
        load = (nodes.per_cluster(nodes.requested[row]) + nodes.excess[row]) / capacity
        step = request_on(ask.demand, steps.node)[row] / capacity[steps.cluster] + 1e-9
        cost += (
            step
            * (load[steps.cluster] + step * (steps.turn + 0.5))
            * capacity[steps.cluster]
            / capacity.sum()
        )
    marginal = np.full((len(limit), limit.max() + 1), np.inf)
    marginal[:, 0] = 0
    marginal[steps.cluster, steps.turn + 1] = cost
    curves = marginal.cumsum(axis=1)
    if ask.whole:
        return count * (np.arange(len(limit)) == curves[:, count].argmin())
    return cheapest(curves, count)
