"""Other projects' kinds, beside a fleet-wide catch-all."""

import contextlib
import json
import shlex

from e2e.lows import Lows
from e2e.operators import (
    CACHE,
    CLONE_SET,
    PYTORCH_JOB,
    cache,
    cache_interpreter,
    clone_set,
    installed,
    pytorch_job,
)
from e2e.testbed import RUN_SECONDS, Node, deployment, holds_for, wait_for
from e2e.testbed.objects import CLUSTER, job, manifest
from e2e.user import SERVICE_ACCOUNT, selector, smartprop

# member1 has the most cores, and no node for a pod of three.
FLEET = {"member1": [Node(2, 16)] * 12, "member2": [Node(8, 32)] * 2, "member3": [Node(4, 32)] * 2}
# Karmada looks for new kinds every 30 s.
DISCOVERY = 120


def of_kind(kind, name=None):
    return selector(name, kind[1], kind[0])


def test_three_kinds_land_where_they_fit_and_are_drained(bed, user, start):
    with contextlib.ExitStack() as stack:
        for kind in (CACHE, CLONE_SET, PYTORCH_JOB):
            stack.enter_context(
                installed(bed, kind, bed.members if kind != CLONE_SET else ["member1", "member3"])
            )
        bed.api.apply(cache_interpreter())
        user.catch_all(*map(of_kind, (CACHE, CLONE_SET, PYTORCH_JOB)))
        start(FLEET, source="api")
        user.policy("all", *map(of_kind, (CACHE, CLONE_SET, PYTORCH_JOB)))
        assert "may not read caches.example.com" in user.wait_reason("KindUnreadable", "all")
        kubeconfig = bed.kubeconfig_for(service_account=SERVICE_ACCOUNT)
        checks = json.loads(smartprop("doctor", "--kubeconfig", kubeconfig, "-o", "json").stdout)["checks"]
        for command in next(each["fix"] for each in checks if each["name"] == "Cache").split(" && "):
            bed.kubectl(*shlex.split(command)[1:])

        user.apply(pytorch_job("train", 1, (2, 5), {RUN_SECONDS: "25"}), clone_set("clones", 2, 3))
        user.wait_ready({"member2": 3}, "train", DISCOVERY)
        user.wait_ready({"member3": 2}, "clones", DISCOVERY)
        wait_for(lambda: user.listed("all", "train")["reason"], equals="Finished")
        user.apply(cache("cache", 4, 3))
        user.wait_ready({"member2": 4}, "cache-server", DISCOVERY)
        user.wait_reason("Placed", "all")
        assert user.listed("all", "cache")["unverified"] == ["pod template"]
        holds_for(user.revisions, 2, equals=user.wait_quiet())

        bed.set_fleet({"member1": [Node(8, 32)] * 3})
        with Lows(bed, user.namespace) as lows:
            for name in ("member2", "member3"):
                bed.api.patch(
                    *CLUSTER, None, name, {"spec": {"taints": [{"key": "drain", "effect": "NoExecute"}]}}
                )
            user.wait_ready({"member1": 4}, "cache-server")
            user.wait_ready({"member1": 2}, "clones")
        assert lows.fewest == {"cache-server": 4, "clones": 2}
        assert {name: len(pods) for name, pods in bed.pods(user.namespace, "train").items() if pods} == {
            "member2": 3
        }


def test_a_crd_that_comes_and_goes_disturbs_nothing_else(bed, user, start):
    start(FLEET)
    user.apply(deployment("web", 2, 3))
    user.policy("all", selector(), of_kind(CLONE_SET))
    user.wait_reason("UnknownKind", "all")
    wait_for(lambda: len(user.running()), equals=2)
    with user.keeping_pods():
        with installed(bed, CLONE_SET, ["member3"]):
            user.apply(clone_set("clones", 1, 1))
            user.wait_ready({"member3": 1}, "clones", DISCOVERY)
            user.wait_reason("Placed", "all")
            bed.api.delete(
                "apiextensions.k8s.io/v1", "CustomResourceDefinition", None, "clonesets.apps.kruise.io"
            )
            user.wait_reason("UnknownKind", "all")
        user.scale(3)
        wait_for(lambda: len(user.running()), equals=3)


def test_kubernetes_own_further_kinds(bed, user, start):
    """Through Prometheus, which names a pod's owner in a way of its own."""
    start(FLEET)
    template = job("report", 1, 5)["spec"]
    cron = manifest(
        "batch/v1", "CronJob", "report", spec={"schedule": "0 0 1 1 *", "jobTemplate": {"spec": template}}
    )
    pod = manifest("v1", "Pod", "lone", spec=job("lone", 1, 6)["spec"]["template"]["spec"])
    agent = deployment("agent", 1, "10m") | {"kind": "DaemonSet"}
    del agent["spec"]["replicas"]
    objects = cron, pod, agent, deployment("plain-set", 4, 3) | {"kind": "ReplicaSet"}
    user.policy("all", *(selector(None, each["kind"], each["apiVersion"]) for each in objects))
    user.apply(*objects[:-1])
    wait_for(lambda: [each.ready for each in user.pods(None) if each.name == "lone"], equals=[True])
    user.apply(objects[-1])

    def having(kind):
        return [name for name, member in bed.members.items() if member.api.list(*kind, user.namespace)]

    user.wait_ready({"member2": 2, "member3": 2}, "plain-set")
    wait_for(lambda: having(("batch/v1", "CronJob")), equals=["member2"])
    wait_for(lambda: having(("apps/v1", "DaemonSet")), equals=list(bed.members))
    user.wait_reason("Placed", "all")
    holds_for(lambda: user.status("all")["placed"], 5, equals="5/5")
