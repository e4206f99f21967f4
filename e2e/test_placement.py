"""The main job: apply a policy, and the pods run."""

import json
import signal
import subprocess
import sys

import pytest
import yaml

from e2e.testbed import Node, deployment, holds_for, static_policy, wait_for
from e2e.testbed.objects import condition, manifest
from e2e.user import DEPLOYMENT, GENERATED, MIXED_FLEET, SMART, User, cores, only, selector, stateful_set
from tests.shared import ROOT, shared


def test_pods_go_only_where_a_node_can_hold_them(bed, user, start):
    start(MIXED_FLEET)
    bed.kubectl("apply", "-n", user.namespace, "-f", str(ROOT / "examples" / "shop.yaml"))
    bed.kubectl("wait", "-n", user.namespace, "--for=condition=Ready", "spp/shop", "--timeout=180s")
    user.wait_ready({"member2": 4, "member3": 2}, "frontend")

    generated = user.generated("frontend")
    assert generated["metadata"]["annotations"]["smartprop.io/owner"] == "shop"
    assert generated["spec"]["placement"]["clusterAffinity"]["clusterNames"] == ["member2", "member3"]
    assert ("smartprop", "Apply") in {
        (f["manager"], f["operation"]) for f in generated["metadata"]["managedFields"]
    }
    for member in bed.members.values():
        wait_for(lambda member=member: member.api.find("v1", "Service", user.namespace, "frontend"))
    header, row = bed.kubectl("get", "spp", "-n", user.namespace).splitlines()
    assert header.split() == ["NAME", "READY", "REASON", "PLACED", "SPLIT", "DEGRADED", "MOVING", "AGE"]
    assert row.split()[:-1] == ["shop", "True", "Placed", "6/6", "member2=4", "member3=2", "False", "False"]
    assert ("SplitWritten", "Deployment/frontend: member2=4 member3=2") in user.events()

    bed.prometheus.wait_for_scrape()
    holds_for(user.revisions, 5, equals=user.wait_quiet())
    with user.keeping_pods("frontend"):
        user.delete(SMART, "shop")
        holds_for(lambda: user.generated("frontend"), 2, equals=generated)


@pytest.mark.parametrize(
    ("file", "namespace_name"),
    [
        ("online-boutique/kubernetes-manifests.yaml", "boutique"),
        ("sock-shop/complete-demo.yaml", "sock-shop"),
    ],
)
def test_real_applications_scaled_up_have_every_pod_bound(bed, start, file, namespace_name):
    objects = [item for item in yaml.safe_load_all(shared(f"data/manifests/{file}").read_text()) if item]
    objects = [item for item in objects if item["kind"] != "Namespace"]
    deployments = [item for item in objects if item["kind"] == "Deployment"]
    for item in deployments:
        item["spec"]["replicas"] = 8
    start({"member1": [Node(1, 2)] * 5, "member2": [Node(4, 4)] * 2, "member3": [Node(2, 8)] * 2})
    user = User(bed, bed.namespace(namespace_name))
    user.policy("all", selector(), *(selector(None, kind, "v1") for kind in ("Service", "ServiceAccount")))
    user.apply(*objects)

    wanted = 8 * len(deployments)
    wait_for(lambda: (len(user.running(None)), len(user.pods(None))), equals=(wanted, wanted))
    assert len(user.ready(None)) == 3
    user.wait_reason("Placed", "all")
    assert user.status("all")["placed"] == f"{wanted}/{wanted}"


def test_labels_select_and_a_stateful_set_goes_whole(bed, user, start):
    start(cores(6, 6, 6))
    labels = {
        "labelSelector": {"matchExpressions": [{"key": "app", "operator": "In", "values": ["web", "db"]}]}
    }
    user.apply(deployment("web", 6, 1), stateful_set("db", 3), deployment("other", 1))
    user.policy("both", selector(**labels), selector(None, "StatefulSet", **labels))
    wait_for(lambda: len(user.running(None)), equals=9)
    assert list(user.ready("db").values()) == [3]
    assert len(user.ready("web")) > 1
    assert user.generated("other") is None

    user.delete(DEPLOYMENT, "web")
    wait_for(user.generated, equals=None)


