"""The Prometheus source against a real Prometheus."""

import contextlib
import gzip
import json
import re
import time
from dataclasses import replace

import pytest

from e2e.testbed import (
    BASIC_AUTH,
    STOP_SECONDS,
    Node,
    Prometheus,
    Server,
    Target,
    deployment,
    secured,
    wait_for,
)
from e2e.testbed.metrics import line
from e2e.user import DEPLOYMENT, MIXED_FLEET, cores
from smartprop.api.quantity import add
from smartprop.cluster.clusters import ready_cluster
from smartprop.sources.files.dumps import read_member
from smartprop.sources.prometheus.endpoints import Endpoint
from smartprop.sources.prometheus.source import PrometheusSource
from tests.shared import members_in, shared


def read(url, *names, like=None, **settings):
    """`like` is a member from which Karmada's summary of each cluster is made."""
    source, summary = PrometheusSource(Endpoint(url=url, **settings), set()), {}
    if like:
        allocatable, allocated = (
            add(*(getattr(node, side) for node in like.nodes)) for side in ("allocatable", "requested")
        )
        summary = {
            "allocatable": allocatable,
            "allocated": allocated,
            "node_summary": {"totalNum": len(like.nodes)},
        }
    return members_in(source, {name: ready_cluster(name).changed(**summary) for name in names})


@contextlib.contextmanager
def serving(folder, *scrapes):
    """A Prometheus that has scraped these texts as the cluster one."""
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(Server(lambda _, text=text: (200, text))) for text in scrapes]
        yield stack.enter_context(
            Prometheus(folder, [Target(each.address, {"cluster": "one"}) for each in servers])
        )


def capture_of(name):
    folder = shared(f"data/captures/{name}")
    return (folder / "kube-state-metrics.prom").read_text(), read_member(
        [folder / "nodes.yaml", folder / "pods.yaml"]
    )


def free_room(member):
    return {
        node.name: {name: amount - node.requested.get(name, 0) for name, amount in node.allocatable.items()}
        for node in member.nodes
    }


@pytest.mark.parametrize("scrapers", [1, 2])
@pytest.mark.parametrize(("capture", "pod_level"), [("k8s-1.33", 0), ("k8s-1.35", 2)])
def test_real_scrapes_give_the_same_room_as_the_api(tmp_path, capture, pod_level, scrapers):
    folder = shared(f"data/captures/{capture}")
    state, dumped = capture_of(capture)
    # cAdvisor stamps its samples with the time of the capture, which Prometheus would refuse as too old.
    usage = re.sub(r"(?m) \d{13}$", "", gzip.decompress((folder / "cadvisor.prom.gz").read_bytes()).decode())
    with serving(tmp_path, *[state, usage] * scrapers) as prometheus:
        prometheus.wait_for_scrape()  # The rate of CPU use needs a second sample.
        scraped = read(prometheus.url, "one", like=dumped)["one"]

    assert (scraped.problem, scraped.usage_problem) == ("", "")
    # Two pods of one capture ask 10m and 5Mi more at pod level, which kube-state-metrics does not export.
    (expected,) = free_room(dumped).values()
    expected["cpu"] += pod_level * 10
    expected["memory"] += pod_level * 5 * 2**20
    assert free_room(scraped) == {dumped.nodes[0].name: expected}
    assert bound_pods(scraped) == bound_pods(dumped)
    working_sets = re.findall(r'(?m)^container_memory_working_set_bytes\{container="[^"].*\} (\S+)', usage)
    assert scraped.nodes[0].measured["memory"] == pytest.approx(sum(map(float, working_sets)), rel=0.05)


def test_a_scrape_without_honor_labels_gives_the_same_picture(tmp_path):
    state, dumped = capture_of("k8s-1.33")
    renamed = re.sub(r"(?<=[{,])(namespace|pod|container)=", r"exported_\1=", state)
    own = 'namespace="monitoring",pod="kube-state-metrics-0",container="exporter"'
    with serving(tmp_path, re.sub(r"(?m)^(kube_\w+\{)", rf"\1{own},", renamed)) as prometheus:
        scraped = read(prometheus.url, "one", like=dumped)["one"]
    assert (free_room(scraped), bound_pods(scraped)) == (free_room(dumped), bound_pods(dumped))


def scrape_of(nodes, pods_each=2):
    """Each pod asks 1 core for its container and 2 for a sidecar, and has an ended init container."""
    series = []
    for node in (f"node{number}" for number in nodes):
        series.append(("kube_node_status_allocatable", {"node": node, "resource": "cpu"}, 8))
        series.append(
            ("kube_node_status_condition", {"node": node, "condition": "Ready", "status": "true"}, 1)
        )
        series.append(("kube_node_spec_unschedulable", {"node": node}, 0))
        for pod in ({"namespace": "shop", "pod": f"{node}-{number}"} for number in range(pods_each)):
            series += [("kube_pod_info", pod | {"node": node}, 1), ("kube_pod_owner", pod, 1)]
            series.append(("kube_pod_status_phase", pod | {"phase": "Running"}, 1))
            series.append(
                ("kube_pod_container_resource_requests", pod | {"container": "app", "resource": "cpu"}, 1)
            )
            for name, cores_asked, ended in (("sidecar", 2, 0), ("init", 0.5, 1)):
                container = pod | {"container": name}
                series.append(
                    (
                        "kube_pod_init_container_resource_requests",
                        container | {"resource": "cpu"},
                        cores_asked,
                    )
                )
                series.append(("kube_pod_init_container_status_terminated", container, ended))
    return "".join(line(*each) for each in series)


def test_sidecars_count_without_their_restart_policy(tmp_path):
    with serving(tmp_path, scrape_of(range(1))) as prometheus:
        assert read(prometheus.url, "one")["one"].nodes[0].requested["cpu"] == 6000


