"""The commands that read a live fleet, and the uninstall that `export` makes safe."""

import json

import pytest
import yaml

from e2e.testbed import deployment, holds_for, static_policy, wait_for
from e2e.testbed.objects import CLUSTER, job, manifest
from e2e.user import (
    DEPLOYMENT,
    GENERATED,
    MIXED_FLEET,
    SERVICE_ACCOUNT,
    cores,
    grant_permissions,
    member_flags,
    selector,
    stateful_set,
)
from smartprop.scheduling.scoring.table import Table
from tests.cli import running
from tests.shared import ROOT

CRD = ROOT / "crds" / "smartpropagationpolicies.yaml"


def smartprop(*arguments, code=0):
    result = running.smartprop(*arguments, fleet=())
    assert result.exit_code == code, result.output
    return result


def by_name(items):
    return {item["name"]: item for item in items}


def doctor(*flags, code):
    return by_name(json.loads(smartprop("doctor", "-o", "json", *flags, code=code).stdout)["checks"])


@pytest.fixture
def restoring_crd(bed):
    yield
    bed.install_crds(ROOT / "crds")


def test_live_answers_under_the_operators_own_permissions(bed, user, start, monkeypatch):
    monkeypatch.setattr("smartprop.offline.dry_run.train", lambda *_: Table.empty())
    start(MIXED_FLEET, source="both")
    user.deploy({"member2": 4, "member3": 2}, workload=deployment("web", 6, 3, "2Gi"))
    user.wait_reason("Placed")
    kubeconfig = bed.kubeconfig_for(service_account=SERVICE_ACCOUNT)
    live = "--kubeconfig", kubeconfig, *member_flags(bed), "--prometheus-url", bed.prometheus.url
    before = user.wait_quiet()

    checks = doctor(*live, code=0)
    assert {name for name, check in checks.items() if check["result"] != "ok"} == set()
    assert "system:serviceaccount:kube-system:smartprop" in checks["RBAC"]["detail"]
    assert checks["member2 API"]["detail"].startswith("2 nodes")
    assert checks["Karmada"]["detail"].startswith("v1.18" if bed.real else "v1.1")

    (policy,) = json.loads(smartprop("explain", f"{user.namespace}/web", "-o", "json", *live).stdout)[
        "policies"
    ]
    clusters = by_name(policy["workloads"][0]["clusters"])
    assert [(item["ready"], item["fit"]) for item in clusters.values()] == [(0, 0), (4, 4), (2, 2)]
    assert "too small (cpu)" in clusters["member1"]["limit"]
    assert clusters["member2"]["data"]["source"] == "memberApi" and not policy["notes"]

    assert "Ready=True (Placed)" in smartprop("explain", "web", "-n", user.namespace, *live).stdout

    room = by_name(json.loads(smartprop("fleet", "-o", "json", *live).stdout)["clusters"])
    assert room["member2"]["resources"]["cpu"] == {
        "allocatable": 16000,
        "requested": 12000,
        "used": 0,
        "stranded": 0,
    }

    what_if = smartprop("plan", "--lose", "member3", "--scale", f"{user.namespace}/web=5", *live, code=1)
    assert what_if.stdout.splitlines()[-1].split()[1:] == ["6", "->", "5", "0", "4", "2", "->", "1", "1"]
    assert user.revisions() == before


