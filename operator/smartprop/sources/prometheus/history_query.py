"""The PromQL for what one replica of each workload used in an hour."""

import json
import re
from collections.abc import Collection

from smartprop.sources.prometheus.queries import (
    CONTAINERS,
    RATE_WINDOW,
    labelled,
    union,
    with_exported_labels,
)
from smartprop.workloads.registry import BY_POD_OWNER

_INTERFACES = '{pod!="", interface!="lo"}'
# For each resource and hour. Those that use the least are left out, and count as requested.
MOST_WORKLOADS = 10_000


def hourly_use(cluster_label: str | None, clusters: Collection[str] = ()) -> str:
    """For a range query with a step of one hour. Pods are averaged every few minutes, as they come and go."""
    pod = f"{cluster_label}, namespace, pod" if cluster_label else "namespace, pod"
    # A central store may also hold other clusters, with workloads of the same names.
    names = json.dumps("|".join(map(re.escape, sorted(clusters))))
    members = f"{cluster_label}=~{names}, " if cluster_label and clusters else ""
    owned = f"on ({pod}) group_left (kind, workload) {_owners(pod, members)}"
    replicas = {
        name: f"avg by (namespace, kind, workload) (({use}) * {owned})" for name, use in _by_pod(pod).items()
    }
    hourly = {
        name: f"topk({MOST_WORKLOADS}, avg_over_time(({replica})[1h:{RATE_WINDOW}]))"
        for name, replica in replicas.items()
    }
    return with_exported_labels(union(hourly))


def _by_pod(pod: str) -> dict[str, str]:
    def total(series: str, parts: str) -> str:
        """An HA pair scrapes each series twice."""
        return f"sum by ({pod}) (max by ({pod}, {parts}) ({series}))"

    disk = _rates(CONTAINERS, "fs_reads_bytes", "fs_writes_bytes")
    network = _rates(_INTERFACES, "network_receive_bytes", "network_transmit_bytes")
    # A pod in the node's network reports all of the node's traffic.
    on_host = f'on ({pod}) kube_pod_info{{host_network="true"}}'
    return {
        "cpu": f"1000 * {total(_rates(CONTAINERS, 'cpu_usage_seconds'), 'container')}",
        "memory": total(f"container_memory_working_set_bytes{CONTAINERS}", "container"),
        "disk": total(disk, "container, device"),
        "network": f"{total(network, 'interface')} unless {on_host}",
    }


def _rates(selector: str, *counters: str) -> str:
    return " + ".join(f"rate(container_{name}_total{selector}[{RATE_WINDOW}])" for name in counters)


def _owners(pod: str, members: str) -> str:
    """A ReplicaSet's name is its Deployment's plus a hash, so history reaches across rollouts."""

    def owned_by(owner: str, kind: str, pattern: str) -> str:
        series = f'kube_pod_owner{{{members}owner_kind="{owner}", owner_name=~"{pattern}"}}'
        return labelled(f'label_replace({series}, "workload", "$1", "owner_name", "{pattern}")', "kind", kind)

    owners = " or ".join(
        owned_by(owner, adapter.kind, "(.+)" if owner == adapter.kind else "(.+)-[^-]+")
        for owner, adapter in BY_POD_OWNER.items()
        if not adapter.runs_to_completion
    )
    return f"topk by ({pod}) (1, max by ({pod}, kind, workload) ({owners}))"
