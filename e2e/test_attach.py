"""Attaching to running clusters. The local bed stands for kind's, with the Prometheus rules of e2e/kind."""

import shutil

import pytest
import yaml

from e2e.testbed import AttachedBed, Node, deployment, free_port, static_policy, wait_for
from e2e.testbed.attached import MARK
from e2e.testbed.programs import program
from smartprop.cluster.clusters import ready_cluster
from smartprop.sources.prometheus.endpoints import Endpoint
from smartprop.sources.prometheus.source import PrometheusSource
from tests.shared import ROOT, members_in

NODE_EXPORTER = {"node_cpu_seconds_total", "node_memory_MemTotal_bytes", "node_memory_MemAvailable_bytes"}


@pytest.fixture
def fleet(bed, tmp_path):
    """The folder that e2e/kind/up.sh leaves."""
    clusters = {"karmada": bed, "host": bed.members["member1"], **bed.members}
    for name, cluster in clusters.items():
        shutil.copy(cluster.kubeconfig, tmp_path / f"{name}.config")
    return tmp_path


def start_kinds_prometheus(bed, fleet):
    shutil.copytree(ROOT / "e2e" / "kind" / "monitoring", fleet, dirs_exist_ok=True)
    targets = [{"targets": [m.exporter.address], "labels": {"cluster": m.name}} for m in bed.members.values()]
    (fleet / "members.yaml").write_text(yaml.safe_dump(targets))
    for member in bed.members.values():
        member.exporter.hidden = NODE_EXPORTER
    address = f"127.0.0.1:{free_port()}"
    (fleet / "prometheus.url").write_text(f"http://{address}\n")
    files = f"--config.file={fleet}/prometheus.yml", f"--storage.tsdb.path={fleet}/data"
    listen = f"--web.listen-address={address}", "--web.enable-admin-api"
    bed.spawn("prometheus", [program("prometheus"), *files, *listen])


def test_clusters_that_are_not_marked_as_disposable_are_refused(fleet):
    with pytest.raises(RuntimeError, match=MARK), AttachedBed(fleet, folder=fleet / "bed"):
        pass


def test_an_attached_bed_adds_and_removes_only_its_own(bed, fleet):
    start_kinds_prometheus(bed, fleet)
    bed.set_fleet({name: [Node(8, 16, name="real")] for name in bed.members})
    member = bed.members["member1"]
    member.api.apply(deployment("system", 1), bed.namespace(MARK))
    wait_for(lambda: bed.ready(MARK), equals={"member1": 1})

    with AttachedBed(fleet, folder=fleet / "bed") as attached:
        attached.set_fleet({"member1": [Node(2, 4)]})
        attached.prometheus.wait_for_scrape()
        seen = members_in(
            PrometheusSource(Endpoint(url=attached.prometheus.url), set()),
            {"member1": ready_cluster("member1")},
        )["member1"]
        assert (seen.problem, seen.usage_problem) == ("", "")

        namespace = attached.namespace("attached")
        attached.api.apply_all([static_policy("web", "web", {"member1": 2}), deployment("web", 2)], namespace)
        wait_for(lambda: [pod.node for pod in member.pods(namespace)], equals=["member1-node1"] * 2)
        with pytest.raises(pytest.skip.Exception, match="outage"):
            attached.take_down("member1")
        attached.reset()

    assert [pod.workload for pod in member.pods()] == ["system"]
    assert [(node["metadata"]["name"], node["spec"]) for node in member.api.list("v1", "Node")] == [
        ("real", {})
    ]
