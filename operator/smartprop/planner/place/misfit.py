"""Applies the mask's rules one by one, and names the one that removes the last node."""

from collections.abc import Iterator

from smartprop.cluster.arrays import Bools
from smartprop.cluster.filters.rules import Rules
from smartprop.cluster.layout import Layout
from smartprop.cluster.nodes import Demand, Nodes


def misfit(nodes: Nodes, demand: Demand, layout: Layout, cluster: str) -> str:
    """Why one more replica would get no node in the cluster. Empty if it would get one."""
    index = layout.cluster_index[cluster]
    if demand.rules and (refusal := _refusal(nodes, demand.rules, index)):
        return refusal
    left = nodes.cluster_of == index
    for cause, passing in _filters(nodes, demand, layout):
        left = left & passing
        if not left.any():
            return cause
    return ""


def _refusal(nodes: Nodes, rules: Rules, cluster: int) -> str:
    """What stops the pod from being created at all."""
    if cluster in rules.refusals:
        return rules.refusals[cluster]
    if rules.charge and not rules.charge.room(nodes.ledger)[cluster]:
        quota, key = rules.charge.tightest(nodes.ledger, cluster)
        return f"ResourceQuota {quota.name} has too little {key} left"
    return ""


def _filters(nodes: Nodes, demand: Demand, layout: Layout) -> Iterator[tuple[str, Bools]]:
    rules, usable = demand.rules, layout.usable
    yield "no node is Ready and schedulable", layout.uncordoned(rules.pod)[usable] if rules else usable >= 0
    if rules:
        yield "no node passes the pod's node selector and node affinity", rules.selected[usable]
        yield "every matching node has a taint that the pod does not tolerate", rules.tolerated[usable]
    for resource, enough in zip(nodes.resources, nodes.allocatable >= demand.request, strict=True):
        yield f"no node is large enough ({resource})", enough
    verdict = rules.verdict(nodes.ledger) if rules else None
    for rule, barred in verdict.barred.items() if verdict else ():
        yield f"no node passes {rule}", ~barred
    for resource, enough in zip(nodes.resources, nodes.free >= demand.request, strict=True):
        yield f"no node has enough {resource} free", enough
    for ceiling in verdict.ceilings if verdict else ():
        yield f"no node with room passes {ceiling.rule}", ceiling.open_now
