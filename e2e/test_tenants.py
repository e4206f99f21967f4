"""One damaged, huge or misdirected object harms only itself, and its status says so."""

import json

import pytest

from e2e.testbed import deployment, holds_for, wait_for
from e2e.testbed.objects import manifest, open_crd
from e2e.user import GENERATED, User, cores, only, selector
from smartprop.api.kinds import BUILT_IN
from smartprop.api.record import ANNOTATION

EVEN = {"member1": 2, "member2": 2}
DAMAGED = [
    json.dumps(
        {"version": 1, "uid": "UID", "step": {"before": {"member1": 4}, "awaits": {}, "held": "member2"}}
    ),
    json.dumps(
        {"version": 1, "uid": "UID", "step": {"before": {"member1": 10**30}, "awaits": {"member2": 1}}}
    ),
    "[" * 100_000 + "]" * 100_000,
]
# The operator with a fault that strikes one workload.
FAULTY = """
import smartprop.planner.plan as planner
from smartprop.cli.main import app
def constrain(policy, info, *rest, real=planner.constrain):
    return 1 / 0 if info.workload.labels.get("cursed") else real(policy, info, *rest)
planner.constrain = constrain
app()
"""


@pytest.fixture
def neighbour(bed):
    return User(bed, bed.namespace())


def test_two_billion_replicas_stall_no_other_workload(bed, user, neighbour, start):
    start(cores(8, 8, 0))
    user.deploy(EVEN)
    user.policy("reserved")
    user.wait_reason("WorkloadNotFound", "reserved")
    with user.keeping_pods():
        user.apply(*(deployment(name, 2_000_000_000) for name in ("huge", "reserved")))
        user.policy("huge")
        user.scale(2_000_000_000)
        for name in ("huge", "reserved", "web"):
            assert "the limit is 100,000" in user.wait_reason("TooManyReplicas", name)
        neighbour.deploy(EVEN)
        assert user.generated("huge") is None
        assert bed.split(user.namespace, "huge") == bed.split(user.namespace, "reserved") == {}
        assert bed.binding(user.namespace, "web")["spec"]["replicas"] == 4
        user.scale(6)
        user.wait_ready({"member1": 3, "member2": 3})


def test_a_damaged_annotation_is_replaced(bed, user, neighbour, start):
    start(cores(8, 8, 0))
    user.deploy(EVEN)
    uid = json.loads(user.generated()["metadata"]["annotations"][ANNOTATION])["uid"]
    with user.keeping_pods():
        for text in (text.replace("UID", uid) for text in DAMAGED):
            patch = {"metadata": {"annotations": {ANNOTATION: text}}}
            bed.api.patch(*GENERATED, user.namespace, "smartprop-deployment-web", patch)
            wait_for(lambda text=text: user.generated()["metadata"]["annotations"][ANNOTATION] != text)
        neighbour.deploy(EVEN)
        user.wait_reason("Placed")


def test_an_error_in_planning_freezes_only_its_workload(bed, user, neighbour, start):
    operator = start(cores(8, 8, 0), program=("-c", FAULTY))
    user.apply(deployment("web", 4, 1), deployment("api", 2, 1))
    user.policy("all", selector())
    user.wait_ready(EVEN)
    with user.keeping_pods():
        bed.api.patch(
            "apps/v1", "Deployment", user.namespace, "web", {"metadata": {"labels": {"cursed": "yes"}}}
        )
        assert "Deployment/web could not be planned" in user.wait_reason("PlanningFailed", "all")
        user.apply(deployment("new", 2, 1))
        wait_for(lambda: len(user.running("new")), equals=2)
        neighbour.deploy({"member1": 2}, placement=only("member1"))
    assert operator.probe("readyz") == "ok"
    assert f"{user.namespace}/Deployment/web could not be planned" in operator.process.output()
    assert 'smartprop_errors_total{part="planning"} 0' not in operator.probe("metrics")


@pytest.mark.parametrize("source", ["prometheus", "api"])
def test_pods_with_absurd_requests_fill_no_node(bed, user, neighbour, start, source):
    start(cores(4, 4, 0), source=source)
    for name in EVEN:
        bed.members[name].api.apply(deployment("absurd", 1, "1e99", nodeName=f"{name}-node1"), user.namespace)
    user.apply(deployment("web", 2, "1e200"))
    user.policy()
    user.wait_reason("DoesNotFit")
    wait_for(lambda: len(user.running("absurd")), equals=2)
    bed.prometheus.wait_for_scrape()
    holds_for(lambda: len(user.running("absurd")), 3, equals=2)
    neighbour.deploy({"member1": 4, "member2": 4})
    neighbour.wait_reason("Placed")


def test_what_karmada_will_never_propagate_is_not_ready(bed, user, start):
    start(cores(8, 8, 0))
    cases = {
        "misspelt": (selector("web", "Deploymnet"), "UnknownKind", "Write Deployment"),
        "version": (selector("web", "Service", "core/v1"), "UnknownKind", "Write apiVersion v1"),
        "widget": (selector(None, "Widget", "example.com/v1"), "UnknownKind", "install its CRD"),
        "role": (
            selector("view", "ClusterRole", "rbac.authorization.k8s.io/v1"),
            "NotPropagated",
            "cluster-scoped",
        ),
        "lease": (selector(None, "Lease", "coordination.k8s.io/v1"), "NotPropagated", "never propagates"),
    }
    for name, (chosen, reason, words) in cases.items():
        user.policy(name, chosen)
        assert words in user.wait_reason(reason, name)
    assert "Placed" not in dict(user.events())

    for namespace in ("karmada-system", "kube-system"):
        system = User(bed, namespace)
        system.apply(manifest("v1", "ConfigMap", "settings"))
        system.policy("settings", selector("settings", "ConfigMap", "v1"))
        assert f"the namespace {namespace}" in system.wait_reason("NotPropagated", "settings")
        assert bed.binding(namespace, "settings", "ConfigMap") is None

    bed.api.apply(open_crd("example.com", "Widget"))
    user.wait_reason("Placed", "widget")


def test_the_built_in_kinds_are_those_of_a_real_api_server(bed):
    for version, kinds in BUILT_IN.items():
        served = {
            item["kind"]: item["namespaced"] for item in bed.api.resources(version) if "/" not in item["name"]
        }
        assert served and served.items() <= kinds.items()
