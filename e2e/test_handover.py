"""Smart policies are renamed, deleted and restored beside a policy that would take everything."""

import io
import os
import signal
import subprocess
import sys
import tarfile

import pytest

from e2e.testbed import deployment, holds_for, static_policy, wait_for
from e2e.testbed.objects import CLUSTER, manifest
from e2e.user import GENERATED, SMART, cores, only, selector, stateful_set
from tests.shared import ROOT

EVEN = {"member1": 3, "member2": 3}
CONFIG_MAP, SERVICE = ("v1", "ConfigMap"), ("v1", "Service")
SELECTORS = selector("web"), selector("db", "StatefulSet"), selector(None, "ConfigMap", "v1")
RELEASED = "73e9bd2"


def add_catch_all(user):
    policy = static_policy("catch-all", "any", {"member3": 1}, priority=1)
    policy["spec"]["resourceSelectors"] = [selector(), selector(None, "StatefulSet"), SELECTORS[2]]
    user.apply(policy)


def copies(user, kind, name):
    """By member, the UID of the object there."""
    found = {key: member.api.find(*kind, user.namespace, name) for key, member in user.bed.members.items()}
    return {key: item["metadata"]["uid"] for key, item in found.items() if item}


def generated_names(user):
    names = {item["metadata"]["name"] for item in user.bed.api.list(*GENERATED, user.namespace)}
    return names - {"catch-all"}


def held(user):
    return user.generated()["spec"].get("suspension", {}).get("dispatchingOnClusters", {}).get("clusterNames")


