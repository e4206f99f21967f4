"""Reads one cluster's share of an answer."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

import msgspec

from smartprop.api.quantity import Amounts, from_metric, metric_name
from smartprop.api.spec.selectors import Taint
from smartprop.cluster.clusters import Cluster
from smartprop.cluster.members import Member, Node, PodGroup
from smartprop.sources.prometheus import queries
from smartprop.sources.prometheus.namespaces import limit_ranges_from, quotas_from
from smartprop.workloads.binding import Binding
from smartprop.workloads.workload import Ref

SeriesLabels = dict[str, str]
Parts = defaultdict[str, list[tuple[SeriesLabels, float]]]
NodeUsage = dict[str, Amounts]


class _Sample(msgspec.Struct, gc=False):
    metric: SeriesLabels
    value: tuple[float, str]


_SAMPLES = msgspec.json.Decoder(_Sample)


def parts_from(series: Iterable[msgspec.Raw]) -> Parts:
    """The time of a scrape becomes its age, by the server's own clock."""
    parts: Parts = defaultdict(list)
    for sample in map(_SAMPLES.decode, series):
        part, (answered_at, value) = sample.metric[queries.PART], sample.value
        # Not by time(), which VictoriaMetrics sets half a minute back.
        amount = answered_at - float(value) if part.startswith(queries.SCRAPED) else float(value)
        parts[part].append((sample.metric, amount))
    return parts


def member_from(parts: Parts, cluster: Cluster, bindings: Iterable[Binding], asked_at: float) -> Member:
    required = _required_metrics(parts, cluster, bindings)
    if missing := [name for name in required if not parts[queries.SCRAPED + name]]:
        return Member(problem=f"Prometheus has no {', '.join(missing)}")
    if not _all_usable(value for name, series in parts.items() if ":" not in name for _, value in series):
        return Member(problem="Prometheus answered NaN, or another value that is no amount")
    age = max((value for name in required for _, value in parts[queries.SCRAPED + name]), default=0)
    _restore_resource_names(parts, cluster)
    nodes = _nodes(parts)
    exported = frozenset(key for node in nodes for key in node.labels)
    pods = _pods(parts)
    quotas, limit_ranges = quotas_from(parts["quota"], pods), limit_ranges_from(parts["limit_range"])
    return Member(asked_at - max(age, 0), nodes, pods, exported, quotas=quotas, limit_ranges=limit_ranges)


def _restore_resource_names(parts: Parts, cluster: Cluster) -> None:
    """kube-state-metrics writes nvidia_com_gpu. Karmada's summary has every name as its nodes write it."""
    names = {metric_name(name): name for name in cluster.allocatable}
    for labels, _ in chain(parts["allocatable"], parts["requested"], parts["size"]):
        labels["resource"] = names.get(labels["resource"], labels["resource"])


def _all_usable(values: Iterable[float]) -> bool:
    return all(0 <= value < math.inf for value in values)


def _required_metrics(parts: Parts, cluster: Cluster, bindings: Iterable[Binding]) -> list[str]:
    """A cluster with no pods has no pod series, and only Karmada's summary tells that from a gap.

    Pods that Karmada has assigned need not show yet: their capacity is kept until they do.
    """
    required = [] if cluster.node_count == 0 else list(queries.NODE_METRICS)
    per_pod = (*queries.POD_METRICS, queries.REQUESTS_METRIC)
    assigned = (binding.split.get(cluster.name, 0) for binding in bindings)
    if not any(parts[queries.SCRAPED + name] for name in per_pod) and cluster.allocated.get("pods", 0) <= sum(
        assigned
    ):
        return required
    required += queries.POD_METRICS
    if cluster.allocated.get("cpu") or cluster.allocated.get("memory"):
        required.append(queries.REQUESTS_METRIC)
    if any(labels["owner_kind"] == "ReplicaSet" for labels, _ in parts["bound"]):
        required.append(queries.REPLICA_SET_METRIC)
    return required


