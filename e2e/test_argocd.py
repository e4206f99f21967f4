"""The example Applications and the health check, under the real Argo CD."""

import pytest
import yaml

from e2e.testbed import deployment, static_policy, wait_for
from e2e.testbed.argocd import NAMESPACE, ArgoCD, Repository
from e2e.testbed.enclosure import can_enclose
from e2e.testbed.objects import manifest
from e2e.user import DEPLOYMENT, GENERATED, SMART, User, cores, selector
from smartprop.planner.findings import Reason
from tests.shared import ROOT, shared

HEALTH_OF_UNREADY = {
    "Healthy": "WorkloadNotFound UnknownKind HeldByOtherPolicy Conflict",
    "Suspended": "Suspended",
    "Progressing": "Moving Rebalancing Queued WaitingForTurn WaitingForNodes WaitingForKarmada",
    "Degraded": """InvalidSpec WriteRefused NameTaken NewerFormat NoEligibleCluster DuplicatedWorkload
        MostClustersLost ClusterLost DoesNotFit MoveBlocked UnknownCluster RulesConflict RulesUnmet
        PlanningFailed NotPropagated TooManyReplicas WaitingForFailover KindUnreadable
        ApplyFailed PodsRefused Unschedulable""",
}
ONLY_IN_THE_DEGRADED_CONDITION = (
    "NoMetrics ClusterNotReady ReplicasOverridden InvalidAnnotation NoUsageMetrics "
    "PodsFailing BudgetBlocksDrains"
)


class GitOps:
    """Argo CD and a repository, as docs/guides/gitops.md sets them up."""

    def __init__(self, argo, repository):
        self.argo, self.repository = argo, repository
        patch = "--type=merge", "--patch-file", ROOT / "manifests" / "argocd" / "argocd-cm.yaml"
        argo.host.kubectl("-n", NAMESPACE, "patch", "configmap", "argocd-cm", *patch)

    def create(self, example):
        text = (ROOT / "examples" / "argocd" / example).read_text()
        text = text.replace("https://git.example.com/fleet.git", self.repository.url)
        self.argo.host.api.apply_all(yaml.safe_load_all(text))

    def start_shop(self, *objects):
        self.repository.write("apps/shop/all.yaml", *objects)
        self.repository.commit()
        self.create("shop.yaml")

    def push(self, *objects):
        self.repository.write("apps/shop/all.yaml", *objects)
        revision = self.repository.commit()
        self.argo.refresh("shop")
        wait_for(
            lambda: self.argo.status("shop")["operationState"]["syncResult"]["revision"], equals=revision
        )

    def wait_for(self, health, name="shop"):
        def state():
            status = self.argo.status(name)
            return status["sync"]["status"], status["operationState"]["phase"], status["health"]["status"]

        wait_for(state, equals=("Synced", "Succeeded", health))

    def policies(self):
        resources = self.argo.status("shop")["resources"]
        return {item["name"]: item["health"] for item in resources if item["kind"] == SMART[1]}


@pytest.fixture
def gitops(bed, tmp_path):
    crds = sorted(shared("data/argocd-crds").glob("*.yaml"))
    if not can_enclose():
        pytest.skip("Argo CD's controller is run in a network namespace, and `unshare --net` is refused")
    with ArgoCD(bed, bed.members["member3"], crds) as argo:
        yield GitOps(argo, Repository(tmp_path / "fleet"))


def smart_policy(name, wave=0):
    policy = manifest(*SMART, name, spec={"resourceSelectors": [selector(name)]})
    policy["metadata"]["annotations"] = {"argocd.argoproj.io/sync-wave": str(wave)}
    return policy


def test_an_app_stays_synced_through_reweighting_and_shows_what_does_not_fit(bed, gitops, start):
    start(cores(2, 2, 0))
    user, policy = User(bed, "shop"), smart_policy("web", wave=-1)
    gitops.start_shop(policy, deployment("web", 4, 1))
    gitops.wait_for("Healthy")
    bed.kubectl("wait", "-n", "shop", "--for=condition=Ready", "spp/web")
    user.wait_ready({"member1": 2, "member2": 2})

    with user.keeping_pods():
        gitops.push(policy, deployment("web", 6, 1))
        # Argo CD can miss a status that changes as its sync ends, until its next poll minutes later.
        user.wait_reason("DoesNotFit")
        gitops.argo.refresh("shop")
        gitops.wait_for("Degraded")
        message = gitops.policies()["web"]["message"]
        assert message.startswith("DoesNotFit: Deployment/web has no room for 2 of 6")
        synced, generated = gitops.argo.status("shop")["operationState"], user.generated()["metadata"]

        bed.set_fleet(cores(2, 2, 2))
        user.wait_ready({"member1": 2, "member2": 2, "member3": 2})
        gitops.argo.refresh("shop")
        gitops.wait_for("Healthy")
        assert gitops.argo.status("shop")["operationState"] == synced, "self-heal or prune found work"
        assert user.generated()["metadata"]["uid"] == generated["uid"]
        assert user.generated()["metadata"]["generation"] > generated["generation"]

    gitops.push(policy, deployment("web", 7, 1))
    user.wait_reason("DoesNotFit")
    gitops.argo.refresh("shop")
    gitops.wait_for("Degraded")
    gitops.push(policy, deployment("web", 6, 1))
    gitops.wait_for("Healthy")


