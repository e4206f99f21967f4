"""Order: how much of a planned burst may go to Karmada at once."""

from smartprop.fleet.nodes import Nodes
from smartprop.planner.promises import Arrival, before
from smartprop.simulator.scheduler import bind


def safe_to_release(under_way: list[Arrival], planned: list[Arrival], nodes: Nodes) -> int:
    """The length of a prefix of the plan that loses no pod even if members bind it backwards.

    The rest is planned again once these have their pods, with what the source shows by then.
    """
    least = 0 if under_way else min(len(planned), 1)
    start = before(under_way, nodes)
    count = len(planned)
    while count > least and not _binds_backwards(under_way + planned[:count], start):
        count = count * 2 // 3
    return max(count, least)


def _binds_backwards(arrivals: list[Arrival], nodes: Nodes) -> bool:
    for arrival in reversed(arrivals):
        per_node = bind(nodes, arrival.demand, arrival.counts)
        if per_node.sum() < arrival.per_node.sum():
            return False
        nodes = nodes.with_pods(arrival.demand, per_node)
    return True