def _nodes(parts: Parts) -> list[Node]:
    nodes = {
        name: Node(name, ready=False) for labels, _ in parts["allocatable"] if (name := labels.get("node"))
    }

    def each(part: str) -> Iterable[tuple[Node, SeriesLabels, float]]:
        return (
            (nodes[labels["node"]], labels, value)
            for labels, value in parts[part]
            if labels.get("node") in nodes
        )

    for node, labels, value in each("allocatable"):
        node.allocatable[labels["resource"]] = from_metric(labels["resource"], value)
    for node, labels, value in each("requested"):
        node.requested[labels["resource"]] = from_metric(labels["resource"], value)
    for node, _, value in each("pods"):
        node.requested["pods"] = value
    for node, _, value in each("ready"):
        node.ready = bool(value)
    for node, _, value in each("cordoned"):
        node.cordoned = bool(value)
    for node, labels, _ in each("taint"):
        node.taints.append(Taint.model_validate(labels))
    for node, labels, _ in each("labels"):
        node.labels = {
            key.removeprefix("label_"): text for key, text in labels.items() if key.startswith("label_")
        }
    return list(nodes.values())


def _pods(parts: Parts) -> dict[Ref, list[PodGroup]]:
    groups: dict[tuple[str, str, str], PodGroup] = defaultdict(lambda: PodGroup(size={"pods": 1}))

    def each(part: str) -> Iterable[tuple[PodGroup, SeriesLabels, float]]:
        for labels, value in parts[part]:
            yield groups[labels["namespace"], labels["owner_kind"], labels["owner_name"]], labels, value

    for group, labels, value in each("bound"):
        group.bound[sys.intern(labels["node"])] = int(value)
    for group, labels, value in each("terminating"):
        group.terminating[labels["node"]] = int(value)
    for group, _, value in each("unschedulable"):
        group.unschedulable = int(value)
    for group, labels, value in each("size"):
        group.size[labels["resource"]] = from_metric(labels["resource"], value)
    for group, _, value in each("created"):
        group.newest_created = value
    return _by_workload({Ref(*owner): group for owner, group in groups.items()}, parts)


def _by_workload(groups: dict[Ref, PodGroup], parts: Parts) -> dict[Ref, list[PodGroup]]:
    parents = {(labels["namespace"], labels["replicaset"]): labels for labels, _ in parts["deployment"]}
    workloads: dict[Ref, list[PodGroup]] = defaultdict(list)
    for owner, group in sorted(groups.items()):
        if owner.kind == "ReplicaSet":
            # A pod can be scraped before its ReplicaSet, whose name is the Deployment's plus a hash.
            guess = {"owner_kind": "Deployment", "owner_name": owner.name.rpartition("-")[0]}
            parent = parents.get((owner.namespace, owner.name), guess)
            if parent.get("owner_kind", "") not in queries.NO_OWNER:
                owner = Ref(owner.namespace, parent["owner_kind"], parent["owner_name"])
        workloads[owner].append(group)
    return dict(workloads)


def usage_from(parts: Parts, nodes: set[str]) -> NodeUsage:
    """Measured CPU and memory of the nodes that have both. Hosts that are not nodes are left out."""
    hostnames = {labels.get("instance"): labels.get("nodename") for labels, _ in parts["hostname"]}
    addresses = {labels.get("internal_ip"): labels.get("node") for labels, _ in parts["address"]}
    usage: NodeUsage = defaultdict(dict)
    for resource in ("cpu", "memory"):
        for labels, value in parts[resource]:
            instance = labels.get("instance", "")
            host = instance.rpartition(":")[0].strip("[]") or instance
            names = labels.get("node"), host, hostnames.get(instance), addresses.get(host)
            node = next((name for name in names if name in nodes), None)
            if node and _all_usable([value]):
                usage[node][resource] = from_metric(resource, value)
    return {node: amounts for node, amounts in usage.items() if len(amounts) == 2}
