"""What a split costs, in pods left without a node: a weighted sum of terms, each a curve per cluster."""

from collections.abc import Callable, Mapping

import numpy as np

from smartprop.cluster.load import totals
from smartprop.cluster.nodes import CPU, PODS, Floats
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.table import Table

Term = Callable[[Options, Table], Floats]
Costs = Mapping[Term, float]

# Keeps the slope of a standard deviation finite when the fleet is even.
_LEAST_DEVIATION = 0.04
# An uneven workload upsets the balance again when it leaves.
_DEPARTURE_WEIGHT = 0.25
# Balance matters more as the fleet fills, from this load up.
_CALM_LOAD = 0.5


def total_cost(options: Options, table: Table, costs: Costs) -> Floats:
    """[clusters, replicas], infinite where the mask forbids."""
    curves = sum(weight * term(options, table) for term, weight in costs.items())
    return np.where(options.allowed, curves, np.inf)


def scarcity(options: Options, table: Table) -> Floats:
    """The slots that the replicas destroy, at the table's prices."""
    if not len(table.values):
        return np.zeros(options.allowed.shape)
    return options.curves(table.prices(options.nodes) @ slots_destroyed(options, table))


def fragmentation(options: Options, table: Table) -> Floats:
    """The growth of the share of CPU that is stranded for want of memory, and the other way round."""
    size = np.maximum(options.nodes.allocatable[:PODS].take(options.landings.node, axis=1), 1)
    growth = stranded(options.free_after, size) - stranded(options.free_before, size)
    return options.curves((1 / options.usable_capacity) @ growth) * pods_per_share(options, table)


def balance(options: Options, table: Table, departure: float = _DEPARTURE_WEIGHT) -> Floats:
    """The objective: the growth of the standard deviation of CPU and RAM load across usable clusters."""
    request = scored_request(options)
    if options.demand.excess is not None:
        request = np.maximum(request, options.request[:PODS] + options.demand.excess)
    added = np.array([options.curves(row) for row in request]) / options.capacity[..., None]
    even_share = (options.count * request.mean(axis=1) / options.usable_capacity)[:, None, None]
    weights = options.usable / options.usable.sum()
    load = (totals(options.nodes, options.nodes.requested) + options.nodes.excess) / options.capacity
    mean = load @ weights
    offset = load - mean[:, None]
    arriving = added * (2 * (offset[..., None] - even_share) + added)
    leaving = added * (added - 2 * even_share)
    variance = (arriving + departure * leaving) * weights[:, None]
    deviation = variance / (np.sqrt(offset**2 @ weights) + _LEAST_DEVIATION)[:, None, None]
    fullness = max(float((mean + even_share.ravel()).max()), _CALM_LOAD)
    return np.asarray(deviation.sum(axis=0) * fullness**2 * pods_per_share(options, table))


def slots_destroyed(options: Options, table: Table) -> Floats:
    """[classes, landings]"""
    return table.destroyed(options.free_before, options.free_after, options.landings.node)


def scored_request(options: Options) -> Floats:
    """[CPU and memory, 1 or landings], and never nothing."""
    request = options.request[:PODS]
    return np.where(request > 0, request, options.demand.assumed)


def pods_per_share(options: Options, table: Table) -> float:
    """Turns a share of the usable clusters into pods, so that one set of weights suits every fleet."""
    return table.replicas * float(options.usable_capacity[CPU]) / table.cpu


def stranded(free: Floats, size: Floats) -> Floats:
    return np.asarray(free[:PODS] - (free[:PODS] / size).min(axis=0) * size)


COSTS: Costs = {scarcity: 1.0, fragmentation: 3.0, balance: 3.7}
