"""The bed itself. Every test holds for real Karmada too, which is what keeps the stand-in honest."""

import socket
import subprocess
import sys

import pytest
import requests
import yaml

from e2e.testbed import (
    CRASH,
    START_SECONDS,
    ApiError,
    Credentials,
    KarmadaOptions,
    Node,
    Prometheus,
    Server,
    Target,
    deployment,
    free_port,
    holds_for,
    secured,
    static_policy,
    wait_for,
)
from e2e.testbed.isolation import require_isolation
from e2e.testbed.karmada import release
from e2e.testbed.objects import CLUSTER, POLICY_API, condition, manifest
from e2e.testbed.process import listening
from smartprop.scheduling.model.division import divide
from tests.shared import ROOT, recorded_rows

DEPLOYMENT = "apps/v1", "Deployment"
POLICY = POLICY_API, "PropagationPolicy"


@pytest.fixture
def fleet(bed):
    bed.set_fleet({name: [Node(8, 16)] for name in bed.members})


def place(bed, namespace, split, **options):
    workload = deployment("web", sum(split.values()), **options)
    bed.api.apply_all([static_policy("web", "web", split), workload], namespace)


def scale(bed, namespace, replicas):
    bed.api.patch(*DEPLOYMENT, namespace, "web", {"spec": {"replicas": replicas}})


def holder(bed, namespace):
    annotations = bed.api.get(*DEPLOYMENT, namespace, "web")["metadata"].get("annotations", {})
    return annotations.get("propagationpolicy.karmada.io/name")


def uids(bed, namespace):
    return {pod.uid for pods in bed.pods(namespace).values() for pod in pods}


def by_cluster(bed, promql):
    return {
        labels["cluster"]: value for labels, value in bed.prometheus.query(f"sum by (cluster) ({promql})")
    }


def test_static_weights_give_the_recorded_splits(bed, namespace):
    # The API server chooses the UID, which breaks ties, so only rows without a tie can be replayed.
    rows = [
        row
        for row in recorded_rows("static-division.jsonl")
        if 1 < len(row["weights"]) <= len(bed.members)
        and divide(row["replicas"], row["weights"], "a") == divide(row["replicas"], row["weights"], "b")
    ][:8]
    expected = []
    for number, row in enumerate(rows):
        ours = dict(zip(sorted(row["weights"]), bed.members, strict=False))
        weights = {ours[name]: weight for name, weight in row["weights"].items()}
        policy = static_policy(f"w{number}", f"w{number}", weights, suspension={"dispatching": True})
        bed.api.apply_all([policy, deployment(f"w{number}", row["replicas"])], namespace)
        expected.append({ours[name]: count for name, count in row["split"].items()})

    assert len(expected) == 8
    wait_for(lambda: [bed.split(namespace, f"w{number}") for number in range(8)], equals=expected)


def test_the_first_claim_stands_until_its_policy_goes(bed, namespace, fleet):
    split = {"member1": 2, "member2": 1}
    place(bed, namespace, split)
    wait_for(lambda: bed.ready(namespace), equals=split)
    before = uids(bed, namespace)

    by_kind = static_policy("a-by-kind", "", {"member3": 1}, priority=9)
    bed.api.apply_all([by_kind, static_policy("b-by-name", "web", split, priority=9)], namespace)
    holds_for(lambda: holder(bed, namespace), 1, equals="web")

    bed.api.delete(*POLICY, namespace, "web")
    wait_for(lambda: holder(bed, namespace), equals="b-by-name")
    holds_for(lambda: uids(bed, namespace), 1, equals=before)


def test_without_a_policy_pods_stay_and_scaling_is_ignored(bed, namespace, fleet):
    place(bed, namespace, {"member1": 2})
    wait_for(lambda: bed.ready(namespace), equals={"member1": 2})

    bed.api.delete(*POLICY, namespace, "web")
    wait_for(lambda: bed.api.find(*POLICY, namespace, "web"), equals=None)
    scale(bed, namespace, 5)

    assert holder(bed, namespace) is None
    holds_for(lambda: (bed.split(namespace, "web"), bed.ready(namespace)), 1, equals=({"member1": 2},) * 2)


