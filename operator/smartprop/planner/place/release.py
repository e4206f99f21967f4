"""How much of a planned burst may go to Karmada at once."""

from collections.abc import Collection

import numpy as np

from smartprop.api.profile import DEFAULT_CEILING_PERCENT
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


def safe_to_release(under_way: list[Arrival], planned: list[Arrival], nodes: Nodes) -> int:
    """The length of a prefix of the plan that loses no pod and crowds no node, if bound out of order.

    The rest is planned again once these have their pods, with what the source shows by then.
    """
    least = 0 if under_way else min(len(planned), 1)
    start = before(under_way, nodes)
    count = len(planned)
    while count > least and not _is_safe(under_way + planned[:count], start):
        count = count * 2 // 3
    return max(count, least)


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
    return range(safe_to_release(under_way, planned, nodes))


def _have_ample_capacity(requests: list[PlacementRequest], nodes: Nodes) -> bool:
    for request in requests:
        counts = choose(nodes, request, Table.empty())
        if counts.sum() < request.count or limits(nodes, request).sum() < _AMPLE * request.count:
            return False
        nodes = nodes.with_pods(request.replica, bind(nodes, request.replica, counts))
    return True


def _is_safe(arrivals: list[Arrival], nodes: Nodes) -> bool:
    return _bound(arrivals[::-1], nodes) is not None and not _could_crowd(arrivals, nodes)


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
