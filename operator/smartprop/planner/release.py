"""Order: how much of a planned burst may go to Karmada at once."""

import numpy as np

from smartprop.agent.crowding import above_ceiling
from smartprop.api.profile import DEFAULT_CEILING_PERCENT
from smartprop.fleet.nodes import Nodes
from smartprop.planner.promises import Arrival, before
from smartprop.simulator.scheduler import bind

_BUSY = DEFAULT_CEILING_PERCENT / 100
# Of predicted use above that, in nodes' worth.
_NEGLIGIBLE = 0.01
_SHUFFLES = 3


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


def _is_safe(arrivals: list[Arrival], nodes: Nodes) -> bool:
    if _bound(arrivals[::-1], nodes) is None:
        return False
    if not any(arrival.demand.profile for arrival in arrivals):
        return True
    # A cluster fills in rounds, so the reverse order gives pods the same neighbours. A shuffle does not.
    rng = np.random.default_rng(0)
    orders = [range(len(arrivals)), *(rng.permutation(len(arrivals)) for _ in range(_SHUFFLES))]
    outcomes = (_bound([arrivals[index] for index in order], nodes) for order in orders)
    planned, *shuffled = (above_ceiling(after, _BUSY) if after else np.inf for after in outcomes)
    return bool(max(shuffled) <= planned + _NEGLIGIBLE)


def _bound(arrivals: list[Arrival], nodes: Nodes) -> Nodes | None:
    """The nodes once members have bound these in this order, or None if that loses a pod."""
    for arrival in arrivals:
        per_node = bind(nodes, arrival.demand, arrival.counts)
        if per_node.sum() < arrival.per_node.sum():
            return None
        nodes = nodes.with_pods(arrival.demand, per_node)
    return nodes