def test_suspension_schedules_but_sends_nothing(bed, namespace, fleet):
    split = {"member1": 1, "member3": 2}
    policy = static_policy("web", "web", split, suspension={"dispatching": True})
    bed.api.apply_all([policy, deployment("web", 3)], namespace)
    wait_for(lambda: bed.split(namespace, "web"), equals=split)
    holds_for(lambda: uids(bed, namespace), 1, equals=set())

    bed.api.apply(static_policy("web", "web", split), namespace)

    def reported():
        items = bed.binding(namespace, "web")["status"]["aggregatedStatus"]
        return {item["clusterName"]: item["status"]["readyReplicas"] for item in items}

    wait_for(reported, equals=split)
    wait_for(lambda: bed.api.get(*DEPLOYMENT, namespace, "web")["status"]["readyReplicas"], equals=3)


def test_a_taint_stops_only_newcomers_and_no_fit_removes_everything(bed, namespace, fleet):
    place(bed, namespace, {"member1": 2})
    wait_for(lambda: bed.ready(namespace), equals={"member1": 2})
    for name in ("member1", "member2"):
        bed.api.patch(*CLUSTER, None, name, {"spec": {"taints": [{"key": "busy", "effect": "NoSchedule"}]}})
    holds_for(lambda: bed.ready(namespace), 1, equals={"member1": 2})

    place(bed, namespace, {"member1": 1, "member2": 2})
    wait_for(lambda: bed.ready(namespace), equals={"member1": 3})

    bed.api.apply(static_policy("web", "web", {"member2": 1}), namespace)
    wait_for(lambda: uids(bed, namespace), equals=set())
    wait_for(lambda: condition(bed.binding(namespace, "web"), "Scheduled")["reason"], equals="NoClusterFit")


def test_objects_without_replicas_are_copied_with_overrides(bed, namespace):
    selectors = [{"apiVersion": "v1", "kind": "ConfigMap"}]
    change = {"plaintext": [{"path": "/data/colour", "operator": "replace", "value": "red"}]}
    rules = [{"targetCluster": {"clusterNames": ["member2"]}, "overriders": change}]
    placement = {"clusterAffinity": {"exclude": ["member3"]}}
    objects = [
        manifest(
            POLICY_API, "OverridePolicy", "red", spec={"resourceSelectors": selectors, "overrideRules": rules}
        ),
        manifest(*POLICY, "maps", spec={"resourceSelectors": selectors, "placement": placement}),
        manifest("v1", "ConfigMap", "paint", data={"colour": "blue"}),
    ]
    bed.api.apply_all(objects, namespace)

    def colours():
        return [
            [c["data"]["colour"] for c in m.api.list("v1", "ConfigMap", namespace)]
            for m in bed.members.values()
        ]

    wait_for(colours, equals=[["blue"], ["red"], []])


def test_bad_policies_are_refused(bed, namespace):
    with pytest.raises(ApiError, match="priorty"):
        bed.api.apply(static_policy("web", "web", {"member1": 1}, priorty=1), namespace)
    both = {"dispatching": True, "dispatchingOnClusters": {"clusterNames": ["member1"]}}
    with pytest.raises(ApiError, match="cannot co-exist"):
        bed.api.apply(static_policy("web", "web", {"member1": 1}, suspension=both), namespace)
    with pytest.raises(ApiError, match=r"weight.*greater than or equal to 1"):
        bed.api.apply(static_policy("web", "web", {"member1": 0}), namespace)