def test_a_cluster_that_is_busy_beyond_its_requests_gets_fewer(bed, user, start):
    bed.members["member1"].exporter.memory_usage = bed.members["member1"].exporter.cpu_usage = 0.7
    start({name: [Node(8, 16)] * 2 for name in bed.members})
    user.apply(deployment("web", 12, 1, "2Gi"))
    user.policy()
    wait_for(lambda: len(user.running()), equals=12)
    assert user.ready().get("member1", 0) <= 1


def test_each_problem_gets_a_condition_and_stops_nothing_else(bed, user, start):
    start(cores(4, 4, 4))
    user.deploy({"member1": 2}, placement=only("member1"))
    user.apply(deployment("held", 2, 1), static_policy("by-hand", "held", {"member2": 2}))
    user.wait_ready({"member2": 2}, "held")
    with user.keeping_pods(None):
        user.apply(deployment("huge", 2, 16), deployment("lost", 1), deployment("fine", 1))
        for name in ("missing", "huge", "held", "fine"):
            user.policy(name)
        user.policy("lost", placement=only("atlantis"))
        user.policy("foreign", selector("fine", namespace="kube-system"))
        user.policy("web", placement=only("membr1", "member3"))

        assert "Deployment/missing does not exist" in user.wait_reason("WorkloadNotFound", "missing")
        assert "1 too small (cpu)" in user.wait_reason("DoesNotFit", "huge")
        assert "PropagationPolicy by-hand" in user.wait_reason("HeldByOtherPolicy", "held")
        assert "atlantis does not exist" in user.wait_reason("NoEligibleCluster", "lost")
        assert "resourceSelectors[0].namespace" in user.wait_reason("InvalidSpec", "foreign")
        assert "no cluster named membr1" in user.wait_reason("UnknownCluster", "web")
        user.wait_reason("Placed", "fine")
        wait_for(lambda: len(user.running("fine")), equals=1)
        holds_for(user.ready, 3, equals={"member1": 2})


def test_a_policy_may_come_before_its_workload_and_a_catch_all(bed, user, start):
    operator = start(MIXED_FLEET)
    user.policy()
    user.wait_reason("WorkloadNotFound")
    user.wait_for_claim_rules()
    operator.process.signal(signal.SIGSTOP)  # So that both are there before the intake.
    user.apply(manifest(*GENERATED, "catch-all", spec={"resourceSelectors": [selector()], "placement": {}}))
    user.apply(deployment("web", 6, 3, "2Gi"), deployment("theirs", 0))
    wait_for(lambda: bed.binding(user.namespace, "theirs"))
    operator.process.signal(signal.SIGCONT)
    user.wait_ready({"member2": 4, "member3": 2})
    assert not bed.members["member1"].api.list("events.k8s.io/v1", "Event", user.namespace)
    assert condition(bed.api.get(*SMART, user.namespace, "web"), "Degraded")["status"] == "False"


def test_plan_reads_live_state_and_its_output_can_be_applied(bed, user, tmp_path):
    bed.set_fleet(MIXED_FLEET)
    file = tmp_path / "web.json"
    file.write_text(json.dumps(deployment("web", 6, 3, "2Gi")))
    command = [sys.executable, "-m", "smartprop", "plan", "-f", file, "-n", user.namespace, "-o", "yaml"]
    live = ["--kubeconfig", bed.kubeconfig, "--prometheus-url", bed.prometheus.url]
    printed = subprocess.run([*command, *live], capture_output=True, text=True, check=True).stdout
    assert user.generated() is None

    bed.kubectl("apply", "-n", user.namespace, "-f", "-", "-f", str(file), input=printed)
    user.wait_ready({"member2": 4, "member3": 2})
