"""Chooses one workload's split: the cheapest that the mask allows."""

from dataclasses import replace

import numpy as np

from smartprop.agent.ask import Ask
from smartprop.agent.cheapest import cheapest
from smartprop.agent.costs import Costs, total_cost
from smartprop.agent.mask import limits
from smartprop.agent.options import Options
from smartprop.agent.table import Table
from smartprop.fleet.nodes import Ints, Nodes
from smartprop.simulator.scheduler import bind, node_slots

# Pricing simulates every replica in every cluster, so only this many of a huge workload are priced.
PRICED_REPLICAS = 2000


def choose(nodes: Nodes, ask: Ask, table: Table, costs: Costs | None = None) -> Ints:
    """Replicas per cluster. They sum to the count, or to all that the mask allows if that is less."""
    costs = costs or ask.costs
    slots = node_slots(nodes, ask.demand)
    limit = limits(nodes, ask, slots)
    count = placeable(ask, limit)
    options = Options(nodes, ask.demand, slots, np.minimum(limit, count), count)
    if options.limit.sum() == count:
        return options.limit
    table = table.for_resources(nodes.resources)
    if ask.whole:
        return _one_cluster(options, table, costs)
    if count > PRICED_REPLICAS + len(limit):
        return _mostly_by_room(replace(options, limit=limit), table, costs)
    return cheapest(total_cost(options, table, costs), count)


def placeable(ask: Ask, limit: Ints) -> int:
    return min(ask.count, int(limit.max(initial=0) if ask.whole else limit.sum()))


def _one_cluster(options: Options, table: Table, costs: Costs) -> Ints:
    priced = min(options.count, PRICED_REPLICAS)
    holding_all = replace(options, limit=priced * (options.limit == options.count), count=priced)
    split = np.zeros_like(options.limit)
    split[total_cost(holding_all, table, costs)[:, priced].argmin()] = options.count
    return split


def _mostly_by_room(options: Options, table: Table, costs: Costs) -> Ints:
    nodes, demand, limit = options.nodes, options.demand, options.limit
    bulk: Ints = (limit * ((options.count - PRICED_REPLICAS) / limit.sum())).astype(np.int64)
    bound = bind(nodes, demand, bulk)
    resident = bound if demand.resident is None else demand.resident + bound
    remaining = replace(demand, node_limit=(options.slots - bound).astype(np.float64), resident=resident)
    rest = Ask(remaining, options.count - int(bulk.sum()), cap=limit - bulk)
    return bulk + choose(nodes.with_pods(demand, bound), rest, table, costs)
