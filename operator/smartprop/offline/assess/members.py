"""A member after one workload's pods have started or stopped there."""

from collections import Counter
from dataclasses import replace

from smartprop.api.quantity import Amounts, add
from smartprop.cluster.members import Member, PodGroup
from smartprop.workloads.pod.quotas import Quota
from smartprop.workloads.workload import Ref


def with_pods(member: Member, ref: Ref, group: PodGroup, bound: Counter[str], pending: int) -> Member:
    """`group` has the workload's pods as they were. An empty one says what they would be like."""
    gained = {node: bound[node] - group.bound[node] for node in {*bound, *group.bound}}
    nodes = [
        replace(
            node,
            requested=add(node.requested, _times(group.size, gained[node.name])),
            # A pod is taken to use what it requests.
            measured={
                name: used + group.size.get(name, 0) * gained[node.name]
                for name, used in node.measured.items()
            },
        )
        if node.name in gained
        else node
        for node in member.nodes
    ]
    after = replace(
        group, bound=bound, unschedulable=pending, unbound=pending, deletion_costs=_costs_left(group, bound)
    )
    pods = {**member.pods, ref: [after]}
    if not (bound or pending):
        del pods[ref]
    occupants, quotas = member.occupants, member.quotas
    if occupants is not None and group.traits:
        places = Counter(occupants.get(group.traits, ())) - group.bound + bound
        occupants = {**occupants, group.traits: list(places.elements())}
    if ref.namespace in quotas:
        created = bound.total() + pending - group.bound.total() - group.unschedulable
        quotas = {**quotas, ref.namespace: [_charged(each, group, created) for each in quotas[ref.namespace]]}
    return replace(member, nodes=nodes, pods=pods, occupants=occupants, quotas=quotas)


def _times(size: Amounts, count: int) -> Amounts:
    return {name: amount * count for name, amount in size.items()}


def _charged(quota: Quota, group: PodGroup, pods: int) -> Quota:
    if not (group.bill and quota.covers(group.bill)):
        return quota
    return quota._replace(used=add(quota.used, _times(group.bill.amounts, pods)))


def _costs_left(group: PodGroup, bound: Counter[str]) -> tuple[tuple[str, int], ...]:
    """On each node the cheapest pods have gone. Those that are not listed cost 0."""
    left = []
    for node in sorted({node for node, _ in group.deletion_costs}):
        costs = [cost for place, cost in group.deletion_costs if place == node]
        dearest = sorted(costs + [0] * (group.bound[node] - len(costs)), reverse=True)
        left += [(node, cost) for cost in dearest[: bound[node]] if cost]
    return tuple(left)
