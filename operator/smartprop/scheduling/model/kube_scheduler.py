"""Where kube-scheduler, with its default plugins, puts a workload's replicas."""

from dataclasses import dataclass

import numpy as np

from smartprop.cluster.arrays import Bools, Ints, before_in_group, ranks_in, stable_order, starts_of, sum_by
from smartprop.cluster.domains.ceilings import Ceiling
from smartprop.cluster.filters.verdict import Verdict
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.scheduling.model.fits import best_nodes, slots_by_resources
from smartprop.scheduling.model.most_allocated import RankedReplicas, packed
from smartprop.scheduling.model.node_scores import SCORE_RANGE, node_scores


@dataclass(frozen=True, eq=False)
class Landings:
    """One entry per replica, grouped by cluster, in the order that they bind."""

    node: Ints
    earlier: Ints  # replicas of this list that reached the same node before
    cluster: Ints
    turn: Ints  # replicas of this list that reached the same cluster before


def node_slots(nodes: Nodes, replica: ReplicaRequirements) -> Ints:
    """How many more replicas each node can hold. Rules for whole domains and quotas may allow fewer."""
    slots = slots_by_resources(nodes, replica)
    if replica.node_limit is not None:
        slots = np.minimum(np.maximum(replica.node_limit, 0), slots).astype(np.int64)
    verdict = _verdict(nodes, replica)
    return verdict.slots(slots) if verdict else slots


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
    per_node = np.bincount(chosen, minlength=len(slots))
    if (overflowing := overflowing & (counts > 0)).any():
        per_node += slots * overflowing.repeat(nodes.sizes)
    return per_node


def landings(nodes: Nodes, replica: ReplicaRequirements, slots: Ints, counts: Ints) -> Landings:
    """The first `counts` replicas of each cluster. A smaller count gives a prefix of the same list."""
    resident, ceilings = _pace(nodes, replica, slots)
    packing = _packing(nodes, replica, counts)
    # Most clusters have more nodes in the first round than replicas, and no later round is worked out.
    few = (counts - packing) * (not ceilings)
    starting = _starting(nodes, slots, resident, few)
    node, held = best_nodes(nodes, replica, starting, nodes.cluster_of, few)
    earlier = np.zeros(len(node), np.int64)
    if (many := counts - held).any():
        resident = np.zeros_like(slots) if resident is None else resident
        later = _in_order(nodes, replica, slots, resident, many, packing, ceilings)
        node, earlier = np.concatenate([node, later[0]]), np.concatenate([earlier, later[1]])
        cluster = nodes.cluster_of[node]
        order, held = stable_order(cluster), np.bincount(cluster, minlength=len(counts))
        node, earlier = node[order], earlier[order]
    return Landings(node, earlier, np.arange(len(counts)).repeat(held), ranks_in(held))


def _starting(nodes: Nodes, slots: Ints, resident: Ints | None, counts: Ints) -> Bools:
    """[nodes]: those in the first round of a cluster that gets replicas."""
    starting: Bools = (slots > 0) & (counts > 0).repeat(nodes.sizes)
    return starting if resident is None else starting & (resident == 0)


def _in_order(
    nodes: Nodes,
    replica: ReplicaRequirements,
    slots: Ints,
    resident: Ints,
    counts: Ints,
    packing: Ints,
    ceilings: list[Ceiling],
) -> tuple[Ints, Ints]:
    """Each replica that could bind gets a rank, so one sort stands for the scheduler's loop over pods."""
    parts = [packed(nodes, replica, slots, resident, packing)] if packing.any() else []
    if (others := counts - packing).any():
        parts.append(_in_rounds(nodes, replica, slots, resident, others, ceilings))
    node, earlier, rank = map(np.concatenate, zip(*parts, strict=True))
    cluster = nodes.cluster_of[node]
    order = stable_order(cluster * (rank.max(initial=0) + 1) + rank)
    for ceiling in ceilings:
        order = _evenly(order, node[order], cluster[order], ceiling)
    held = np.bincount(cluster[order], minlength=len(counts))
    wanted = np.minimum(held, counts)
    order = order[starts_of(held).repeat(wanted) + ranks_in(wanted)]
    return node[order], earlier[order]


def _verdict(nodes: Nodes, replica: ReplicaRequirements) -> Verdict | None:
    return replica.rules.verdict(nodes.ledger) if replica.rules else None


def _pace(nodes: Nodes, replica: ReplicaRequirements, slots: Ints) -> tuple[Ints | None, list[Ceiling]]:
    """The round in which each node joins, and the ceilings that rounds alone would not keep to."""
    verdict = _verdict(nodes, replica)
    resident = replica.resident
    wider = []
    for ceiling in verdict.ceilings if verdict else ():
        if ceiling.single_nodes:
            resident = ceiling.pods[ceiling.domain]
        else:
            wider.append(ceiling)
    # The last to be applied has the last word.
    return resident, sorted(wider, key=lambda each: (not each.flat.all(), -len(each.cluster)))


def _packing(nodes: Nodes, replica: ReplicaRequirements, counts: Ints) -> Ints:
    """The counts of the clusters that run MostAllocated. A required spread still takes rounds."""
    if not nodes.scoring or ((verdict := _verdict(nodes, replica)) and verdict.ceilings):
        return counts * 0
    return counts * nodes.scoring.packs


def _in_rounds(
    nodes: Nodes,
    replica: ReplicaRequirements,
    slots: Ints,
    resident: Ints,
    counts: Ints,
    ceilings: list[Ceiling],
) -> RankedReplicas:
    """The default topology spread outweighs LeastAllocated, so each round gives a node one replica."""
    live = _contenders(nodes, replica, slots, resident, counts, ceilings)
    node, earlier = _candidates(nodes, live, slots, resident, counts, ceilings)
    lack = SCORE_RANGE - 1 - node_scores(nodes, replica, node, earlier)
    return RankedReplicas(node, earlier, (resident[node] + earlier) * SCORE_RANGE + lack)


def _contenders(
    nodes: Nodes,
    replica: ReplicaRequirements,
    slots: Ints,
    resident: Ints,
    counts: Ints,
    ceilings: list[Ceiling],
) -> Ints:
    """The nodes that could get a replica. Under one ceiling, those are the best of each domain."""
    live = _starting(nodes, slots, None, counts)
    if len(ceilings) == 1:
        domain, wanted = ceilings[0].domain, counts[ceilings[0].cluster]
        best, taken = best_nodes(nodes, replica, live & (resident == 0), domain, wanted)
        live &= (taken == 0).take(domain)
        live[best] = True
    return live.nonzero()[0]


def _candidates(
    nodes: Nodes, live: Ints, slots: Ints, resident: Ints, counts: Ints, ceilings: list[Ceiling]
) -> tuple[Ints, Ints]:
    """Enough replicas for any one domain to take its cluster's count: their nodes, and their ranks there."""
    cluster = nodes.cluster_of[live]
    held, joins = np.minimum(slots[live], counts[cluster]), resident[live]
    depth = _depths(cluster, held, joins, counts)
    for ceiling in ceilings:
        domain = ceiling.domain[live]
        most = np.minimum(counts[ceiling.cluster], ceiling.taking(sum_by(domain, held, len(ceiling.cluster))))
        depth = np.maximum(depth, _depths(domain, held, joins, most))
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
