"""Where kube-scheduler, with its default plugins, puts a workload's replicas."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smartprop.api.schema import MAX_REPLICAS
from smartprop.cluster.arrays import Floats, Ints, before_in_group, ranks_in, stable_order, starts_of
from smartprop.cluster.domains.ceilings import Ceiling
from smartprop.cluster.filters.verdict import Verdict
from smartprop.cluster.nodes import PODS, Nodes, ReplicaRequirements
from smartprop.scheduling.model.most_allocated import RankedReplicas, packed
from smartprop.scheduling.model.node_scores import SCORE_RANGE, node_scores
from smartprop.scheduling.model.node_scores import request_on as request_on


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


def node_slots(nodes: Nodes, replica: ReplicaRequirements) -> Ints:
    """How many more replicas each node can hold. Rules for whole domains and quotas may allow fewer."""
    # No workload has more, and arrays of replicas must not grow with a node's claim to hold billions.
    slots = slots_in(nodes.free, replica.size).clip(max=MAX_REPLICAS)
    if replica.node_limit is not None:
        slots = np.clip(replica.node_limit, 0, slots)
    verdict = _verdict(nodes, replica)
    return verdict.slots(slots.astype(np.int64)) if verdict else slots.astype(np.int64)


def capacity_in_clusters(nodes: Nodes, replica: ReplicaRequirements, slots: Ints) -> Ints:
    """How many more replicas are certain to start in each cluster, given `node_slots`."""
    verdict = _verdict(nodes, replica)
    capacity = verdict.capacity(slots) if verdict else nodes.per_cluster(slots).astype(np.int64)
    charge = replica.rules and replica.rules.charge
    return np.minimum(capacity, charge.capacity(nodes.ledger)) if charge else capacity


def bind(nodes: Nodes, replica: ReplicaRequirements, counts: Ints) -> Ints:
    """Replicas on each node when each cluster is given its count. Those that do not fit are dropped."""
    slots = node_slots(nodes, replica)
    if replica.rules and (replica.rules.charge or _verdict(nodes, replica)):
        counts = np.minimum(counts, capacity_in_clusters(nodes, replica, slots))
    overflowing = counts >= nodes.per_cluster(slots)
    chosen = landings(nodes, replica, slots, np.where(overflowing, 0, counts)).node
    return np.bincount(chosen, minlength=len(slots)) + slots * overflowing[nodes.cluster_of]


def landings(nodes: Nodes, replica: ReplicaRequirements, slots: Ints, counts: Ints) -> Landings:
    """The first `counts` replicas of each cluster. A smaller count gives a prefix of the same list.

    Each replica that could bind gets a rank, so one sort stands for the scheduler's loop over pods.
    """
    resident, ceilings = _pace(nodes, replica, slots)
    packing = _packing(nodes, replica, counts)
    if packing is None:
        node, earlier, rank = _in_rounds(nodes, replica, slots, resident, counts, ceilings)
    else:
        parts = [packed(nodes, replica, slots, resident, packing)]
        if (others := counts - packing).any():
            parts.append(_in_rounds(nodes, replica, slots, resident, others, ceilings))
        node, earlier, rank = map(np.concatenate, zip(*parts, strict=True))
    cluster = nodes.cluster_of[node]
    order = stable_order(cluster * (rank.max(initial=0) + 1) + rank)
    for ceiling in ceilings:
        order = _evenly(order, node[order], cluster[order], ceiling)
    cluster = cluster[order] if ceilings or packing is not None else cluster
    held = np.diff(cluster.searchsorted(np.arange(len(counts) + 1)))
    wanted = np.minimum(held, counts)
    cluster, turn = np.arange(len(counts)).repeat(wanted), ranks_in(wanted)
    order = order[starts_of(held)[cluster] + turn]
    return Landings(node[order], earlier[order], cluster, turn)


def _verdict(nodes: Nodes, replica: ReplicaRequirements) -> Verdict | None:
    return replica.rules.verdict(nodes.ledger) if replica.rules else None


def _pace(nodes: Nodes, replica: ReplicaRequirements, slots: Ints) -> tuple[Ints, list[Ceiling]]:
    """The round in which each node joins, and the ceilings that rounds alone would not keep to."""
    verdict = _verdict(nodes, replica)
    resident = np.zeros_like(slots) if replica.resident is None else replica.resident
    wider = []
    for ceiling in verdict.ceilings if verdict else ():
        if ceiling.single_nodes:
            resident = ceiling.pods[ceiling.domain]
        else:
            wider.append(ceiling)
    # The last to be applied has the last word.
    return resident, sorted(wider, key=lambda each: (not each.flat.all(), -len(each.cluster)))


def _packing(nodes: Nodes, replica: ReplicaRequirements, counts: Ints) -> Ints | None:
    """The counts of the clusters that run MostAllocated, if any. A required spread still takes rounds."""
    if not nodes.scoring or not (packing := counts * nodes.scoring.packs).any():
        return None
    verdict = _verdict(nodes, replica)
    return None if verdict and verdict.ceilings else packing


def _in_rounds(
    nodes: Nodes,
    replica: ReplicaRequirements,
    slots: Ints,
    resident: Ints,
    counts: Ints,
    ceilings: list[Ceiling],
) -> RankedReplicas:
    """The default topology spread outweighs LeastAllocated, so each round gives a node one replica."""
    node, earlier = _candidates(
        nodes, np.minimum(slots, counts[nodes.cluster_of]), resident, counts, ceilings
    )
    lack = SCORE_RANGE - 1 - node_scores(nodes, replica, node, earlier)
    return RankedReplicas(node, earlier, (resident[node] + earlier) * SCORE_RANGE + lack)


def _candidates(
    nodes: Nodes, slots: Ints, resident: Ints, counts: Ints, ceilings: list[Ceiling]
) -> tuple[Ints, Ints]:
    """Enough replicas for any one domain to take its cluster's count: their nodes, and their ranks there."""
    live = np.flatnonzero(slots > 0)
    held, joins = slots[live], resident[live]
    depth = _depths(nodes.cluster_of[live], held, joins, counts)
    for ceiling in ceilings:
        most = np.minimum(counts[ceiling.cluster], ceiling.capacity(slots))
        depth = np.maximum(depth, _depths(ceiling.domain[live], held, joins, most))
    if len(ceilings) > 1:
        depth = np.maximum(depth, 1)
    if depth.max(initial=0) > 1:
        return live.repeat(depth), ranks_in(depth)
    node = live[depth > 0]
    return node, np.zeros_like(node)


def _evenly(order: Ints, node: Ints, cluster: Ints, ceiling: Ceiling) -> Ints:
    """Each replica goes to the emptiest domain that has a candidate left."""
    domain = ceiling.domain[node]
    level = (ceiling.pods[domain] + before_in_group(domain, np.ones_like(domain))) * ceiling.counted[domain]
    allowed = ~ceiling.flat[cluster] | (level < ceiling.skew)
    key = cluster * (level.max(initial=0) + 1) + level * ceiling.binds[cluster]
    return order[allowed][stable_order(key[allowed])]


def _depths(group: Ints, slots: Ints, resident: Ints, counts: Ints) -> Ints:
    """Each node's replicas by the end of the round in which its group reaches its count."""
    rounds = int((resident + slots).max(initial=0)) + 1
    joins = group * rounds + resident
    size = len(counts) * rounds
    change = np.bincount(joins, minlength=size) - np.bincount(joins + slots, minlength=size)
    bound_by_round = change.reshape(-1, rounds).cumsum(axis=1).cumsum(axis=1)
    rounds_needed = (bound_by_round < counts[:, None]).sum(axis=1) + 1
    depth: Ints = np.minimum(np.maximum(rounds_needed[group] - resident, 0), slots)
    return depth