def test_prometheus_shows_nodes_pods_and_usage(bed, namespace):
    exporter = bed.members["member1"].exporter
    exporter.cpu_usage, exporter.memory_usage = 0.75, 0.5
    gpu = Node(4, 8, resources={"nvidia.com/gpu": 2}, taints=["gpu=yes:NoSchedule"])
    bed.set_fleet({"member1": [Node(2, 4), gpu], "member2": [Node(8, 16)]})
    wait_for(
        lambda: by_cluster(bed, 'kube_node_status_allocatable{resource="cpu"}'),
        equals={"member1": 6, "member2": 8},
    )
    wait_for(
        lambda: by_cluster(bed, 'kube_node_status_allocatable{resource="nvidia_com_gpu"}'),
        equals={"member1": 2},
    )
    wait_for(lambda: by_cluster(bed, "node_memory_MemAvailable_bytes")["member1"], equals=6 * 2**30)
    assert by_cluster(bed, "kube_node_labels") == {}

    place(bed, namespace, {"member1": 2, "member2": 1}, cpu="1500m")

    wait_for(lambda: by_cluster(bed, "kube_pod_status_unschedulable"), equals={"member1": 1})
    bound = 'kube_pod_container_resource_requests{resource="cpu", node!=""}'
    wait_for(lambda: by_cluster(bed, bound), equals={"member1": 1.5, "member2": 1.5})
    wait_for(
        lambda: by_cluster(bed, 'kube_replicaset_owner{owner_name="web"}'),
        equals={"member1": 1, "member2": 1},
    )
    busy = 'irate(node_cpu_seconds_total{mode="user"}[1m])'
    wait_for(lambda: by_cluster(bed, busy)["member1"], equals=pytest.approx(6 * 0.75, rel=0.1))


def test_monitoring_can_lag_hide_fail_and_go_stale(bed, fleet):
    lagging, partial, dead = (member.exporter for member in bed.members.values())
    lagging.lag, partial.hidden, dead.down = 600, {"kube_node_info"}, True
    bed.set_fleet({name: [Node(8, 16)] * 2 for name in bed.members})

    wait_for(lambda: by_cluster(bed, "kube_node_spec_unschedulable + 1"), equals={"member1": 1, "member2": 2})
    wait_for(lambda: by_cluster(bed, "kube_node_info"), equals={"member1": 1})
    assert by_cluster(bed, "up")["member3"] == 0

    bed.prometheus.freeze()
    wait_for(lambda: by_cluster(bed, "time() - timestamp(kube_node_info)")["member1"] > 2)


def test_pods_can_start_slowly_or_crash(bed, namespace, fleet):
    bed.members["member2"].kubelet.crashing = True
    place(bed, namespace, {"member1": 1, "member2": 1}, annotations={START_SECONDS: "15"})
    bed.members["member3"].api.apply(deployment("broken", 1, annotations={CRASH: "true"}), namespace)

    def states():
        return [(pod.phase, pod.ready) for pods in bed.pods(namespace).values() for pod in pods]

    wait_for(lambda: states()[0], equals=("Running", False))
    wait_for(states, equals=[("Running", True), ("Running", False), ("Running", False)])


def test_a_member_that_is_down_keeps_its_share(bed, namespace, fleet):
    place(bed, namespace, {"member1": 1, "member2": 1})
    wait_for(lambda: bed.ready(namespace), equals={"member1": 1, "member2": 1})

    bed.take_down("member2")
    scale(bed, namespace, 4)
    wait_for(lambda: bed.split(namespace, "web"), equals={"member1": 2, "member2": 2})

    bed.bring_up("member2")
    wait_for(lambda: bed.ready(namespace), equals={"member1": 2, "member2": 2})


def test_a_member_that_leaves_hands_over_its_share(bed, namespace, fleet):
    place(bed, namespace, {"member1": 1, "member3": 1})
    wait_for(lambda: bed.ready(namespace), equals={"member1": 1, "member3": 1})

    bed.unjoin("member3")
    wait_for(lambda: bed.ready(namespace), equals={"member1": 2})

    bed.join("member3")
    holds_for(lambda: bed.split(namespace, "web"), 1, equals={"member1": 2})


def test_placement_goes_on_after_the_api_server_restarts(bed, namespace, fleet):
    bed.restart_api_server()
    place(bed, namespace, {"member2": 2})
    wait_for(lambda: bed.ready(namespace), equals={"member2": 2})


