"""How much of a planned burst may go to Karmada at once."""

from collections.abc import Collection
from itertools import compress

import numpy as np

from smartprop.api.spec.profile import DEFAULT_CEILING_PERCENT
from smartprop.cluster.arrays import Bools
from smartprop.cluster.nodes import Nodes
from smartprop.planner.observe.assumed import Arrival, before
from smartprop.scheduling.choice import choose
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.crowding import above_ceiling
from smartprop.scheduling.scoring.table import Table

_BUSY = DEFAULT_CEILING_PERCENT / 100
# Of predicted use above that, in nodes' worth.
_NEGLIGIBLE = 0.01
_SHUFFLES = 3
# A workload lets others go first only if they leave capacity for it this many times over.
_AMPLE = 3


def safe_to_release(under_way: list[Arrival], planned: list[Arrival], nodes: Nodes) -> list[int]:
    """The turns of the plan that lose no pod and crowd no node, if bound out of order.

    Where that could happen, a cluster gets only the first of its workloads. The rest is planned again once
    these have their pods, with what the source shows by then.
    """
    start, going = before(under_way, nodes), list(range(len(planned)))
    uses = np.array([each.counts > 0 for each in planned]).reshape(len(planned), len(nodes.clusters))
    # The first to reach a cluster has nobody to overtake.
    least = sum((each.counts for each in under_way), np.zeros(len(nodes.clusters))) == 0
    contested, unchecked = np.zeros_like(least), np.ones_like(least)
    while going:
        arrivals = under_way + [planned[turn] for turn in going]
        losing = _losing(arrivals[::-1], start, unchecked)
        contested |= losing
        if not (late := _beyond_share(going, uses & losing, least)):
            if len(going) <= (not under_way) or not _could_crowd(arrivals, start):
                break
            late = set(going[len(going) * 2 // 3 :])
        late = _with_followers(late, going, uses & contested)
        going, unchecked = [turn for turn in going if turn not in late], uses[sorted(late)].any(axis=0)
    return going


def _losing(arrivals: list[Arrival], nodes: Nodes, among: Bools) -> Bools:
    """Those of these clusters that bind fewer pods in this order than were planned."""
    losing = np.zeros_like(among)
    for arrival in arrivals:
        if (counts := arrival.counts * (among & ~losing)).any():
            per_node = bind(nodes, arrival.replica, counts)
            if per_node.sum() < counts.sum():
                planned = nodes.per_cluster(arrival.per_node.astype(np.int64))
                losing |= (counts > 0) & (nodes.per_cluster(per_node) < planned)
            nodes = nodes.with_pods(arrival.replica, per_node)
    return losing


def _beyond_share(going: list[int], uses: Bools, least: Bools) -> set[int]:
    """The last third of each cluster's turns. `uses` is [turns, clusters]."""
    late: set[int] = set()
    for cluster in np.flatnonzero(uses.any(axis=0)):
        there = list(compress(going, uses[going, cluster]))
        late.update(there[max(len(there) * 2 // 3, int(least[cluster])) :])
    return late


def _with_followers(late: set[int], going: list[int], uses: Bools) -> set[int]:
    """Nobody overtakes one that waits."""
    late, closed = set(late), np.zeros(uses.shape[1], np.bool_)
    for turn in going:
        if turn in late or (uses[turn] & closed).any():
            late.add(turn)
            closed |= uses[turn]
    return late


def turns_to_release(
    under_way: list[Arrival], planned: list[Arrival], requests: list[PlacementRequest], nodes: Nodes
) -> Collection[int]:
    """In a roomy fleet only the few that others could crowd out wait, and they go elsewhere next time."""
    start = after = before(under_way, nodes)
    released = set()
    for turn in reversed(range(len(planned))):
        if bound := _bound([planned[turn]], after):
            after = bound
            released.add(turn)
    waiting = [request for turn, request in enumerate(requests) if turn not in released]
    going = under_way + [planned[turn] for turn in sorted(released)]
    rest = _bound(under_way[::-1], after)
    if released and rest and _have_ample_capacity(waiting, rest) and not _could_crowd(going, start):
        return released
    return safe_to_release(under_way, planned, nodes)


def _have_ample_capacity(requests: list[PlacementRequest], nodes: Nodes) -> bool:
    for request in requests:
        counts = choose(nodes, request, Table.empty())
        if counts.sum() < request.count or limits(nodes, request).sum() < _AMPLE * request.count:
            return False
        nodes = nodes.with_pods(request.replica, bind(nodes, request.replica, counts))
    return True


def _could_crowd(arrivals: list[Arrival], nodes: Nodes) -> bool:
    if not any(arrival.replica.profile for arrival in arrivals):
        return False
    # A cluster fills in rounds, so the reverse order gives pods the same neighbours. A shuffle does not.
    rng = np.random.default_rng(0)
    orders = [range(len(arrivals)), *(rng.permutation(len(arrivals)) for _ in range(_SHUFFLES))]
    outcomes = (_bound([arrivals[index] for index in order], nodes) for order in orders)
    planned, *shuffled = (above_ceiling(after, _BUSY) if after else np.inf for after in outcomes)
    return bool(max(shuffled) > planned + _NEGLIGIBLE)


def _bound(arrivals: list[Arrival], nodes: Nodes) -> Nodes | None:
    """The nodes once members have bound these in this order, or None if that loses a pod."""
    for arrival in arrivals:
        per_node = bind(nodes, arrival.replica, arrival.counts)
        if per_node.sum() < arrival.per_node.sum():
            return None
        nodes = nodes.with_pods(arrival.replica, per_node)
    return nodes
