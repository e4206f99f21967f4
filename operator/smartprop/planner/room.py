"""Observe: the fleet's nodes, and what each workload asks of them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from smartprop.agent.mask import room
from smartprop.fleet.layout import Layout
from smartprop.fleet.members import PodGroup
from smartprop.fleet.nodes import Demand, Nodes
from smartprop.fleet.quantity import Amounts, largest, smallest
from smartprop.planner.presence import Pods, Presence


def demand_of(presence: Presence, layout: Layout) -> Demand:
    """Observed pods show what overrides and members' webhooks made of the template."""
    template = presence.workload.pod.size
    sizes = _observed_sizes(presence)
    if not presence.pod_overridden:
        sizes = {cluster: largest(size, template) for cluster, size in sizes.items()}
        # What one member's webhook adds, the next one's is likely to add too.
        template = largest(template, *sizes.values())
    admitted = layout.admitted(presence.workload.pod)
    bound = ((cluster, group.bound) for cluster, groups in presence.pods.items() for group in groups)
    return Demand(
        request=layout.request(template, sizes),
        node_limit=None if admitted.all() else np.where(admitted, np.inf, 0),
        resident=layout.per_node(bound) if presence.pods else None,
    )


def least_demand_of(presence: Presence, layout: Layout) -> Demand:
    """The smallest that a replica could be, on any node. What does not fit even so certainly cannot start."""
    template = presence.workload.pod.size
    sizes = {cluster: smallest(size, template) for cluster, size in _observed_sizes(presence).items()}
    return Demand(layout.request(template, sizes))


def count_pod_level_requests(presences: list[Presence], layout: Layout) -> None:
    """kube-state-metrics exports only containers' requests. For Karmada's workloads we know the rest."""
    for presence in presences:
        pod = presence.workload.pod
        if not (pod.resources.requests or pod.resources.limits):
            continue
        for cluster, groups in presence.pods.items():
            whole = presence.pods[cluster] = [
                replace(group, size=largest(group.size, pod.size)) for group in groups
            ]
            for seen, group in zip(groups, whole, strict=True):
                unseen = layout.columns([group.size]) - layout.columns([seen.size])
                layout.nodes.requested[:] += unseen * layout.per_node(
                    [(cluster, group.bound + group.terminating)]
                )


def _observed_sizes(presence: Presence) -> dict[str, Amounts]:
    return {cluster: max(groups, key=_age).size for cluster, groups in presence.pods.items() if groups}


def _age(group: PodGroup) -> tuple[float, int]:
    return group.newest_created, group.unschedulable


def without(nodes: Nodes, layout: Layout, leaving: Iterable[Pods]) -> Nodes:
    """The nodes once these pods are gone."""
    requested = nodes.requested.copy()
    for pods in leaving:
        for cluster, groups in pods.items():
            for group in groups:
                by_node = group.bound + group.terminating
                if by_node:
                    requested -= layout.columns([group.size]) * layout.per_node([(cluster, by_node)])
    return replace(nodes, requested=np.maximum(requested, 0))


def room_by_name(nodes: Nodes, layout: Layout, demand: Demand) -> dict[str, int]:
    return layout.by_name(room(nodes, demand))