def test_a_dead_shard_is_noticed_whether_its_series_end_or_linger(tmp_path):
    with serving(tmp_path / "whole", scrape_of(range(10))) as prometheus:
        whole = read(prometheus.url, "one")["one"]
    with serving(tmp_path / "nodes", scrape_of(range(1))) as prometheus:
        assert "1 of the 10 nodes" in read(prometheus.url, "one", like=whole)["one"].problem
    with serving(tmp_path / "pods", scrape_of(range(10), pods_each=1)) as prometheus:
        assert "10 of the 20 pods" in read(prometheus.url, "one", like=whole)["one"].problem
    stamped = scrape_of(range(7, 10)).replace("\n", f" {round((time.time() - 200) * 1000)}\n")
    with serving(tmp_path / "lingering", scrape_of(range(7)), stamped) as prometheus:
        assert time.time() - read(prometheus.url, "one", like=whole)["one"].observed_at > 200


def bound_pods(member):
    """Only a member's API shows which bare pods are Karmada's, so Prometheus names them all."""
    owned = {ref: groups for ref, groups in member.pods.items() if ref.kind != "Pod"}
    return {ref: sum(group.bound.total() for group in groups) for ref, groups in owned.items()}


def test_both_sources_agree_on_awkward_pods_and_nodes(bed, tmp_path):
    member, namespace = bed.members["member1"], bed.namespace()
    member.exporter.node_labels = member.exporter.instance_by_address = True
    member.exporter.memory_usage = 0.25
    gpu = Node(
        8, 16, resources={"nvidia.com/gpu": 2}, taints=["gpu=yes:NoSchedule"], labels={"a.io/gpuType": "t4"}
    )
    bed.set_fleet({"member1": [Node(8, 16), Node(4, 8, cordoned=True), Node(4, 8, ready=False), gpu]})
    sidecar = {
        "name": "proxy",
        "image": "x",
        "restartPolicy": "Always",
        "resources": {"requests": {"cpu": "200m"}},
    }
    init = {"name": "init", "image": "x", "resources": {"limits": {"cpu": "2", "memory": "10Mi"}}}
    workloads = [
        deployment("meshed", 2, "500m", initContainers=[sidecar, init]),
        deployment("leaving", 1, annotations={STOP_SECONDS: "600"}),
        deployment("huge", 1, 64),
    ]
    member.api.apply_all(workloads, namespace)
    wait_for(lambda: bed.ready(namespace), equals={"member1": 3})
    member.api.patch(*DEPLOYMENT, namespace, "leaving", {"spec": {"replicas": 0}})
    wait_for(lambda: bed.ready(namespace), equals={"member1": 2})
    bed.prometheus.wait_for_scrape()
    (tmp_path / "dump.json").write_text(member.kubectl("get", "nodes,pods", "-A", "-o", "json"))

    dumped = read_member([tmp_path / "dump.json"])
    scraped = read(bed.prometheus.url, "member1", like=dumped)["member1"]
    # Prometheus does not show why a pod has no node.
    assert scraped.pods == {
        ref: [replace(group, scheduler_words="") for group in groups] for ref, groups in dumped.pods.items()
    }
    nodes = sorted(scraped.nodes, key=lambda node: node.name)
    assert [replace(node, labels={}, measured={}) for node in nodes] == [
        replace(n, labels={}) for n in dumped.nodes
    ]
    assert nodes[0].requested["cpu"] == 2 * 2200 + 100
    assert nodes[0].measured["memory"] == 4 * 2**30
    assert nodes[3].labels[scraped.label_key("a.io/gpuType")] == "t4"


def test_a_missing_metric_or_cluster_is_named(bed):
    bed.members["member1"].exporter.hidden = {"kube_node_status_condition"}
    bed.members["member2"].exporter.hidden = {"node_memory_MemAvailable_bytes"}
    bed.set_fleet(cores(4, 4, 4))
    members = read(bed.prometheus.url, "member1", "member2", "member3", "member9")
    assert members["member1"].problem == "Prometheus has no kube_node_status_condition"
    assert members["member2"].problem == ""
    assert "node_memory_MemAvailable_bytes" in members["member2"].usage_problem
    assert members["member3"].problem == ""
    assert 'with the label cluster="member9"' in members["member9"].problem


def test_one_secured_prometheus_for_each_member(bed, user, start, tmp_path):
    bed.set_fleet(MIXED_FLEET)
    (tmp_path / "password").write_text(f"{BASIC_AUTH[1]}\n")
    credentials = bed.credentials
    locked = secured(credentials, client_certificates=True, basic_auth=True)
    with (
        Prometheus(tmp_path / "two", [bed.members["member2"].exporter.target()], **locked) as two,
        Prometheus(tmp_path / "three", [bed.members["member3"].exporter.target()]) as three,
    ):
        assert "TLS" in read(two.url, "member2", cluster="member2")["member2"].problem
        tls = {
            "caFile": str(credentials.ca),
            "certFile": str(credentials.cert),
            "keyFile": str(credentials.key),
        }
        assert "HTTP 401" in read(two.url, "member2", cluster="member2", **tls)["member2"].problem

        login = {"username": BASIC_AUTH[0], "passwordFile": str(tmp_path / "password")}
        config = tmp_path / "endpoints.yaml"
        config.write_text(json.dumps({"endpoints": [{"cluster": "member2", "url": two.url, **tls, **login}]}))
        urls = ["--prometheus-url", f"member3={three.url}", "--prometheus-url", bed.prometheus.url]
        start(None, "--prometheus-config", config, *urls)
        user.deploy({"member2": 4, "member3": 2}, workload=deployment("web", 6, 3, "2Gi"))
        user.wait_reason("Healthy", kind="Degraded")
