"""Simpler masked strategies, and the agent less its mask. Only `smartprop simulate` uses them."""

import numpy as np

from smartprop.cluster.nodes import PODS, Demand, Floats, Ints, Nodes
from smartprop.scheduling.cheapest import cheapest
from smartprop.scheduling.choice import PRICED_REPLICAS
from smartprop.scheduling.mask import room
from smartprop.scheduling.model.kube_scheduler import node_slots, room_in_clusters
from smartprop.scheduling.scoring.costs import COSTS, Term, pods_per_share, slots_destroyed, total_cost
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.table import Table
from smartprop.simulate.karmada import by_weights

# Against balance. More places more pods; on the tuning seeds this uses up the imbalance allowed to the agent.
FGD_WEIGHT = 7.1


def proportional(nodes: Nodes, demand: Demand, replicas: int, uid: str) -> Ints:
    """Karmada's estimator, except that it places what fits of a workload that does not."""
    weights = room(nodes, demand)
    return by_weights(nodes, weights.astype(np.float64), min(replicas, int(weights.sum())), uid)


def usable_resources_lost(shares: Floats) -> Term:
    """After FGD (Weng et al., ATC 2023): the share of the fleet that a pod of the mix can no longer use."""

    def term(options: Options, table: Table) -> Floats:
        fleet = np.maximum(options.nodes.allocatable.sum(axis=1, keepdims=True), 1)
        sizes = np.delete(table.requests / fleet, PODS, axis=0).max(axis=0)
        return options.curves((shares * sizes) @ slots_destroyed(options, table)) * pods_per_share(
            options, table
        )

    return term


def unmasked(nodes: Nodes, demand: Demand, replicas: int, table: Table) -> Ints:
    """Any split is allowed, and a replica that finds no node just costs its reward of one pod."""
    slots, count = node_slots(nodes, demand), min(replicas, PRICED_REPLICAS)
    limit = np.minimum(room_in_clusters(nodes, demand, slots), count)
    if not limit.any():
        return limit
    fitting = total_cost(Options(nodes, demand, slots, limit, min(count, int(limit.sum()))), table, COSTS)
    sent = np.arange(count + 1)
    bound = np.minimum(sent, limit[:, None])
    return cheapest(np.take_along_axis(fitting, bound, axis=1) + sent - bound, count)
