"""The term for even load across clusters."""

import numpy as np

from smartprop.cluster.arrays import Floats
from smartprop.cluster.load import totals
from smartprop.cluster.nodes import CPU, MEMORY, PODS
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.scoring.units import pods_per_share, scored_request

# Keeps the slope of a standard deviation finite when the fleet is even.
_LEAST_DEVIATION = 0.04
# An uneven workload upsets the balance again when it leaves.
_DEPARTURE_WEIGHT = 0.25
# Balance matters more as the fleet fills, from this load up.
_CALM_LOAD = 0.5


def balance(options: Options, table: Table, departure: float = _DEPARTURE_WEIGHT) -> Floats:
    """The objective: the growth of the standard deviation of CPU and RAM load across usable clusters."""
    request = scored_request(options)
    if options.replica.excess is not None:
        request = np.maximum(request, options.request[:PODS] + options.replica.excess)
    added = options.summed(request) / options.allocatable[..., None]
    even_share = options.count * request.sum(axis=1) / request.shape[1] / options.usable_allocatable
    weights = options.usable / np.count_nonzero(options.usable)
    load = (totals(options.nodes, options.nodes.requested) + options.nodes.excess) / options.allocatable
    mean = load @ weights
    offset = load - mean[:, None]
    fullness = max(*(mean + even_share).tolist(), _CALM_LOAD)
    deviation = np.sqrt(offset**2 @ weights) + _LEAST_DEVIATION
    scale = weights * (fullness**2 * pods_per_share(options, table) / deviation)[:, None]
    # The variance grows by added * (added - 2 * even_share) both ways, and by 2 * added * offset on arriving.
    both_ways = 1 + departure
    slope = 2 * (offset - both_ways * even_share[:, None])
    growth = added * ((scale * slope)[..., None] + (scale * both_ways)[..., None] * added)
    return np.asarray(growth[CPU] + growth[MEMORY])
