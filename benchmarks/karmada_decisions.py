"""Times the real karmada-scheduler, by its own metrics, on a snapshot's clusters and workloads.

Only the API servers, the webhook and the scheduler run, so nothing rewrites the clusters' status.
"""

import tempfile
from pathlib import Path
from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families

from e2e.testbed.karmada import Karmada, KarmadaOptions, release
from e2e.testbed.kube import Host, Kube
from e2e.testbed.objects import BINDING, CLUSTER, is_true, manifest
from e2e.testbed.process import LOOPBACK, free_port
from e2e.testbed.waiting import wait_for

# Its fastest way to size a split: cluster totals, with no resource grades and no estimator.
BY_TOTALS = KarmadaOptions(feature_gates={"CustomizedClusterResourceModeling": False})
DIVIDED = {
    "replicaSchedulingType": "Divided",
    "replicaDivisionPreference": "Weighted",
    "weightPreference": {"dynamicWeight": "AvailableReplicas"},
}
METRIC = "karmada_scheduler_scheduling_algorithm_duration_seconds"


class SchedulerAlone(Karmada):
    def start_webhook(self):
        self._start_webhook(BY_TOTALS)

    def start_scheduler(self):
        """Returns the URL of its metrics."""
        metrics, health = (f"{LOOPBACK}:{free_port()}" for _ in range(2))
        options = {"metrics-bind-address": metrics, "health-probe-bind-address": health}
        options |= {"leader-elect": False, "kube-api-qps": 1000, "kube-api-burst": 1000}
        self._component("scheduler", options | BY_TOTALS.gate_flags())
        return f"http://{metrics}/metrics"


def quantities(parts):
    totals = {name: int(sum(part[name] for part in parts)) for name in parts[0]}
    return {name: f"{amount}{'m' * (name == 'cpu')}" for name, amount in totals.items()}


def add_cluster(api, name, nodes):
    api.create(manifest(*CLUSTER, name, spec={"id": name, "syncMode": "Pull"}))
    ready = {"type": "Ready", "status": "True", "reason": "ClusterReady", "message": "ready"}
    deployments = {"name": "deployments", "kind": "Deployment"}
    status = {
        "conditions": [ready | {"lastTransitionTime": "2025-01-01T00:00:00Z"}],
        "apiEnablements": [{"groupVersion": "apps/v1", "resources": [deployments]}],
        "nodeSummary": {"totalNum": len(nodes), "readyNum": len(nodes)},
        "resourceSummary": {
            "allocatable": quantities([node.allocatable for node in nodes]),
            "allocated": quantities([node.requested for node in nodes]),
        },
    }
    api.patch(*CLUSTER, None, name, {"status": status}, subresource="status")


def binding(workload):
    request = quantities([{name: workload.pod.size[name] for name in ("cpu", "memory")}])
    resource = {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "default", "name": workload.name}
    spec = {
        "resource": resource,
        "replicas": workload.replicas,
        "replicaRequirements": {"resourceRequest": request},
        "placement": {"replicaScheduling": DIVIDED},
        "schedulerName": "default-scheduler",
    }
    raw = manifest(*BINDING, workload.name, "default", spec=spec)
    # The scheduler ignores a binding that no policy has claimed.
    raw["metadata"]["labels"] = {"propagationpolicy.karmada.io/permanent-id": workload.name}
    return raw


def steps(url):
    """The seconds spent in all steps, and the decisions that reached the last."""
    with urlopen(url) as response:
        families = text_string_to_metric_families(response.read().decode())
    samples = [sample for family in families if family.name == METRIC for sample in family.samples]
    counts = [sample.value for sample in samples if sample.name.endswith("_count")]
    return sum(sample.value for sample in samples if sample.name.endswith("_sum")), min(counts, default=0)


def _mean_milliseconds(karmada, api, snapshot):
    for name, member in snapshot.members.items():
        add_cluster(api, name, member.nodes)
    # All exist before the scheduler starts, so that their creation does not slow it.
    for workload in snapshot.workloads.values():
        wait_for(lambda workload=workload: api.apply(binding(workload)))
    url, count = karmada.start_scheduler(), len(snapshot.workloads)
    seconds, decisions = wait_for(lambda: steps(url), 300, until=lambda seen: seen[1] >= count)
    wait_for(lambda: all(is_true(item, "Scheduled") for item in api.list(*BINDING)))
    return 1000 * seconds / decisions


def karmada_milliseconds(snapshot):
    """The mean for one binding: filter, score, select and assign."""
    with tempfile.TemporaryDirectory() as folder:
        host = Host(Path(folder))
        kube = Kube(host, "karmada", [], ["ServiceAccount"])
        karmada = SchedulerAlone(kube, [], *release())
        try:
            host.start()
            kube.start_server()
            karmada.install()
            karmada.start_webhook()
            return _mean_milliseconds(karmada, kube.api, snapshot)
        finally:
            kube.api.close()
            host.stop()
