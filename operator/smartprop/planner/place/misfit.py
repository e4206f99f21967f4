"""Applies the mask's rules one by one, and counts the nodes that each removes, as kube-scheduler does."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from smartprop.cluster.arrays import Bools
from smartprop.cluster.filters.interface import NodeFilter
from smartprop.cluster.filters.registry import NODE_FILTERS
from smartprop.cluster.filters.rules import Rules
from smartprop.cluster.layout import Layout
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.planner.findings import show_names

_RELAX, _RESTORE = ("add nodes", "relax that rule"), ("restore the nodes",)
_LOWER = "lower the requests"
_READY = NodeFilter("not Ready", _RESTORE, lambda pod: None, lambda pod, topology: topology.ready)
# The selector is first, since it does not matter what is wrong with other nodes.
_FILTERS = NODE_FILTERS[0], _READY, *NODE_FILTERS[1:]


class Obstacle(NamedTuple):
    """What stops one more replica in a cluster."""

    cause: str
    fixes: tuple[str, ...] = ()
    # The member's API server would refuse the pod, however much capacity there were.
    refusal: bool = False


class _Stage(NamedTuple):
    """[all nodes] for each cause. A node may fail several of one stage, and is then out of the rest."""

    failing: dict[str, Bools]
    fixes: tuple[str, ...]


def misfit(nodes: Nodes, replica: ReplicaRequirements, layout: Layout, cluster: str) -> str:
    """Why one more replica would get no node in the cluster. Empty if it would get one."""
    found = node_obstacle(nodes, replica, layout, cluster)
    return found.cause if found else ""


def node_obstacle(
    nodes: Nodes, replica: ReplicaRequirements, layout: Layout, cluster: str
) -> Obstacle | None:
    """The fixes are for the nodes that came closest."""
    index = layout.cluster_index[cluster]
    if replica.rules and (refusal := _refusal(nodes, replica.rules, index)):
        return refusal
    if hidden := layout.hidden_devices(cluster, compress(nodes.resources, replica.size.any(axis=1))):
        cause = f"no node lists {hidden[0]}, and what DRA serves cannot be read"
        return Obstacle(cause, ("run smartprop doctor",))
    left = layout.topology.cluster_of == index
    total, counts = int(left.sum()), []
    if not total:
        return Obstacle("it has no nodes", ("add nodes",))
    for failing, fixes in _stages(nodes, replica, layout, cluster, left):
        counts += [f"{count} {cause}" for cause, each in failing.items() if (count := (left & each).sum())]
        for each in failing.values():
            left &= ~each
        if not left.any():
            return Obstacle(f"0/{total} nodes are available: {', '.join(counts)}", fixes)
    return None


def _refusal(nodes: Nodes, rules: Rules, cluster: int) -> Obstacle | None:
    """What stops the pod from being created at all."""
    if cluster in rules.refusals:
        return Obstacle(
            rules.refusals[cluster], ("correct the pod template", "that object in the member"), refusal=True
        )
    if rules.charge and not rules.charge.capacity(nodes.ledger)[cluster]:
        quota, key = rules.charge.tightest(nodes.ledger, cluster)
        return Obstacle(f"ResourceQuota {quota.name} has too little {key} left", ("raise the quota",))
    return None


def _stages(
    nodes: Nodes, replica: ReplicaRequirements, layout: Layout, cluster: str, left: Bools
) -> Iterator[_Stage]:
    """`left` shrinks between stages."""

    def among_all(usable: Bools) -> Bools:
        found = np.zeros(len(left), np.bool_)
        found[layout.usable] = usable
        return found

    def lacking(cause: str, amounts: Bools) -> dict[str, Bools]:
        return {
            cause.format(name): among_all(row) for name, row in zip(nodes.resources, amounts, strict=True)
        }

    rules = replica.rules
    yield from _node_stages(rules, layout, cluster, left) if rules else ()
    yield _Stage({"unusable": layout.position < 0}, _RESTORE)
    small = nodes.allocatable < replica.size
    yield _Stage(lacking("too small ({})", small), ("add larger nodes", _LOWER))
    verdict = rules.verdict(nodes.ledger) if rules else None
    for rule, barred in verdict.barred.items() if verdict else ():
        yield _Stage({f"barred by {rule}": among_all(barred)}, _RELAX)
    yield _Stage(lacking("short of free {}", nodes.free < replica.size), ("add nodes", _LOWER))
    for ceiling in verdict.ceilings if verdict else ():
        yield _Stage({f"barred by {ceiling.rule}": among_all(~ceiling.open_now)}, _RELAX)


def _node_stages(rules: Rules, layout: Layout, cluster: str, left: Bools) -> Iterator[_Stage]:
    created, index = layout.as_created("", rules.pod).get(cluster), layout.cluster_index[cluster]
    pod, own = created.pod if created else rules.pod, layout.topology.cluster_of == index
    for each in _FILTERS:
        failing = ~layout.passing(each, rules.pod)
        removed = list(compress(layout.topology.arrays[index].nodes, (failing & left)[own]))
        names = sorted(set(each.culprits(pod, removed))) if removed else []
        yield _Stage({f"{each.cause} ({show_names(names, 3)})" if names else each.cause: failing}, each.fixes)
