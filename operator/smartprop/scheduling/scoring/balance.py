"""The term for even load across clusters."""

import numpy as np

from smartprop.cluster.arrays import Floats
from smartprop.cluster.load import totals
from smartprop.cluster.nodes import PODS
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
    added = np.array([options.curves(row) for row in request]) / options.allocatable[..., None]
    even_share = (options.count * request.mean(axis=1) / options.usable_allocatable)[:, None, None]
    weights = options.usable / options.usable.sum()
    load = (totals(options.nodes, options.nodes.requested) + options.nodes.excess) / options.allocatable
    mean = load @ weights
    offset = load - mean[:, None]
    arriving = added * (2 * (offset[..., None] - even_share) + added)
    leaving = added * (added - 2 * even_share)
    variance = (arriving + departure * leaving) * weights[:, None]
    deviation = variance / (np.sqrt(offset**2 @ weights) + _LEAST_DEVIATION)[:, None, None]
    fullness = max(float((mean + even_share.ravel()).max()), _CALM_LOAD)
    return np.asarray(deviation.sum(axis=0) * fullness**2 * pods_per_share(options, table))
