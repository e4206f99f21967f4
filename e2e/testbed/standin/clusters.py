"""The status and the not-ready taint of Cluster objects."""

from collections import Counter

from ..nodes import amounts, totals
from ..objects import now
from .store import with_condition, without_empty

NOT_READY = {"key": "cluster.karmada.io/not-ready", "effect": "NoSchedule"}


def discover(api):
    """The part of a Cluster's status that does not change while the bed runs."""
    enablements = [
        {"groupVersion": v, "resources": [{"name": r["name"], "kind": r["kind"]} for r in api.resources(v)]}
        for v in sorted(api.api_versions())
    ]
    return {"kubernetesVersion": api.request("GET", "/version")["gitVersion"], "apiEnablements": enablements}


def report(store, cluster, member, discovered):
    """An unreachable member keeps its last summary, as in Karmada."""
    ready = member.pod_mirror.connected and member.node_mirror.connected
    if ready:
        why = "ClusterReady", "cluster is healthy and ready to accept workloads"
    else:
        why = "ClusterNotReachable", "cluster is not reachable"
    status = discovered | _summaries(member) if ready else {}
    cluster = store.update_status(cluster, conditions=with_condition(cluster, "Ready", ready, *why), **status)
    store.update(cluster, spec=without_empty(cluster["spec"] | {"taints": _taints(cluster, ready)}))


def _taints(cluster, ready):
    taints = cluster["spec"].get("taints", [])
    others = [taint for taint in taints if not NOT_READY.items() <= taint.items()]
    if ready:
        return others
    return taints if others != taints else [*taints, {**NOT_READY, "timeAdded": now()}]


def _summaries(member):
    count, ready, allocatable = totals(member.node_mirror.all())
    room = {"allocatable": allocatable, "allocated": Counter(), "allocating": Counter()}
    for pod in member.pod_mirror.all():
        if pod["status"]["phase"] not in ("Succeeded", "Failed"):
            part = "allocated" if pod["spec"].get("nodeName") else "allocating"
            room[part].update(pod_requests(pod["spec"]), pods=1)
    return {
        "nodeSummary": without_empty({"totalNum": count, "readyNum": ready}),
        "resourceSummary": without_empty({part: quantities(total) for part, total in room.items()}),
    }


def pod_requests(spec):
    """Karmada's arithmetic, which counts a native sidecar as an ordinary init container."""
    total = Counter()
    for container in spec["containers"]:
        total += amounts(container.get("resources", {}).get("requests", {}))
    for container in spec.get("initContainers", []):
        total |= amounts(container.get("resources", {}).get("requests", {}))
    return total + amounts(spec.get("overhead", {}))


def quantities(total):
    return {name: _text(name, amount) for name, amount in total.items()}


def _text(name, amount):
    if amount != int(amount):
        return f"{int(amount * 1000)}m"
    for suffix, size in (("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10)):
        if name in ("memory", "ephemeral-storage") and amount % size == 0:
            return f"{amount // size}{suffix}"
    return str(int(amount))
