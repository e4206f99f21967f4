"""A workload's pod rules in this fleet, and those of them that no source lets us check."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from smartprop.api.quantity import largest
from smartprop.api.spec.selectors import Taint
from smartprop.cluster.filters.node_affinity import NODE_AFFINITY
from smartprop.cluster.filters.resource_quota import Account, Charge
from smartprop.cluster.filters.rules import Rules
from smartprop.cluster.filters.taint_toleration import TAINT_TOLERATION
from smartprop.cluster.layout import Layout
from smartprop.cluster.member_arrays import HOSTNAME
from smartprop.cluster.members import Member, PodGroup, newest
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.workloads.pod.admission import Admitted, admit
from smartprop.workloads.pod.quotas import Bill, Quota
from smartprop.workloads.pod.terms import AffinityTerm
from smartprop.workloads.pod.traits import NAME_LABEL, PER_POD_LABELS
from smartprop.workloads.workload import Workload

_NOT_READY = Taint(key="node.kubernetes.io/not-ready", effect="NoSchedule")


def rules_of(info: WorkloadInfo, layout: Layout, created: Mapping[str, Admitted]) -> Rules:
    workload, charge = info.workload, None
    refusals = {layout.cluster_index[name]: item.refusal for name, item in created.items() if item.refusal}
    if account := layout.account(workload.namespace):
        bills = [
            _bill(created[name].pod.bill if name in created else workload.pod.bill, _newest_in(info, name))
            for name in layout.members
        ]
        charge = _charge(info, layout, account, bills)
        refusals = dict(_unstated(account, bills)) | refusals
    return Rules(
        workload.pod,
        workload.traits,
        layout.occupants,
        layout.usable,
        layout.nodes.cluster_of,
        layout.passing(NODE_AFFINITY, workload.pod),
        layout.passing(TAINT_TOLERATION, workload.pod),
        charge,
        # An override may supply what the template lacks.
        {} if info.pod_overridden else refusals,
    )


def bill_of(workload: Workload, cluster: str, group: PodGroup, layout: Layout) -> Bill:
    """For running pods that the source shows only by their requests."""
    ranges = layout.members[cluster].limit_ranges.get(workload.namespace, [])
    return _bill(admit(workload.pod, ranges, None).pod.bill, group)


def _newest_in(info: WorkloadInfo, cluster: str) -> PodGroup | None:
    return newest(groups) if (groups := info.pods.get(cluster)) else None


def _bill(expected: Bill, seen: PodGroup | None) -> Bill:
    """Running pods show what webhooks add, and the default priority class."""
    if seen is None:
        return expected
    if seen.bill is None:
        requests = {f"requests.{name}": amount for name, amount in seen.size.items()}
        return expected._replace(amounts=largest(expected.amounts, requests))
    priority = {scope for scope in seen.bill.scopes if scope[0] == "PriorityClass"}
    scopes = frozenset((dict(priority) | dict(expected.scopes)).items())
    return Bill(largest(expected.amounts, seen.bill.amounts), scopes, expected.unstated & seen.bill.unstated)


def _charge(info: WorkloadInfo, layout: Layout, account: Account, bills: list[Bill]) -> Charge:
    waiting = {
        name: sum(max(group.unbound, group.unschedulable) for group in groups)
        for name, groups in info.pods.items()
    }
    reported = (name for name in info.dispatched if info.report(name).generation)
    present = layout.per_cluster(dict.fromkeys((*info.pods, *reported), 1))
    return Charge.of(info.ref, account, bills, layout.per_cluster(waiting), present)


def _unstated(account: Account, bills: list[Bill]) -> Iterator[tuple[int, str]]:
    for cluster, (quotas, bill) in enumerate(zip(account.quotas, bills, strict=True)):
        for quota in quotas:
            if (missing := bill.unstated & quota.hard.keys()) and quota.covers(bill):
                yield (
                    cluster,
                    f"ResourceQuota {quota.name} needs {', '.join(sorted(missing))} on every container",
                )


def unverified_rules(workload: Workload, layout: Layout, clusters: Iterable[str]) -> list[str]:
    """What could keep its replicas out of these clusters, and was not checked in full."""
    clusters = [name for name in clusters if name in layout.members]
    found = {text for name in clusters for text in _unseen(workload, layout.members[name])}
    labels = {f"node label {key}" for key in layout.hidden_labels(workload.pod, clusters)}
    if _may_land_on_dead_nodes(workload, layout, clusters):
        found.add("tolerated nodes that are not Ready")
    unmodelled = dict.fromkeys(*pod.unmodelled_rules for pod in workload.pod_specs)
    return [*sorted(found | labels), *unmodelled, *workload.unknowns]


def _may_land_on_dead_nodes(workload: Workload, layout: Layout, clusters: list[str]) -> bool:
    """kube-scheduler would bind a replica there, and it would never start."""
    pod, topology = workload.pod, layout.topology
    if not pod.tolerates(_NOT_READY):
        return False
    dead = topology.cluster_of[
        ~topology.ready & layout.passing(NODE_AFFINITY, pod) & layout.passing(TAINT_TOLERATION, pod)
    ]
    return any(layout.cluster_index[name] in dead for name in clusters)


def _unseen(workload: Workload, member: Member) -> Iterator[str]:
    pod = workload.pod
    if pod.runtime_class_name and pod.runtime_class_name not in member.runtime_classes:
        yield f"RuntimeClass {pod.runtime_class_name}"
    for quota in member.quotas.get(workload.namespace, ()):
        yield from _unseen_of_quota(workload, quota)
    for resource in member.overstated_devices & pod.size.keys():
        yield f"devices for {resource}"
    if pod.host_ports and member.occupants is None:
        yield "host ports"
    written: dict[str, Sequence[AffinityTerm]] = {
        "pod affinity": pod.pod_affinity,
        "pod anti-affinity": pod.anti_affinity,
        "topology spread": pod.spreads,
    }
    for rule, terms in written.items():
        for term in (item.of_pod(workload.namespace, workload.new_pod_labels) for item in terms):
            if member.occupants is None or any(test.key in PER_POD_LABELS for test in term.tests or ()):
                yield rule
            if term.topology_key != HOSTNAME and member.label_key(term.topology_key) is None:
                yield f"node label {term.topology_key}"
            if not member.namespaces and any(test.key != NAME_LABEL for test in term.namespace_tests or ()):
                yield "namespace labels"


def _unseen_of_quota(workload: Workload, quota: Quota) -> Iterator[str]:
    if not quota.scopes_known:
        yield f"scopes of ResourceQuota {quota.name}"
    makes_claims = workload.has_ordinals or any("ephemeral" in item for item in workload.pod.volumes)
    if makes_claims and any(
        key.endswith(("persistentvolumeclaims", "requests.storage")) for key in quota.hard
    ):
        yield f"storage in ResourceQuota {quota.name}"
