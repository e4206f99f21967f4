"""The PromQL. Each answer is one query, so that a scrape cannot land between its parts.

Every selector is first reduced with `max by` its identity, since an HA pair scrapes each series twice.
"""

import re

from smartprop.api.quantity import ABSURD
from smartprop.workloads.registry import NEVER_PLACED

PART = "smartprop_part"
# The parts that say when a metric was scraped start with the first.
SCRAPED, RELABELLED = "scraped:", "relabelled"
_NAMESPACED_SERIES = re.compile(r"\bkube_(?!node_)\w+(\{[^}]*\})?")
NODE_METRICS = ("kube_node_status_allocatable", "kube_node_status_condition", "kube_node_spec_unschedulable")
POD_METRICS = ("kube_pod_info", "kube_pod_status_phase", "kube_pod_owner")
REQUESTS_METRIC = "kube_pod_container_resource_requests"
REPLICA_SET_METRIC = "kube_replicaset_owner"
USAGE_METRICS = (
    "node-exporter's node_cpu_seconds_total and node_memory_MemAvailable_bytes, "
    "or cAdvisor's container_cpu_usage_seconds_total and container_memory_working_set_bytes"
)
# As kube-state-metrics writes it, before and since 2.9.
NO_OWNER = "<none>", ""
RATE_WINDOW = "5m"
# Without a container's name, a series is a parent cgroup that counts its children again.
CONTAINERS = '{container!="", container!="POD"}'


def labelled(expression: str, label: str, value: str) -> str:
    return f'label_replace({expression}, "{label}", "{value}", "", "")'


def union(parts: dict[str, str]) -> str:
    return " or ".join(labelled(expression, PART, name) for name, expression in parts.items())


def with_exported_labels(query: str) -> str:
    """Without honorLabels, a scrape renames the labels that its target has too. This renames them back."""
    template = r"\g<0>"
    for label in ("namespace", "pod", "container"):
        template = f'label_replace({template}, "{label}", "$1", "exported_{label}", "(.+)")'
    return _NAMESPACED_SERIES.sub(template, query)


