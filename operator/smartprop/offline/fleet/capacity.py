"""Each cluster's capacity, as the planner sees it."""

from collections import Counter

import numpy as np

from smartprop.api.schema import Model
from smartprop.api.spec.selectors import Taint
from smartprop.cluster.arrays import Floats
from smartprop.cluster.layout import Layout
from smartprop.cluster.members import Member
from smartprop.cluster.nodes import BASE_RESOURCES, PODS, Nodes
from smartprop.cluster.snapshot import Snapshot
from smartprop.offline.fleet.drains import Leftover, drains
from smartprop.planner.observe.fleet.sources import Origin, judge_sources, origin_of
from smartprop.scheduling.scoring.fragmentation import stranded


class Resource(Model):
    """Millicores, bytes or counts, over the nodes that are Ready and schedulable."""

    allocatable: float
    requested: float
    used: float | None = None
    stranded: float | None = None


class Capacity(Model):
    name: str
    nodes: int
    usable_nodes: int
    data: Origin
    resources: dict[str, Resource]
    taints: list[Taint]
    # For each taint that keeps pods out, the usable nodes that have it.
    node_taints: dict[str, int]
    # Only while it has a NoExecute taint.
    draining: list[Leftover] | None = None


def capacities(snapshot: Snapshot, max_data_age: float) -> list[Capacity]:
    trust = judge_sources(snapshot, max_data_age)
    layout = Layout(trust.members, _notable_resources(list(trust.members.values())))
    clusters, nodes, left = snapshot.clusters, layout.nodes, drains(snapshot, max_data_age)
    allocatable, requested = nodes.per_cluster(nodes.allocatable), nodes.per_cluster(nodes.requested)
    idle, usable = nodes.per_cluster(_stranded(nodes)), nodes.per_cluster(nodes.cluster_of >= 0)

    def capacity(cluster: str, row: int) -> Resource:
        column, by_node = layout.cluster_index[cluster], row < PODS and cluster not in trust.stale
        return Resource(
            allocatable=allocatable[row, column],
            requested=requested[row, column],
            used=_used(layout.members[cluster], nodes.resources[row]),
            stranded=round(idle[row, column]) if by_node else None,
        )

    return [
        Capacity(
            name=name,
            nodes=len(layout.members[name].nodes),
            usable_nodes=int(usable[column]),
            data=origin_of(name, snapshot, trust.stale),
            taints=[
                Taint(key=each.key, value=each.value, effect=each.effect) for each in clusters[name].taints
            ],
            node_taints=_node_taints(layout.members[name]),
            draining=left.get(name),
            resources={
                resource: capacity(name, row)
                for row, resource in enumerate(nodes.resources)
                if allocatable[row, column]
            },
        )
        for name, column in layout.cluster_index.items()
    ]


def show_taint(taint: Taint) -> str:
    """As kubectl takes it."""
    return f"{taint.key}{f'={taint.value}' if taint.value else ''}:{taint.effect}"


def _node_taints(member: Member) -> dict[str, int]:
    taints = (each for node in member.nodes if node.usable for each in node.taints)
    return dict(
        Counter(show_taint(each) for each in taints if each.effect != "PreferNoSchedule").most_common()
    )


def _notable_resources(members: list[Member]) -> set[str]:
    """Nodes list many resources that nothing asks for."""
    nodes = [node for member in members for node in member.nodes]
    wanted = {name for node in nodes for name, amount in node.requested.items() if amount}
    return (wanted | {name for node in nodes for name in node.allocatable if "gpu" in name}) - {
        *BASE_RESOURCES
    }


def _stranded(nodes: Nodes) -> Floats:
    """The measure of the fragmentation cost. A node that takes no more pods strands all that it has."""
    uneven = stranded(nodes.free, np.maximum(nodes.allocatable[:PODS], 1))
    return np.where(nodes.free[PODS] < 1, nodes.free[:PODS], uneven)


def _used(member: Member, resource: str) -> float | None:
    usable = (node for node in member.nodes if node.usable)
    measured = [node.measured[resource] for node in usable if resource in node.measured]
    return sum(measured) if measured else None
