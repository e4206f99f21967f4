"""The term against leaving CPU without memory on a node, or memory without CPU."""

import numpy as np

from smartprop.cluster.arrays import Floats
from smartprop.cluster.nodes import CPU, MEMORY, PODS
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.scoring.units import pods_per_share


def fragmentation(options: Options, table: Table) -> Floats:
    """The growth of the share of CPU that is stranded for want of memory, and the other way round."""
    size = np.maximum(options.nodes.allocatable[:PODS].take(options.landings.node, axis=1), 1)
    growth = stranded(options.free_after, size) - stranded(options.free_before, size)
    return options.curves((1 / options.usable_allocatable) @ growth) * pods_per_share(options, table)


def stranded(free: Floats, size: Floats) -> Floats:
    share = free[:PODS] / size
    return np.asarray(free[:PODS] - np.minimum(share[CPU], share[MEMORY]) * size)
