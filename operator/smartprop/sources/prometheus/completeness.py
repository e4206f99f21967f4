"""Checks an answer against Karmada's own summary, since a dead shard or store leaves the rest fresh."""

from collections.abc import Iterable

from smartprop.cluster.clusters import Cluster
from smartprop.cluster.members import Member
from smartprop.sources.prometheus.client import PARTIAL
from smartprop.workloads.binding import Binding

# The two are taken at different moments, so they may differ by this share, and by this many pods.
_TOLERANCE, _FEW_PODS = 0.1, 2


def mismatch(member: Member, cluster: Cluster, bindings: Iterable[Binding], *, warned: bool) -> str:
    """How the two differ, if they do. After a warning an answer counts only if the summary bears it out."""
    shown, nodes = len(member.nodes), cluster.node_count
    if nodes is None:
        return PARTIAL if warned else ""
    tolerance = 0 if warned else _TOLERANCE
    if shown < (1 - tolerance) * nodes or shown > (1 + _TOLERANCE) * nodes + 1:
        return f"Prometheus shows {shown} of the {nodes} nodes that Karmada counts"
    pods, coming = int(cluster.allocated.get("pods", 0)), _assigned_and_unseen(member, cluster, bindings)
    if (shown := int(_requested(member, "pods"))) + coming < (1 - _TOLERANCE) * pods - _FEW_PODS:
        return f"Prometheus shows {shown} of the {pods} pods that Karmada counts"
    # The store that did not answer may hold only the requests.
    if (
        warned
        and not coming
        and _requested(member, "cpu") < (1 - _TOLERANCE) * cluster.allocated.get("cpu", 0)
    ):
        return "Prometheus shows less of the requested CPU than Karmada counts"
    return ""


def _requested(member: Member, resource: str) -> float:
    return sum(node.requested.get(resource, 0) for node in member.nodes)


def _assigned_and_unseen(member: Member, cluster: Cluster, bindings: Iterable[Binding]) -> int:
    """Their capacity is kept until they show, so their absence does no harm."""
    return sum(
        max(
            count
            - sum(group.bound.total() + group.unschedulable for group in member.pods.get(binding.ref, ())),
            0,
        )
        for binding in bindings
        if (count := binding.split.get(cluster.name)) and not binding.report(cluster.name).finished
    )
