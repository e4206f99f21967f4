"""Whether each source has what planning needs of a member."""

from collections.abc import Iterator

from smartprop.cli.checks.check import Check, failed, passed
from smartprop.cluster.clusters import Cluster
from smartprop.cluster.members import Member
from smartprop.sources.readings import Readings

_PROMETHEUS_FIXES = {
    "with the label": "scrape its kube-state-metrics, and make --cluster-label the label that holds its "
    "name in Karmada; or give it a Prometheus of its own, as --prometheus-url NAME=URL",
    "has no kube_": "scrape its kube-state-metrics, and drop none of these metrics",
    "Karmada counts": "restore every shard of its kube-state-metrics and every store behind Prometheus, and "
    "check that the series are this cluster's",
    "partial": "restore the store that Thanos or Mimir cannot reach",
    "": "correct --prometheus-url and the other --prometheus flags, or restore Prometheus",
}


def check_member(cluster: Cluster, readings: Readings, now: float, max_age: float) -> Iterator[Check]:
    name = cluster.name
    if not cluster.ready:
        yield failed(
            name, "not Ready", f"kubectl describe cluster {name} gives the cause. Restore or unjoin it"
        )
        return
    sources = {"API": readings.api, "Prometheus": readings.prometheus}
    faults = {title: _fault(title, member, now, max_age) for title, member in sources.items() if member}
    if not faults:
        fix = "drop --no-member-proxy, or give --member-kubeconfig or --prometheus-url"
        yield failed(name, "no source is configured for it", fix)
    for title, member in sources.items():
        if member and (fault := faults[title]):
            yield failed(f"{name} {title}", *fault, fatal=all(faults.values()))
        elif member:
            age = max(now - member.observed_at, 0)
            yield passed(f"{name} {title}", f"{len(member.nodes)} nodes, as of {age:.0f} s ago")
    if readings.member.nodes:
        yield from _check_detail(name, readings)
        if problem := readings.member.event_problem:
            cause, _, fix = problem.partition("; ")
            detail = f"statuses cannot quote why it refuses a pod: {cause}"
            yield failed(f"{name} events", detail, fix or "let smartprop watch its events", fatal=False)
        if cluster.may_serve_devices:
            yield from _check_devices(name, readings.member)


def _fault(source: str, member: Member, now: float, max_age: float) -> tuple[str, str] | None:
    """What is wrong, and the fix. A source's own message gives the fix after a semicolon, if it knows one."""
    if not member.problem:
        if (age := now - member.observed_at) <= max_age:
            return None
        fix = "restore the scrapes of its kube-state-metrics, or raise --max-data-age above their interval"
        return f"its data is {age:.0f} s old", fix
    cause, _, fix = member.problem.partition("; ")
    if source == "API":
        return cause, fix or "make its API server reachable from here, by the proxy or --member-kubeconfig"
    return cause, fix or next(fix for sign, fix in _PROMETHEUS_FIXES.items() if sign in cause)


def _check_devices(name: str, member: Member) -> Iterator[Check]:
    cause, _, fix = member.device_problem.partition("; ")
    if member.source == "prometheus":
        cause, fix = "Prometheus is its source", "let smartprop read its API"
    if cause:
        detail = f"extended resources that DRA serves count as absent: {cause}"
        yield failed(f"{name} devices", detail, fix or "serve resource.k8s.io/v1 there", fatal=False)


def _check_detail(name: str, readings: Readings) -> Iterator[Check]:
    member = readings.member
    if not any(node.usable for node in member.nodes):
        yield failed(
            f"{name} nodes", "none is Ready and schedulable", "restore or uncordon them", fatal=False
        )
    if member.exported_labels is not None and not member.exported_labels:
        fix = "run kube-state-metrics with --metric-labels-allowlist=nodes=[...]"
        yield failed(f"{name} labels", "node selectors are assumed to match", fix, fatal=False)
    measured = sum(bool(node.measured) for node in member.nodes)
    if measured == len(member.nodes):
        yield passed(f"{name} usage", f"measured on {measured} nodes")
    elif readings.usage is None:
        yield failed(f"{name} usage", "load is judged by requests", "give --prometheus-url", fatal=False)
    else:
        detail = readings.usage.problem or f"measured on {measured} of {len(member.nodes)} nodes"
        fix = "scrape node-exporter or cAdvisor on every node, into a Prometheus that is reachable"
        yield failed(f"{name} usage", detail, fix, fatal=False)