def test_doctor_gives_the_fix_for_each_fault(bed, user, restoring_crd):
    bed.members["member2"].exporter.hidden = {"kube_node_status_allocatable"}
    bed.set_fleet({"member1": cores(4)["member1"]})
    bed.members["member2"].set_nodes(cores(4)["member1"])
    wait_for(lambda: bed.cluster("member2")["status"]["nodeSummary"].get("totalNum"), equals=1)
    outdated, _ = yaml.safe_load_all(CRD.read_text())
    del outdated["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"][
        "moves"
    ]
    bed.api.apply(outdated)
    flags = "--kubeconfig", bed.kubeconfig, "--no-member-proxy", "--prometheus-url", bed.prometheus.url
    checks = wait_for(lambda: doctor(*flags, code=1), until=lambda found: found["CRD"]["result"] == "fail")
    assert "lacks spec.moves" in checks["CRD"]["detail"] and "apply -f crds/" in checks["CRD"]["fix"]
    assert "kube_node_status_allocatable" in checks["member2 Prometheus"]["detail"]
    assert "kube-system:smartprop may not list" in checks["Operator's RBAC"]["detail"]
    assert "without smartprop-claims" in checks["Admission rules"]["detail"]
    assert [checks[name]["result"] for name in ("Operator", "member1 Prometheus")] == ["warn", "ok"]

    user.apply(manifest("v1", "ServiceAccount", "nobody"))
    checks = doctor("--kubeconfig", bed.kubeconfig_for(service_account=(user.namespace, "nobody")), code=1)
    assert "nobody may not list smartpropagationpolicies" in checks["RBAC"]["detail"]
    assert f"grant system:serviceaccount:{user.namespace}:nobody what" in checks["RBAC"]["fix"]

    if bed.real:  # The stand-in has no cluster proxy.
        grant_permissions(bed)
        checks = doctor("--kubeconfig", bed.kubeconfig, code=1)
        assert "Karmada may not act as admin in the member" in checks["member1 API"]["detail"]
        assert "bind admin by name" in checks["member1 API"]["fix"]

    host = smartprop("doctor", "--kubeconfig", bed.members["member1"].kubeconfig, code=1)
    assert "Fix: give the kubeconfig of Karmada's API server" in host.stdout


def test_an_uninstall_restarts_no_pod_and_leaves_workloads_scalable(bed, user, start, restoring_crd):
    operator = start(cores(4, 2, 0))
    service = manifest("v1", "Service", "web", spec={"ports": [{"port": 80}]})
    user.apply(service, deployment("web", 6, 1), deployment("idle", 0, "10m"), job("train", 2, 0))
    user.apply(stateful_set("db", 2, 0))
    others = selector(kind="StatefulSet"), selector("web", "Service", "v1"), selector(None, "Job", "batch/v1")
    user.policy("shop", selector(), *others, placement={"clusterAffinity": {"exclude": ["member3"]}})
    user.wait_ready({"member1": 4, "member2": 2})
    wait_for(lambda: len(user.running(None)), equals=10)
    user.wait_reason("Placed", "shop")
    bed.set_fleet(cores(16, 16, 16))
    greedy = static_policy("greedy", "web", {"member3": 1}, priority=5)
    user.apply(greedy)
    taint = {"key": "maintenance", "effect": "NoSchedule"}
    bed.api.patch(*CLUSTER, None, "member2", {"spec": {"taints": [taint]}})
    pinned, pods = user.generated("train", "job"), user.running(None)

    operator.process.stop()
    kubeconfig = bed.kubeconfig_for(service_account=SERVICE_ACCOUNT)
    bed.kubectl("apply", "-f", "-", input=smartprop("export", "--kubeconfig", kubeconfig).stdout)
    bed.kubectl("delete", "smartpropagationpolicies", "--all", "--all-namespaces")
    bed.kubectl("delete", "propagationpolicies", "--all-namespaces", "-l", "smartprop.io/owner-kind")
    exported = "deployment-idle", "deployment-web", "objects-shop", "statefulset-db"
    left = [*(f"exported-{name}" for name in exported), "greedy", "smartprop-job-train"]
    wait_for(
        lambda: [item["metadata"]["name"] for item in bed.api.list(*GENERATED, user.namespace)], equals=left
    )
    bed.kubectl("delete", "-f", str(ROOT / "crds"))
    bed.kubectl("delete", "--ignore-not-found", "-k", str(ROOT / "manifests" / "karmada"))

    def holder(*kind):
        metadata = bed.api.get(*kind, user.namespace, "web")["metadata"]
        return metadata["annotations"]["propagationpolicy.karmada.io/name"]

    wait_for(lambda: [holder(*DEPLOYMENT), holder("v1", "Service")], equals=left[1:3])
    holds_for(lambda: user.running(None), 3, equals=pods)
    assert user.generated("train", "job") == pinned
    assert all(
        bed.members[name].api.find("v1", "Service", user.namespace, "web") for name in ("member1", "member2")
    )

    user.scale(9)
    user.scale(2, "idle")
    bed.api.patch("apps/v1", "StatefulSet", user.namespace, "db", {"spec": {"replicas": 3}})
    user.wait_ready({"member1": 6, "member2": 3})
    user.wait_ready({"member1": 2}, "idle")
    wait_for(lambda: list(user.ready("db").values()), equals=[3])
    assert pods <= user.running(None)