def begin_a_held_step(bed, user, **spec):
    """A rollout finds member1 full, so it is held while replicas start in member2, where none gets ready."""
    web = deployment("web", 6, 1)
    web["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}}
    user.deploy({"member1": 6}, workload=web, **spec)
    bed.members["member2"].kubelet.crashing = True
    bed.set_fleet(cores(6, 16, 0))
    web["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "1500m"
    user.apply(web)
    wait_for(lambda: held(user), equals=["member1"])
    wait_for(lambda: bed.pods(user.namespace)["member2"])


def test_a_rename_in_any_order_and_a_restore_keep_every_pod_and_object(bed, user, start):
    operator = start(cores(4, 3, 0))
    placement = only("member1", "member2")
    user.apply(stateful_set("db", 1), manifest(*CONFIG_MAP, "settings"))
    user.policy("v0", *SELECTORS, placement=only("member1"))
    user.wait_ready({"member1": 1}, "db")
    user.policy("v0", *SELECTORS, placement=placement)
    user.apply(deployment("web", 6, 1))
    user.wait_ready(EVEN)
    objects = wait_for(lambda: copies(user, CONFIG_MAP, "settings"), until=lambda found: len(found) == 2)
    bed.set_fleet(cores(4, 3, 16))
    add_catch_all(user)

    def unchanged():
        return (user.running(None), copies(user, CONFIG_MAP, "settings")) == (running, objects)

    running = user.running(None)
    orders = [(first, cascade) for first in (True, False) for cascade in ("background", "foreground")]
    for number, (deletes_first, cascade) in enumerate(orders):
        old, new = f"v{number}", f"v{number + 1}"
        if not deletes_first:
            user.policy(new, *SELECTORS, placement=placement)
            user.wait_reason("Conflict", new)
        bed.kubectl("delete", "spp", old, "-n", user.namespace, f"--cascade={cascade}")
        holds_for(unchanged, 1.5)
        user.policy(new, *SELECTORS, placement=placement)
        user.wait_reason("Placed", new)
        expected = {"smartprop-deployment-web", "smartprop-statefulset-db", f"smartprop-objects-{new}"}
        wait_for(lambda: generated_names(user), equals=expected | {f"smartprop.intake1-{new}"})
        holds_for(unchanged, 1.5)

    # A restore gives the smart policy a new UID, and the operator may come back last.
    operator.process.stop()
    bed.kubectl("delete", "spp", new, "-n", user.namespace, "--cascade=foreground")
    user.policy(new, *SELECTORS, placement=placement)
    holds_for(unchanged, 2)
    operator.restart()
    user.wait_reason("Placed", new)
    assert unchanged()


def test_a_held_step_is_undone_and_again_when_its_policy_goes_without_stopping_a_pod(bed, user, start):
    start(cores(6, 0, 0), "--prometheus-url", bed.prometheus.url, "--handover-seconds", "30")
    begin_a_held_step(bed, user, moves={"readyTimeoutSeconds": 4, "cooldownSeconds": 1})
    with user.keeping_pods(), user.keeping_ready(6):
        wait_for(lambda: (held(user), bed.pods(user.namespace)["member2"]), equals=(None, []))
        user.policy()
        wait_for(lambda: held(user), equals=["member1"])

        user.delete(SMART, "web")
        wait_for(lambda: held(user), 25, equals=None)
        wait_for(user.generated, equals=None)
        assert "suspension" not in bed.binding(user.namespace, "web")["spec"]
        assert bed.split(user.namespace, "web") == {"member1": 6}


@pytest.fixture
def released(tmp_path):
    """The last release's operator, from this repository's history."""
    archive = subprocess.run(["git", "archive", RELEASED, "operator"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs commit {RELEASED}, which a shallow clone lacks")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path)
    env = os.environ | {"PYTHONPATH": str(tmp_path / "operator")}
    where = [sys.executable, "-c", "import smartprop; print(smartprop.__file__)"]
    assert str(tmp_path) in subprocess.run(where, env=env, capture_output=True, text=True).stdout
    return env


def test_an_upgrade_in_mid_move_restarts_no_pod_and_makes_a_rename_safe(bed, user, start, released):
    old = start(cores(6, 0, 0), env=released)
    begin_a_held_step(bed, user)
    assert user.generated()["metadata"]["ownerReferences"]
    pods, weights = {pod.uid for pod in user.pods()}, user.generated()["spec"]["placement"]
    with user.keeping_ready(6):
        old.process.signal(signal.SIGTERM)
        start(None)
        wait_for(lambda: "ownerReferences" not in user.generated()["metadata"])
        add_catch_all(user)
        user.policy("renamed", selector("web"))
        user.wait_reason("Conflict", "renamed")
        bed.kubectl("delete", "spp", "web", "-n", user.namespace, "--cascade=foreground")
        user.wait_reason("Moving", "renamed", kind="Moving")
        holds_for(
            lambda: (held(user), user.generated()["spec"]["placement"]), 2, equals=(["member1"], weights)
        )
        assert {pod.uid for pod in user.pods()} == pods

        bed.members["member2"].kubelet.recover()
        wait_for(lambda: (len(user.running() & pods) < 6, held(user)), equals=(True, None))


def test_objects_stay_under_the_pods_of_another_policy(bed, user, start):
    start(cores(4, 4, 0))
    user.apply(manifest(*SERVICE, "db", spec={"ports": [{"port": 80}]}), manifest(*CONFIG_MAP, "db"))
    user.policy("objects", selector(None, "Service", "v1"), selector(None, "ConfigMap", "v1"))
    user.deploy({"member1": 1}, "db", stateful_set("db", 1), placement=only("member1"))

    def in_member1():
        return [copies(user, kind, "db").get("member1") for kind in (SERVICE, CONFIG_MAP)]

    objects = wait_for(in_member1, until=all)
    taints = [{"key": "repair", "effect": "NoExecute"}]
    for name in ("member1", "member3"):
        bed.api.patch(*CLUSTER, None, name, {"spec": {"taints": taints}})
    wait_for(lambda: "member3" not in copies(user, SERVICE, "db"))
    holds_for(in_member1, 9, equals=objects)
    user.delete(("apps/v1", "StatefulSet"), "db")
    user.delete(SMART, "db")
    wait_for(in_member1, equals=[None, None])
