"""Where kube-scheduler, with its default plugins, puts a workload's replicas."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smartprop.fleet.nodes import CPU, MEMORY, PODS, Demand, Floats, Ints, Nodes

_SCORE_RANGE = 256  # Two scores of 0 to 100 fit below it.


@dataclass(frozen=True, eq=False)
class Landings:
    """One entry per replica, grouped by cluster, in the order that they bind."""

    node: Ints
    earlier: Ints  # replicas of this list that reached the same node before
    cluster: Ints
    turn: Ints  # replicas of this list that reached the same cluster before


def slots_in(free: NDArray[np.floating[Any]], request: NDArray[np.floating[Any]]) -> Floats:
    """How many pods fit. Resources are the first axis of both, and the other axes broadcast."""
    with np.errstate(divide="ignore", invalid="ignore"):
        # fmin skips the NaN of 0 / 0: a resource that is not requested sets no limit.
        slots: Floats = free[PODS] / np.maximum(request[PODS], 1)
        for row in range(len(free)):
            if row != PODS and request[row].any():
                np.fmin(slots, free[row] / request[row], out=slots)
    return np.floor(slots, out=slots)


def node_slots(nodes: Nodes, demand: Demand) -> Ints:
    """How many more replicas each node can hold."""
    slots = slots_in(nodes.free, demand.request)
    if demand.node_limit is not None:
        slots = np.clip(demand.node_limit, 0, slots)
    return slots.astype(np.int64)


def room_in_clusters(nodes: Nodes, demand: Demand, slots: Ints) -> Ints:
    """How many more replicas each cluster can hold, given `node_slots`."""
    return nodes.per_cluster(slots).astype(np.int64)


def bind(nodes: Nodes, demand: Demand, counts: Ints) -> Ints:
    """Replicas on each node when each cluster is given its count. Those that do not fit are dropped."""
    slots = node_slots(nodes, demand)
    overflowing = counts >= nodes.per_cluster(slots)
    chosen = landings(nodes, demand, slots, np.where(overflowing, 0, counts)).node
    return np.bincount(chosen, minlength=len(slots)) + slots * overflowing[nodes.cluster_of]


def landings(nodes: Nodes, demand: Demand, slots: Ints, counts: Ints) -> Landings:
    """The first `counts` replicas of each cluster. A smaller count gives a prefix of the same list.

    The default topology spread outweighs the other scores, so a cluster fills in rounds of one replica
    a node, best score first. One sort therefore stands for the scheduler's loop over pods.
    """
    resident = np.zeros_like(slots) if demand.resident is None else demand.resident
    depth = _depths(nodes, np.minimum(slots, counts[nodes.cluster_of]), resident, counts)
    node = np.repeat(np.arange(len(slots)), depth)
    earlier = _rank_in_run(node, depth)
    cluster, rounds = nodes.cluster_of[node], resident[node] + earlier
    key = (cluster * (rounds.max(initial=0) + 1) + rounds) * _SCORE_RANGE - _score(
        nodes, demand, node, earlier
    )
    turn = _rank_in_run(cluster, np.bincount(cluster))
    wanted = turn < counts[cluster]
    order = np.argsort(key, kind="stable")[wanted]
    return Landings(node[order], earlier[order], cluster[wanted], turn[wanted])


def request_on(demand: Demand, node: Ints) -> Floats:
    """The replica's size on these nodes, as [resources, 1 or len(node)]."""
    return demand.request if demand.request.shape[1] == 1 else demand.request.take(node, axis=1)


def _depths(nodes: Nodes, slots: Ints, resident: Ints, counts: Ints) -> Ints:
    """Each node's replicas by the end of the round in which its cluster reaches its count."""
    rounds = int((resident + slots).max(initial=0)) + 1
    joins = nodes.cluster_of * rounds + resident
    size = len(counts) * rounds
    change = np.bincount(joins, minlength=size) - np.bincount(joins + slots, minlength=size)
    bound_by_round = change.reshape(-1, rounds).cumsum(axis=1).cumsum(axis=1)
    rounds_needed = (bound_by_round < counts[:, None]).sum(axis=1) + 1
    depth: Ints = np.minimum(np.maximum(rounds_needed[nodes.cluster_of] - resident, 0), slots)
    return depth


def _rank_in_run(group: Ints, sizes: Ints) -> Ints:
    starts: Ints = sizes.cumsum() - sizes
    return np.arange(len(group)) - starts[group]


def _score(nodes: Nodes, demand: Demand, node: Ints, earlier: Ints) -> Ints:
    """Least-allocated plus balanced-allocation, rounded down where kube-scheduler rounds."""
    capacity = np.maximum(nodes.allocatable[:PODS].take(node, axis=1), 1)
    used = nodes.requested[:PODS].take(node, axis=1) + request_on(demand, node)[:PODS] * (earlier + 1)
    used = np.minimum(used, capacity)
    spare = ((capacity - used) * 100 / capacity).astype(np.int64)
    share = used / capacity
    balanced = ((1 - np.abs(share[CPU] - share[MEMORY]) / 2) * 100).astype(np.int64)
    score: Ints = (spare[CPU] + spare[MEMORY]) // 2 + balanced
    return score
