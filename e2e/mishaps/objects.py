"""Rights and other objects that are in a workload's way."""

import pytest

from e2e.testbed import ApiError, deployment, wait_for
from e2e.testbed.objects import manifest
from e2e.user import grant_member_access
from tests.mishaps.table import CLUSTERS, POLICIES, Table

from .scene import NO_RUNNER

MISHAPS = Table()


@MISHAPS.add(
    CLUSTERS,
    "smartprop may not read a member's events",
    "PodsRefused",
    "HTTP 403",
    "Apply manifests/member",
)
def old_member_rights(scene):
    member, role = (
        scene.bed.members["member3"],
        ("rbac.authorization.k8s.io/v1", "ClusterRole", None, "smartprop-member-reader"),
    )
    rules = [rule for rule in member.api.get(*role)["rules"] if "events" not in rule["resources"]]
    member.api.patch(*role, {"rules": rules})
    scene.run(clusters=("member3",), serviceAccountName="runner")
    yield
    grant_member_access(scene.bed, member)
    wait_for(lambda: NO_RUNNER[1] in scene.wait_reason("PodsRefused"))
    scene.edit_pod(serviceAccountName="default")


@MISHAPS.add(
    POLICIES,
    "The Deployment already exists in the member",
    "ApplyFailed",
    "already exists in the cluster",
    "Set spec.conflictResolution to Overwrite",
)
def existing_deployment(scene):
    scene.in_member(deployment("web", 2))
    wait_for(scene.ready, equals={"member1": 2})
    with scene.keeping_pods():
        scene.run()
        yield
        scene.select(conflictResolution="Overwrite")
        scene.wait_reason("Placed")


@MISHAPS.add(
    POLICIES,
    "A ConfigMap already exists in the member",
    "ApplyFailed",
    "ConfigMap/settings cannot be applied in member1",
    "Set spec.conflictResolution to Overwrite",
    "Degraded",
)
def existing_config_map(scene):
    scene.in_member(manifest("v1", "ConfigMap", "settings", data={"from": "member"}))
    scene.run(None, manifest("v1", "ConfigMap", "settings", data={"from": "Karmada"}))
    yield
    scene.select(conflictResolution="Overwrite")
    wait_for(
        lambda: scene.member.api.get("v1", "ConfigMap", scene.namespace, "settings")["data"],
        equals={"from": "Karmada"},
    )


@MISHAPS.add(
    POLICIES,
    "A PodDisruptionBudget stops every drain",
    "BudgetBlocksDrains",
    "allows no eviction in member1",
    "Use maxUnavailable in place of minAvailable",
    "Degraded",
)
def budget_copied_whole(scene):
    def budget(**limit):
        return manifest(
            "policy/v1",
            "PodDisruptionBudget",
            "web",
            spec={"selector": {"matchLabels": {"app": "web"}}, **limit},
        )

    def evict():
        name = next(pod.name for pod in scene.member.pods(scene.namespace))
        eviction = manifest("policy/v1", "Eviction", name, scene.namespace)
        return scene.member.api.request(
            "POST", scene.member.api.path("v1", "Pod", scene.namespace, name, "eviction"), eviction
        )

    scene.run(deployment("web", 4), budget(minAvailable=3), clusters=("member1", "member2"))
    yield
    # A pod that has not started is evicted whatever the budget says.
    wait_for(lambda: len(scene.running()), equals=4)
    with pytest.raises(ApiError, match="disruption budget"):
        evict()
    scene.apply(budget(maxUnavailable=1))
    wait_for(evict)