class Queries:
    def __init__(self, cluster_label: str | None, *, relabelled: bool = False) -> None:
        """`relabelled` is for a scrape that puts kube-state-metrics' own pod in place of each object's."""
        self.relabelled = relabelled
        self._cluster = f"{cluster_label}, " if cluster_label else ""
        self._pod = f"{self._cluster}namespace, pod"

    def state(self) -> str:
        parts = self._nodes() | self._workloads() | self._namespaces()
        sign = {RELABELLED: f'count by ({self._cluster}) (kube_pod_info{{exported_pod!=""}})'}
        return f"{union(self._times() | sign)} or {self._restored(union(parts))}"

    def _times(self) -> dict[str, str]:
        """timestamp() goes inside the aggregation: outside it, it reads the query's own time."""
        names = (*NODE_METRICS, *POD_METRICS, REQUESTS_METRIC, REPLICA_SET_METRIC)
        times = {name: f"max by ({self._cluster}) (timestamp({name}))" for name in names}
        # The series of a dead shard may go on answering, beside fresh ones. A few belong to deleted objects.
        objects = {
            NODE_METRICS[-1]: "node",
            POD_METRICS[0]: "namespace, pod, exported_namespace, exported_pod",
        }
        for name, identity in objects.items():
            latest = f"max by ({self._cluster}{identity}) (timestamp({name}))"
            times[name] = f"quantile by ({self._cluster}) (0.1, {latest})"
        return {f"{SCRAPED}{name}": expression for name, expression in times.items()}

    def _restored(self, query: str) -> str:
        return with_exported_labels(query) if self.relabelled else query

    def node_exporter(self) -> str:
        host = f"{self._cluster}instance, node"
        seconds = f"max by ({host}, cpu, mode) (rate(node_cpu_seconds_total%s[{RATE_WINDOW}]))"
        busy, idle = seconds % '{mode!~"idle|iowait"}', seconds % '{mode="idle"}'
        # A share of all modes, since the rate of a young series is too low and would look busy.
        share = f"sum by ({host}) ({busy}) / (sum by ({host}) ({seconds % ''}) > 0)"
        return union(
            {
                "cpu": f"{share} * count by ({host}) ({idle})",
                "memory": f"max by ({host}) (node_memory_MemTotal_bytes - node_memory_MemAvailable_bytes)",
                "hostname": f"max by ({self._cluster}instance, nodename) (node_uname_info)",
                "address": f"max by ({self._cluster}node, internal_ip) (kube_node_info)",
            }
        )

    def cadvisor(self) -> str:
        usage = {
            "cpu": f"rate(container_cpu_usage_seconds_total{CONTAINERS}[{RATE_WINDOW}])",
            "memory": f"container_memory_working_set_bytes{CONTAINERS}",
        }
        once = {name: f"max by ({self._pod}, container) ({series})" for name, series in usage.items()}
        by_node = {
            name: f"sum by ({self._cluster}node) ({self._on_nodes(series)})" for name, series in once.items()
        }
        return self._restored(union(by_node))

    def _nodes(self) -> dict[str, str]:
        node = f"{self._cluster}node"
        return {
            "allocatable": f"max by ({node}, resource) (kube_node_status_allocatable)",
            "ready": f'min by ({node}) (kube_node_status_condition{{condition="Ready", status="true"}})',
            "cordoned": f"max by ({node}) (kube_node_spec_unschedulable)",
            "taint": f"max by ({node}, key, value, effect) (kube_node_spec_taint)",
            "labels": f"topk by ({node}) (1, kube_node_labels)",
            "requested": f"sum by ({node}, resource) ({self._on_nodes(self._sizes())})",
            "pods": f"count by ({node}) ({self._bound()})",
        }

    def _workloads(self) -> dict[str, str]:
        pod, owner = self._pod, f"{self._cluster}namespace, owner_kind, owner_name"
        replica_set = f"{self._cluster}namespace, replicaset"
        owners = f'label_replace({self._owners()}, "replicaset", "$1", "owner_name", "(.*)")'
        parents = f"max by ({replica_set}, owner_kind, owner_name) ({REPLICA_SET_METRIC})"
        terminating = f"on ({pod}) kube_pod_deletion_timestamp"
        unschedulable = f"max by ({pod}) (kube_pod_status_unschedulable) == 1"
        return {
            "bound": f"count by ({owner}, node) ({self._owned(f'{self._bound()} unless {terminating}')})",
            "terminating": f"count by ({owner}, node) ({self._owned(f'{self._bound()} and {terminating}')})",
            "unschedulable": f"count by ({owner}) ({self._owned(unschedulable)})",
            "size": f"max by ({owner}, resource) ({self._owned(self._sizes())})",
            "created": f"max by ({owner}) ({self._owned(f'max by ({pod}) (kube_pod_created)')})",
            "deployment": f"{parents} and on ({replica_set}) {owners}",
        }

    def _namespaces(self) -> dict[str, str]:
        limit = f"{self._cluster}namespace, resource, type"
        return {
            "quota": f"max by ({limit}, resourcequota) (kube_resourcequota)",
            "limit_range": f"max by ({limit}, limitrange, constraint) (kube_limitrange)",
        }

    def _sizes(self) -> str:
        """Each pod's request. The order of init containers is not exported, so sidecars count beside all."""
        container, size = f"{self._pod}, container", f"{self._pod}, resource"
        init = f"max by ({container}, resource) (kube_pod_init_container_resource_requests)"
        # Before 2.11 no restart policy is exported. Only a sidecar has not ended by the time its pod runs.
        running = f'on ({self._pod}) kube_pod_status_phase{{phase="Running"}} == 1'
        lasting = f"(kube_pod_init_container_status_terminated == 0 and {running})"
        sidecar = f'on ({container}) (kube_pod_init_container_info{{restart_policy="Always"}} or {lasting})'
        phases = {
            "running": f"sum by ({size}) (max by ({container}, resource) ({REQUESTS_METRIC}))",
            "starting": f"max by ({size}) ({init} unless {sidecar})",
        }
        terms = {
            "containers": f"max by ({size}) ({union(phases)})",
            "sidecars": f"sum by ({size}) ({init} and {sidecar})",
            "cpu": labelled(f"max by ({self._pod}) (kube_pod_overhead_cpu_cores)", "resource", "cpu"),
            "memory": labelled(
                f"max by ({self._pod}) (kube_pod_overhead_memory_bytes)", "resource", "memory"
            ),
        }
        return f"sum by ({size}) ({union(terms)}) < {ABSURD:.0f}"

    def _unfinished(self, series: str, labels: str) -> str:
        """One series a pod, even while a dead scraper's still answer."""
        pod, finished = self._pod, 'kube_pod_status_phase{phase=~"Succeeded|Failed"} == 1'
        return f"(topk by ({pod}) (1, max by ({pod}, {labels}) ({series})) unless on ({pod}) ({finished}))"

    def _bound(self) -> str:
        return self._unfinished('kube_pod_info{node!=""}', "node")

    def _owners(self) -> str:
        """A bare pod counts as its own owner."""
        owned = f'kube_pod_owner{{owner_kind!~"{"|".join((*NEVER_PLACED, *NO_OWNER))}"}}'
        bare = labelled(f'kube_pod_owner{{owner_kind=~"{"|".join(NO_OWNER)}"}}', "owner_kind", "Pod")
        named = f'label_replace({bare}, "owner_name", "$1", "pod", "(.*)")'
        return self._unfinished(f"{owned} or {named}", "owner_kind, owner_name")

    def _on_nodes(self, per_pod: str) -> str:
        return f"({per_pod}) * on ({self._pod}) group_left (node) {self._bound()}"

    def _owned(self, per_pod: str) -> str:
        return f"({per_pod}) * on ({self._pod}) group_left (owner_kind, owner_name) {self._owners()}"