def test_a_service_account_has_only_its_own_rights(bed, namespace):
    bed.api.apply(manifest("v1", "ServiceAccount", "robot"), namespace)
    kubeconfig = bed.kubeconfig_for(service_account=(namespace, "robot"))

    refused = bed.kubectl("--kubeconfig", kubeconfig, "get", "secrets", check=False)

    assert f'User "system:serviceaccount:{namespace}:robot" cannot list' in refused.stderr


def test_reset_leaves_nothing_behind(bed, namespace, fleet):
    place(bed, "default", {"member1": 2})
    bed.api.patch(*CLUSTER, None, "member1", {"metadata": {"labels": {"tier": "edge"}}})
    wait_for(lambda: bed.ready("default"), equals={"member1": 2})
    sleeper = bed.spawn("sleeper", ["sleep", "600"])

    bed.reset()

    assert not sleeper.running
    assert uids(bed, None) == set()
    assert bed.api.list(*DEPLOYMENT) == bed.api.list(*POLICY) == []
    assert not any(
        api.find("v1", "Namespace", None, namespace) for api in (bed.api, bed.members["member1"].api)
    )
    assert "labels" not in bed.cluster("member1")["metadata"]
    assert bed.prometheus.query("count_over_time(kube_node_info[1h])") == []


def test_a_policy_is_collected_with_an_owner_of_a_new_kind(bed, namespace, tmp_path):
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    names = {"kind": "Owner", "plural": "owners"}
    spec = {"group": "testbed.example", "scope": "Namespaced", "names": names, "versions": [version]}
    crd = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "owners.testbed.example", spec=spec)
    (tmp_path / "crd.yaml").write_text(yaml.safe_dump(crd))
    bed.install_crds(tmp_path)
    owner = bed.api.apply(manifest("testbed.example/v1", "Owner", "parent"), namespace)
    policy = static_policy("web", "web", {"member1": 1})
    reference = {"apiVersion": "testbed.example/v1", "kind": "Owner", "name": "parent"}
    policy["metadata"]["ownerReferences"] = [{**reference, "uid": owner["metadata"]["uid"]}]
    bed.api.apply(policy, namespace)

    bed.api.delete("testbed.example/v1", "Owner", namespace, "parent")

    wait_for(lambda: bed.api.find(*POLICY, namespace, "web"), equals=None)


@pytest.mark.skipif(not release(), reason="needs real Karmada: set KARMADA_BIN and KARMADA_SRC")
def test_karmadas_own_failover_can_be_turned_on(bed, namespace, fleet):
    bed.configure(KarmadaOptions(failover=True))
    place(bed, namespace, {"member1": 1, "member2": 1})
    wait_for(lambda: bed.ready(namespace), equals={"member1": 1, "member2": 1})

    bed.take_down("member2")

    wait_for(lambda: bed.ready(namespace), equals={"member1": 2})


def test_prometheus_can_require_a_certificate_and_a_password(tmp_path):
    security = secured(Credentials(tmp_path / "credentials"), client_certificates=True, basic_auth=True)
    with (
        Server(lambda _: (200, "answer 42\n")) as server,
        Prometheus(tmp_path, [Target(server.address)], **security) as prometheus,
        requests.Session() as session,
    ):
        assert [value for _, value in prometheus.query("answer")] == [42]
        session.trust_env = False
        url, client = f"{prometheus.url}/-/ready", security["client"]
        assert session.get(url, timeout=30, **client | {"auth": None}).status_code == 401
        session.close()
        with pytest.raises(requests.ConnectionError):
            session.get(url, timeout=30, **client | {"cert": None})


def test_processes_die_with_their_parent(tmp_path):
    port = free_port()
    server = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", port]
    code = f"""
import pathlib, time
from e2e.testbed import Process
Process({server}, pathlib.Path({str(tmp_path / "log")!r})).start()
time.sleep(600)
"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT) as parent:
        try:
            wait_for(lambda: listening(port))
        finally:
            parent.kill()
    wait_for(lambda: listening(port), equals=False)


def test_the_estimator_is_refused_beside_a_real_interface(monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    with pytest.raises(RuntimeError, match="eth0"):
        require_isolation()
