"""Applies the mask's rules one by one, and names the one that removes the last node."""

from collections.abc import Iterator
from itertools import compress

from smartprop.cluster.arrays import Bools
from smartprop.cluster.filters.registry import NODE_FILTERS
from smartprop.cluster.filters.rules import Rules
from smartprop.cluster.layout import Layout
from smartprop.cluster.nodes import Nodes, ReplicaRequirements


def misfit(nodes: Nodes, replica: ReplicaRequirements, layout: Layout, cluster: str) -> str:
    """Why one more replica would get no node in the cluster. Empty if it would get one."""
    index = layout.cluster_index[cluster]
    if replica.rules and (refusal := _refusal(nodes, replica.rules, index)):
        return refusal
    if hidden := layout.hidden_devices(cluster, compress(nodes.resources, replica.size.any(axis=1))):
        return f"no node lists {hidden[0]}, and what DRA serves cannot be read"
    left = nodes.cluster_of == index
    for cause, passing in _filters(nodes, replica, layout):
        left = left & passing
        if not left.any():
            return cause
    return ""


def _refusal(nodes: Nodes, rules: Rules, cluster: int) -> str:
    """What stops the pod from being created at all."""
    if cluster in rules.refusals:
        return rules.refusals[cluster]
    if rules.charge and not rules.charge.capacity(nodes.ledger)[cluster]:
        quota, key = rules.charge.tightest(nodes.ledger, cluster)
        return f"ResourceQuota {quota.name} has too little {key} left"
    return ""


def _filters(nodes: Nodes, replica: ReplicaRequirements, layout: Layout) -> Iterator[tuple[str, Bools]]:
    rules, usable = replica.rules, layout.usable
    for each in NODE_FILTERS:
        yield each.cause, layout.passing(each, rules.pod)[usable] if rules else usable >= 0
    for resource, enough in zip(nodes.resources, nodes.allocatable >= replica.size, strict=True):
        yield f"no node is large enough ({resource})", enough
    verdict = rules.verdict(nodes.ledger) if rules else None
    for rule, barred in verdict.barred.items() if verdict else ():
        yield f"no node passes {rule}", ~barred
    for resource, enough in zip(nodes.resources, nodes.free >= replica.size, strict=True):
        yield f"no node has enough {resource} free", enough
    for ceiling in verdict.ceilings if verdict else ():
        yield f"no node with room passes {ceiling.rule}", ceiling.open_now
