"""Members' APIs as a source: through the proxy on real Karmada, and by contexts on the stand-in."""

import copy

import pytest

from e2e.proxy import FaultyProxy
from e2e.testbed import Node, deployment, holds_for, wait_for
from e2e.user import (
    MIXED_FLEET,
    SERVICE_ACCOUNT,
    cores,
    grant_member_access,
    grant_permissions,
    member_flags,
    member_kubeconfig,
    selector,
)
from smartprop.cli.input.connection import Connection
from smartprop.offline.preview import preview
from smartprop.sources.live import read_live
from smartprop.sources.member.routes import READER

ALL = ["member1", "member2", "member3"]
MEMBER_BINDING = "rbac.authorization.k8s.io/v1", "ClusterRoleBinding", None, "smartprop-member-reader"


def sources(user):
    return user.status().get("sources")


def test_it_runs_with_no_prometheus_and_follows_members_as_they_change(bed, user, start):
    operator = start(cores(2, 2, 0), source="api")
    user.deploy({"member1": 2, "member2": 2})
    user.wait_reason("Healthy", kind="Degraded")
    assert sources(user) == {"memberApi": ALL}

    with user.keeping_pods():
        user.scale(6)
        user.wait_reason("DoesNotFit")
        bed.members["member3"].set_nodes([Node(4, 64)])
        # Sooner than a quiet watch would prove by itself that it is newer than our last write.
        user.wait_ready({"member1": 2, "member2": 2, "member3": 2}, timeout=20)
    user.wait_reason("Placed")
    holds_for(user.revisions, 2, equals=user.wait_quiet())
    assert operator.process.output().count("watching its API") == 3


def test_each_cluster_uses_its_api_once_permitted_and_usage_still_comes_from_prometheus(bed, user, start):
    bed.members["member1"].exporter.memory_usage = bed.members["member1"].exporter.cpu_usage = 0.7
    operator = start({name: [Node(8, 16)] * 2 for name in bed.members}, source="both", wait=False)
    operator.process.stop()
    bed.members["member2"].api.delete(*MEMBER_BINDING)
    operator.process.start()
    user.deploy({"member2": 3, "member3": 3}, workload=deployment("web", 6, 1, "2Gi"))
    user.wait_reason("Healthy", kind="Degraded")
    assert sources(user) == {"memberApi": ["member1", "member3"], "prometheus": ["member2"]}

    generated = user.generated()["metadata"]["generation"]
    grant_member_access(bed, bed.members["member2"])
    wait_for(lambda: sources(user), equals={"memberApi": ALL})
    assert user.generated()["metadata"]["generation"] == generated
    manifests = "member" if bed.real else "member-direct"
    assert operator.process.output().count(f"apply manifests/{manifests} to the member") == 1


def test_a_watch_gap_is_mended_and_a_lost_api_gives_way_to_prometheus(bed, user, start):
    member = bed.members["member1"]
    with FaultyProxy(bed, member.url) as proxy:
        contexts = member_kubeconfig(bed, {"member1": proxy.url})
        start(cores(4, 0, 0), "--prometheus-url", bed.prometheus.url, "--member-kubeconfig", contexts)
        user.deploy({"member1": 4})
        wait_for(lambda: sources(user), equals={"memberApi": ALL})
        proxy.deaf = True
        member.set_nodes([Node(4, 64), Node(2, 64)])
        proxy.expire_watches()
        user.deploy({"member1": 2}, "next")
        user.wait_reason("Placed", "next")

        proxy.fault = lambda request: 503
        proxy.expire_watches()
        wait_for(lambda: sources(user), equals={"memberApi": ALL[1:], "prometheus": ALL[:1]})
        proxy.fault = lambda request: None
        wait_for(lambda: sources(user), equals={"memberApi": ALL})
    assert "NoMetrics" not in dict(user.events())


def test_both_sources_give_the_same_plan(bed, user):
    grant_permissions(bed)
    # Every member has the label on some node, or Prometheus could not tell that it is exported.
    tainted = Node(8, 32, taints=["batch=yes:NoSchedule"], labels={"disk": "hdd"})
    fleet = copy.deepcopy(MIXED_FLEET)
    fleet["member1"] += [Node(16, 64, cordoned=True), Node(4, 8, labels={"disk": "ssd"})]
    fleet["member2"] += [tainted, Node(16, 64, ready=False)]
    fleet["member3"] += [Node(8, 16, resources={"nvidia.com/gpu": 2}, labels={"disk": "ssd"})]
    for member in bed.members.values():
        member.exporter.node_labels = True
    bed.set_fleet(fleet)
    bed.members["member1"].api.apply(deployment("local", 5, "700m", "1Gi"), user.namespace)
    bed.members["member3"].api.apply(deployment("local", 2, 3, "9Gi"), user.namespace)
    wait_for(lambda: user.ready("local"), equals={"member1": 5, "member3": 2})
    user.apply(
        deployment("large", 3, 5, "4Gi"),
        deployment("small", 14, "500m", "512Mi"),
        deployment("fast", 3, 1, nodeSelector={"disk": "ssd"}),
        deployment("batch", 2, 4, "8Gi", tolerations=[{"key": "batch", "operator": "Exists"}]),
        deployment("huge", 4, 2, "20Gi"),
    )
    user.policy("all", selector())
    bed.prometheus.wait_for_scrape()

    def plan_from(source, **options):
        kubeconfig = bed.kubeconfig_for(service_account=SERVICE_ACCOUNT)
        connection = Connection(kubeconfig, prometheus_urls=[bed.prometheus.url], history_days=0, **options)
        snapshot = read_live(connection.sources()).snapshot
        assert {(member.source, member.problem) for member in snapshot.members.values()} == {(source, "")}
        return [policy["spec"] for policy in preview(snapshot, set(snapshot.policies), 120).policies]

    contexts = member_flags(bed)
    exact = plan_from("memberApi", member_kubeconfig=contexts[1] if contexts else None)
    assert len(exact) == 5
    assert plan_from("prometheus", member_proxy=False) == exact


def test_the_proxy_is_open_to_the_reader_alone_and_only_for_reading(bed):
    if not bed.real:
        pytest.skip("the stand-in has no cluster proxy")
    grant_permissions(bed)
    member_flags(bed)
    operator = ["--kubeconfig", bed.kubeconfig_for(service_account=SERVICE_ACCOUNT)]
    member = "/apis/cluster.karmada.io/v1alpha1/clusters/member1/proxy/api/v1"

    def refusal(*arguments):
        return bed.kubectl(*operator, *arguments, check=False).stderr

    assert refusal("get", "--raw", f"{member}/pods", "--as", READER) == ""
    assert "Forbidden" in refusal("get", "--raw", f"{member}/pods")
    assert "Forbidden" in refusal("get", "--raw", f"{member}/secrets", "--as", READER)
    assert "Forbidden" in refusal("delete", "--raw", f"{member}/nodes/none", "--as", READER)
    granted = bed.members["member1"].api.get(MEMBER_BINDING[0], "ClusterRole", None, "karmada-impersonator")
    assert "system:serviceaccounts" not in str(granted["rules"])
