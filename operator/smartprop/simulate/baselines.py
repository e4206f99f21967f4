"""Simpler masked strategies, and the agent less its mask. Only `smartprop simulate` uses them."""

import numpy as np

from smartprop.cluster.arrays import Floats, Ints
from smartprop.cluster.nodes import PODS, Nodes, ReplicaRequirements
from smartprop.scheduling.cheapest import cheapest
from smartprop.scheduling.choice import PRICED_REPLICAS
from smartprop.scheduling.mask import capacity
from smartprop.scheduling.model.kube_scheduler import capacity_in_clusters, node_slots
from smartprop.scheduling.scoring.costs import COSTS, CostTerm, total_cost
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.scarcity import slots_destroyed
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.scoring.units import pods_per_share
from smartprop.simulate.karmada import by_weights

# Against balance. More places more pods; on the tuning seeds this uses up the imbalance allowed to the agent.
FGD_WEIGHT = 7.1


def proportional(nodes: Nodes, replica: ReplicaRequirements, replicas: int, uid: str) -> Ints:
    """Karmada's estimator, except that it places what fits of a workload that does not."""
    weights = capacity(nodes, replica)
    return by_weights(nodes, weights.astype(np.float64), min(replicas, int(weights.sum())), uid)


def usable_resources_lost(shares: Floats) -> CostTerm:
    """After FGD (Weng et al., ATC 2023): the share of the fleet that a pod of the mix can no longer use."""

    def term(options: Options, table: Table) -> Floats:
        fleet = np.maximum(options.nodes.allocatable.sum(axis=1, keepdims=True), 1)
        sizes = np.delete(table.requests / fleet, PODS, axis=0).max(axis=0)
        return options.curves((shares * sizes) @ slots_destroyed(options, table)) * pods_per_share(
            options, table
        )

    return term


def unmasked(nodes: Nodes, replica: ReplicaRequirements, replicas: int, table: Table) -> Ints:
    """Any split is allowed, and a replica that finds no node just costs its reward of one pod."""
    slots, count = node_slots(nodes, replica), min(replicas, PRICED_REPLICAS)
    limit = np.minimum(capacity_in_clusters(nodes, replica, slots), count)
    if not limit.any():
        return limit
    fitting = total_cost(Options(nodes, replica, slots, limit, min(count, int(limit.sum()))), table, COSTS)
    sent = np.arange(count + 1)
    bound = np.minimum(sent, limit[:, None])
    return cheapest(np.take_along_axis(fitting, bound, axis=1) + sent - bound, count)
