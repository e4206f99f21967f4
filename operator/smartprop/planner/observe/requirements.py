"""The fleet's nodes, and what each workload asks of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from smartprop.api.quantity import Amounts, countable, largest, smallest
from smartprop.cluster.arrays import ENDLESS, Floats, Ints
from smartprop.cluster.clusters import Cluster
from smartprop.cluster.layout import Layout, is_notable
from smartprop.cluster.member_arrays import HOSTNAME
from smartprop.cluster.members import Member, PodGroup, newest
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.cluster.occupancy.ledger import Change
from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.descendants import Pods
from smartprop.planner.observe.pod_rules import bill_of, rules_of
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.scheduling.mask import capacity
from smartprop.workloads.pod.admission import Admitted
from smartprop.workloads.registry import BY_KIND
from smartprop.workloads.workload import Ref, Workload


def layout_of(
    members: Mapping[str, Member],
    infos: Indexer[Ref, WorkloadInfo],
    clusters: Mapping[str, Cluster] = frozendict(),
) -> Layout:
    resources = infos.tally(_resources, None)
    layout = Layout(members, resources, infos.values(), clusters, infos.where(is_notable).values())
    if any(member.occupants is None for member in members.values()):
        _count_pod_level_requests(infos.where(has_pod_level_requests).values(), layout)
    return layout


def _resources(info: WorkloadInfo) -> list[tuple[None, str, int]]:
    return [(None, name, 1) for name in info.workload.pod.size]


def has_pod_level_requests(info: WorkloadInfo) -> bool:
    resources = info.workload.pod.resources
    return bool(resources.requests or resources.limits) and info.ref.kind in BY_KIND


def requirements_of(info: WorkloadInfo, layout: Layout) -> ReplicaRequirements:
    created = layout.as_created(info.workload.namespace, info.workload.pod)
    bound = ((cluster, group.bound) for cluster, groups in info.pods.items() for group in groups)
    return ReplicaRequirements(
        size=request_of(info, layout, created),
        node_limit=layout.node_limit(info.workload.pod),
        resident=layout.per_node(bound) if info.pods else None,
        rules=rules_of(info, layout, created),
        spread_by_default=_is_spread(info.workload),
    )


def _is_spread(workload: Workload) -> bool:
    """A pod's own constraints replace the default ones, which do not apply to batch workloads."""
    if written := workload.pod.topology_spread_constraints:
        return any(rule.topology_key == HOSTNAME for rule in written)
    return not workload.indivisible


def request_of(info: WorkloadInfo, layout: Layout, created: Mapping[str, Admitted]) -> Floats:
    return layout.request(*_sizes(info, {cluster: item.pod.size for cluster, item in created.items()}))


def _sizes(info: WorkloadInfo, created: dict[str, Amounts]) -> tuple[Amounts, dict[str, Amounts]]:
    """The usual size and each cluster's. Observed pods show what overrides and webhooks made of them."""
    template, seen = info.workload.pod.size, {} if info.parts else _observed_sizes(info)
    if info.pod_overridden:
        return template, created | seen
    grown = {name: _at_least(size, created.get(name, template)) for name, size in seen.items()}
    # What one member's webhook adds, the next one's is likely to add too.
    injected = [size for name, size in grown.items() if size != created.get(name, template)]
    expected = {name: largest(size, *injected) if injected else size for name, size in created.items()}
    return largest(template, *injected) if injected else template, expected | grown


def _at_least(size: Amounts, least: Amounts) -> Amounts:
    return size if size == least else largest(size, least)


def least_requirements_of(info: WorkloadInfo, layout: Layout) -> ReplicaRequirements:
    """The smallest that a replica could be, on any node. What does not fit even so certainly cannot start."""
    template = info.workload.pod.size
    sizes = {cluster: smallest(size, template) for cluster, size in _observed_sizes(info).items()}
    return ReplicaRequirements(layout.request(template, sizes))