def test_one_commit_swaps_a_propagation_policy_for_ours_and_restarts_no_pod(bed, gitops, start):
    start(cores(8, 8, 8))
    user, split, web = User(bed, "shop"), {"member1": 4, "member2": 1}, deployment("web", 5, 1)
    gitops.start_shop(static_policy("web", "web", split), web)
    gitops.wait_for("Healthy")
    user.wait_ready(split)

    with user.keeping_pods():
        gitops.push(smart_policy("web"), web)
        user.wait_reason("Placed")
        gitops.wait_for("Healthy")
        assert bed.api.find(*GENERATED, "shop", "web") is None
        claim = bed.api.get(*DEPLOYMENT, "shop", "web")["metadata"]["annotations"]
        assert claim["propagationpolicy.karmada.io/name"] == "smartprop-deployment-web"
        user.wait_ready(split)


def status_with(reason, ready="False", *, behind="Placed", degraded=None, generation=1):
    def condition(kind, status, why):
        when = {"observedGeneration": generation, "lastTransitionTime": "2026-01-01T00:00:00Z"}
        return {"type": kind, "status": status, "reason": why, "message": "Why.", **when}

    limited = (
        condition("Degraded", "True", degraded) if degraded else condition("Degraded", "False", "Healthy")
    )
    workload = {"kind": "Deployment", "name": "web", "replicas": 1, "split": {}, "unplaced": 0}
    return {
        "observedGeneration": generation,
        "conditions": [condition("Ready", ready, reason), limited],
        "workloads": [workload | {"reason": behind}],
    }


def health_cases():
    """A status, its health, and a word of its message."""
    for health, reasons in HEALTH_OF_UNREADY.items():
        yield from ((status_with(reason), health, reason) for reason in reasons.split())
    for reason in ONLY_IN_THE_DEGRADED_CONDITION.split():
        yield status_with("Placed", "True", degraded=reason), "Healthy", reason
    for reason in ("Placed", "Recommended", "Suspended"):
        yield status_with(reason, "True"), "Healthy", reason
    yield {}, "Progressing", "Waiting"
    yield status_with("Placed", "True", generation=0), "Progressing", "Waiting"
    yield status_with("HeldByOtherPolicy", behind="DoesNotFit"), "Degraded", "DoesNotFit"
    yield status_with("WorkloadNotFound", behind="Queued"), "Progressing", "Queued"
    yield status_with("Queued", behind="Finished"), "Progressing", "Queued"


def test_every_reason_has_a_health_case():
    assert set(Reason.__members__) <= {word for *_, word in health_cases()}


def test_argo_cd_installs_the_operator_and_gives_each_status_its_health(bed, gitops):
    bed.set_fleet(cores(0, 0, 2))
    for folder in ("crds", "manifests"):
        gitops.repository.copy(ROOT / folder, folder)
    cases = {f"case{number}": case for number, case in enumerate(health_cases())}
    policies = [smart_policy(name) for name in cases]
    gitops.start_shop(*policies)
    gitops.create("smartprop.yaml")
    for name, (status, *_) in cases.items():
        wait_for(
            lambda n=name, s=status: bed.api.patch(*SMART, "shop", n, {"status": s}, subresource="status")
        )

    def wrong():
        shown = gitops.policies()
        return {
            name: (health, word, shown[name])
            for name, (_, health, word) in cases.items()
            if shown[name]["status"] != health or word not in shown[name]["message"]
        }

    wait_for(wrong, equals={})
    gitops.wait_for("Healthy", "smartprop-karmada")
    gitops.wait_for("Healthy", "smartprop-host")
    assert len(gitops.argo.host.pods("smartprop")) == 2
