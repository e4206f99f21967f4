"""The Prometheus source against a real Prometheus."""

import gzip
import json
import re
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
from e2e.user import DEPLOYMENT, MIXED_FLEET, cores
from smartprop.fleet.clusters import ready_cluster
from smartprop.sources.dumps import read_member
from smartprop.sources.prometheus.endpoints import Endpoint
from smartprop.sources.prometheus.source import PrometheusSource
from tests.shared import members_in, shared


def read(url, *names, **settings):
    source = PrometheusSource(Endpoint(url=url, **settings), set())
    return members_in(source, {name: ready_cluster(name) for name in names})


def free_room(member):
    return {
        node.name: {name: amount - node.requested.get(name, 0) for name, amount in node.allocatable.items()}
        for node in member.nodes
    }


@pytest.mark.parametrize("scrapers", [1, 2])
@pytest.mark.parametrize(("capture", "pod_level"), [("k8s-1.33", 0), ("k8s-1.35", 2)])
def test_real_scrapes_give_the_same_room_as_the_api(tmp_path, capture, pod_level, scrapers):
    folder = shared(f"data/captures/{capture}")
    state = (folder / "kube-state-metrics.prom").read_text()
    # cAdvisor stamps its samples with the time of the capture, which Prometheus would refuse as too old.
    usage = re.sub(r"(?m) \d{13}$", "", gzip.decompress((folder / "cadvisor.prom.gz").read_bytes()).decode())
    with Server(lambda _: (200, state)) as first, Server(lambda _: (200, usage)) as second:
        targets = [Target(server.address, {"cluster": "one"}) for server in (first, second)] * scrapers
        with Prometheus(tmp_path, targets) as prometheus:
            prometheus.wait_for_scrape()
            scraped = read(prometheus.url, "one")["one"]
    dumped = read_member("one", [folder / "nodes.yaml", folder / "pods.yaml"])

    assert (scraped.problem, scraped.usage_problem) == ("", "")
    # Two pods of one capture ask 10m and 5Mi more at pod level, which kube-state-metrics does not export.
    (expected,) = free_room(dumped).values()
    expected["cpu"] += pod_level * 10
    expected["memory"] += pod_level * 5 * 2**20
    assert free_room(scraped) == {dumped.nodes[0].name: expected}
    assert bound_pods(scraped) == bound_pods(dumped)
    working_sets = re.findall(r'(?m)^container_memory_working_set_bytes\{container="[^"].*\} (\S+)', usage)
    assert scraped.nodes[0].measured["memory"] == pytest.approx(sum(map(float, working_sets)), rel=0.05)


def bound_pods(member):
    return {ref: sum(group.bound.total() for group in groups) for ref, groups in member.pods.items()}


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

    scraped, dumped = (
        read(bed.prometheus.url, "member1")["member1"],
        read_member("member1", [tmp_path / "dump.json"]),
    )
    assert scraped.pods == dumped.pods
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