def _count_pod_level_requests(infos: Iterable[WorkloadInfo], layout: Layout) -> None:
    """kube-state-metrics exports only containers' requests. For Karmada's workloads we know the rest."""
    for info in infos:
        pod = info.workload.pod
        for cluster, groups in info.pods.items():
            if layout.members[cluster].occupants is not None:
                continue
            # During a rollout the template says nothing of the old pods.
            report = info.report(cluster)
            current = [newest(groups)][: report.updated] if report.rolling else groups
            whole = info.pods[cluster] = [
                replace(group, size=largest(group.size, countable(pod.size))) if group in current else group
                for group in groups
            ]
            for seen, group in zip(groups, whole, strict=True):
                unseen = layout.columns([group.size]) - layout.columns([seen.size])
                layout.nodes.requested[:] += unseen * layout.per_node(
                    [(cluster, group.bound + group.terminating)]
                )


def _observed_sizes(info: WorkloadInfo) -> dict[str, Amounts]:
    return {cluster: newest(groups).size for cluster, groups in info.pods.items() if groups}


def without(nodes: Nodes, layout: Layout, leaving: Iterable[Pods]) -> Nodes:
    """The nodes once these pods are gone."""
    leaving = list(leaving)
    groups = _groups_of(leaving)
    ledger = nodes.ledger.with_changes(change for item in groups for change in _departures(*item, layout))
    ledger = ledger.with_spending(_refunds(groups, layout), {})
    return replace(nodes, requested=requested_without(nodes, layout, leaving), ledger=ledger)


def requested_without(nodes: Nodes, layout: Layout, leaving: Iterable[Pods]) -> Floats:
    groups = _groups_of(leaving)
    places = [
        layout.places(cluster, group.bound) + layout.places(cluster, group.terminating)
        for cluster, group in groups
    ]
    node = layout.position[[*part for part in places]]
    sizes = layout.columns([group.size for _, group in groups]).repeat([len(part) for part in places], axis=1)
    freed = [np.bincount(node[node >= 0], row[node >= 0], len(layout.usable)) for row in sizes]
    return np.asarray(np.maximum(nodes.requested - np.array(freed), 0))


def _groups_of(leaving: Iterable[Pods]) -> list[tuple[str, PodGroup]]:
    return [(cluster, group) for pods in leaving for cluster, parts in pods.items() for group in parts]


def _departures(cluster: str, group: PodGroup, layout: Layout) -> Iterable[Change]:
    workload = None if group.traits else layout.occupants.workload_of(group)
    if traits := group.traits or (workload and workload.traits):
        for terminating, by_node in ((False, group.bound), (True, group.terminating)):
            if places := layout.places(cluster, by_node):
                yield Change(
                    traits._replace(terminating=terminating), np.array(places), np.full(len(places), -1)
                )


def _refunds(groups: list[tuple[str, PodGroup]], layout: Layout) -> dict[str, Floats]:
    refunds: dict[str, Floats] = defaultdict(lambda: np.zeros(1))
    for cluster, group in groups:
        workload = None if group.traits and group.bill else layout.occupants.workload_of(group)
        source = group.traits or workload
        if source and (account := layout.account(source.namespace)):
            bill = group.bill or (workload and bill_of(workload, cluster, group, layout))
            pods = group.bound.total() + group.terminating.total()
            if bill:
                refunds[source.namespace] = refunds[source.namespace] + account.refund(
                    layout.cluster_index[cluster], bill, pods
                )
    return refunds


def capacity_by_name(nodes: Nodes, layout: Layout, replica: ReplicaRequirements) -> dict[str, int]:
    return layout.by_name(capacity(nodes, replica))


def quota_capacity(nodes: Nodes, replica: ReplicaRequirements) -> Ints:
    """The replicas that each cluster's quotas still admit, whatever its nodes. ENDLESS where it has none."""
    charge = replica.rules and replica.rules.charge
    return charge.capacity(nodes.ledger) if charge else np.full(len(nodes.clusters), ENDLESS)
