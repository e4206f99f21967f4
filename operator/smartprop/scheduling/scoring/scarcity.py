"""The learned term: what the nodes that a split uses up would have been worth to later pods."""

import numpy as np

from smartprop.cluster.arrays import Floats, Ints
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.table import Table


def scarcity(options: Options, table: Table) -> Floats:
    """The slots that the replicas destroy, at the table's prices."""
    if not len(table.values):
        return np.zeros(options.allowed.shape)
    prices = table.prices(options.nodes)
    priced = prices.nonzero()[0]
    return options.curves(prices[priced] @ slots_destroyed(options, table, priced))


def slots_destroyed(options: Options, table: Table, classes: Ints | slice = slice(None)) -> Floats:
    """[classes, landings]"""
    return table.destroyed(options.free_before, options.free_after, options.landings.node, classes)
