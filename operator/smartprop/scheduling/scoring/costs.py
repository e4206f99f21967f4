"""What a split costs, in pods left without a node: a weighted sum of terms, each a curve per cluster."""

from collections.abc import Callable, Mapping

import numpy as np

from smartprop.cluster.arrays import Floats
from smartprop.scheduling.scoring.balance import balance
from smartprop.scheduling.scoring.fragmentation import fragmentation
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.scarcity import scarcity
from smartprop.scheduling.scoring.table import Table

CostTerm = Callable[[Options, Table], Floats]
Costs = Mapping[CostTerm, float]

# The terms of every objective, and their weights.
COSTS: Costs = {scarcity: 1.0, fragmentation: 3.0, balance: 3.7}


def total_cost(options: Options, table: Table, costs: Costs) -> Floats:
    """[clusters, replicas], infinite where the mask forbids."""
    curves = sum(weight * term(options, table) for term, weight in costs.items())
    return np.where(options.allowed, curves, np.inf)
