"""The commands of docs/guides, word for word."""

import base64
import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from e2e.reader import Reader
from e2e.testbed import Node, deployment, static_policy, wait_for
from e2e.testbed.objects import manifest, open_crd
from e2e.user import GENERATED, SERVICE_ACCOUNT, SMART, User, cores, member_kubeconfig, selector
from tests.shared import ROOT

POLICY, *SHOP = yaml.safe_load_all((ROOT / "examples" / "shop.yaml").read_text())
# Each member alone holds the example's pods.
FLEET = cores(20, 20, 20)


@pytest.fixture
def reader(bed, tmp_path):
    reader = Reader(bed, tmp_path)
    reader.env["SMARTPROP_PROMETHEUS_URL"] = bed.prometheus.url
    return reader


@pytest.fixture
def user(bed):
    return User(bed, "default")


def test_every_guide_is_followed():
    followed = set(re.findall(r'follow\(\s*"guides/(.*?)"\s*\)', Path(__file__).read_text()))
    assert followed == {page.name for page in (ROOT / "docs" / "guides").iterdir()}


def test_a_running_workload_is_migrated_and_tuned_and_keeps_its_pods(bed, reader, user, start):
    start(FLEET)
    split = {"member1": 3, "member2": 3}
    blog, other = (User(bed, bed.namespace(name)) for name in ("blog", "other"))
    user.apply(static_policy("shop", "frontend", split), *SHOP)
    user.wait_ready(split, "frontend")
    user.catch_all(selector(), cluster="member3")
    for each in (blog, other):
        each.apply(deployment("web", 1))
        each.wait_ready({"member3": 1})

    with user.keeping_pods("frontend"), blog.keeping_pods():
        reader.follow("guides/migrate.md")
        assert blog.generated() and not other.generated()
        assert bed.api.find(*GENERATED, "default", "shop") is None

        reader.follow("guides/choose-clusters.md")
        reader.follow("guides/usage-profiles.md")
        user.wait_reason("Placed", "shop")
        user.wait_reason("Healthy", "shop", "Degraded")
        assert user.status("shop")["workloads"][0]["profile"]["origin"] == "Declared"

        reader.follow("guides/rename.md")
        assert user.generated("frontend")["metadata"]["annotations"]["smartprop.io/owner"] == "store"

    reader.follow("guides/batch.md")
    wait_for(lambda: list(user.ready("report").values()), equals=[2])


def test_the_operator_delivers_what_was_assessed_before_it_was_installed(bed, reader, user, start):
    bed.set_fleet({"member1": [Node(2, 8)] * 4, "member2": [Node(8, 32)], "member3": [Node(4, 16)] * 2})
    user.catch_all(selector(), weights=dict.fromkeys(bed.members, 1))
    user.apply(deployment("web", 9, 1, "1Gi"))
    user.wait_ready(dict.fromkeys(bed.members, 3))
    user.apply(deployment("search", 3, 2, "1Gi"), deployment("db", 1, 7, "1Gi"))
    wait_for(lambda: (len(user.pods(None)), len(user.running(None))), equals=(13, 12))
    wait_for(lambda: [_ready_in(bed.binding("default", name)) for name in ("web", "search")], equals=[9, 3])
    reader.env["SMARTPROP_MEMBER_KUBECONFIG"] = str(member_kubeconfig(bed))
    del reader.env["SMARTPROP_PROMETHEUS_URL"]
    bed.kubectl("delete", "-f", str(ROOT / "crds"))
    try:
        assert "Of 1 Pending replicas, 0 would run once adopted, and 1 with" in reader.follow(
            "guides/assess.md"
        )
    finally:
        bed.install_crds(ROOT / "crds")
    promised = json.loads((reader.dir / "assessment.json").read_text())["rebalanced"]
    assert (promised["running"], promised["pending"]) == (13, 0)

    start(None, source="api")
    user.policy("all", selector(), rebalance={"enabled": True})
    wait_for(lambda: [user.generated(name) for name in ("web", "search", "db")], until=all)
    bed.kubectl("delete", "clusterpropagationpolicy", "catch-all")
    wait_for(lambda: user.ready("db") and len(user.running(None)), equals=13)


def _ready_in(binding):
    return sum(each["status"].get("readyReplicas", 0) for each in binding["status"]["aggregatedStatus"])


def test_an_application_is_gathered_in_one_cluster(bed, reader, user, start):
    start(FLEET)
    user.apply(POLICY, *SHOP)
    user.wait_ready({"member1": 2, "member2": 2, "member3": 2}, "frontend")
    with user.keeping_ready(6, "frontend"):
        reader.follow("guides/applications.md")
        wait_for(lambda: list(user.ready("frontend").values()), equals=[6])


def test_one_policy_serves_a_labelled_namespace(bed, reader, user, start):
    start(FLEET)
    user.apply(*SHOP)
    try:
        assert "default/Deployment/frontend: 6 x" in reader.follow("guides/fleet.md")
    finally:
        bed.api.patch("v1", "Namespace", None, "default", {"metadata": {"labels": {"placement": None}}})


def test_a_fleet_is_inspected_drained_and_rebalanced(bed, reader, user, start):
    start(FLEET)
    shutil.copy(bed.kubeconfig_for(service_account=SERVICE_ACCOUNT), reader.dir / "smartprop.config")
    user.apply(POLICY, *SHOP)
    user.wait_ready({"member1": 2, "member2": 2, "member3": 2}, "frontend")

    assert "6 -> 8" in reader.follow("guides/preview.md")
    reader.follow("guides/prometheus.md")

    with user.keeping_ready(6, "frontend"):
        assert "member3 is drain" in reader.follow("guides/drain.md")
        user.wait_ready({"member1": 3, "member2": 3}, "frontend")
    assert "member3=2" in reader.follow("guides/rebalance.md")

    assert "What stops more" in reader.follow("guides/troubleshoot.md")
    spec = bed.api.get(*SMART, "default", "shop")["spec"]
    assert spec["rebalance"]["enabled"] and spec["suspend"]


def test_a_member_is_read_directly(bed, reader):
    bed.set_fleet(FLEET)
    (reader.dir / "member1-ca.crt").write_bytes(base64.b64decode(bed.credentials.ca_base64))
    printed = reader.follow("guides/pull-mode.md")
    assert "memberApi" in printed.rpartition("member1")[2].partition("member2")[0]


def test_the_host_gets_monitoring_and_the_health_check(reader):
    host = reader.host
    host.install_crds(open_crd("monitoring.coreos.com", kind) for kind in ("PodMonitor", "PrometheusRule"))
    host.api.apply_all(manifest("v1", "Namespace", name) for name in ("smartprop", "observability", "argocd"))
    host.api.apply(manifest("v1", "ConfigMap", "argocd-cm", "argocd"))

    reader.follow("guides/monitor.md")
    reader.follow("guides/gitops.md")
    network = yaml.safe_load((ROOT / "manifests" / "host" / "network.yaml").read_text())
    admitted = network["spec"]["ingress"][0]["from"][-1]["namespaceSelector"]["matchLabels"]
    labels = host.api.get("v1", "Namespace", None, "observability")["metadata"]["labels"]
    assert admitted.items() <= labels.items()
    assert host.api.get("v1", "ConfigMap", "argocd", "argocd-cm")["data"]
