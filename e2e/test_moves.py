"""Moves start their replacements first, judged by every change to the members' pods."""

import random
import signal
import time
from collections import Counter

import pytest
import yaml

from e2e.lows import Lows
from e2e.proxy import FaultyProxy
from e2e.testbed import Node, deployment, holds_for, static_policy, wait_for
from e2e.testbed.kubelet import STOP_SECONDS
from e2e.testbed.objects import CLUSTER
from e2e.user import DEPLOYMENT, GENERATED, SERVICE_ACCOUNT, User, cores, grant_permissions, selector
from smartprop.api.propagation import is_duplicated
from tests.shared import shared

ROOMY = {f"member{number}": [Node(64, 256)] * 4 for number in (1, 2, 3)}
# The split before member1 is drained into member2, and the writes that it takes.
SEQUENCES = {
    "alone": ({"member1": 1}, 2),
    "steps": ({"member1": 4, "member2": 2}, 5),
    "other": ({"member1": 1, "member2": 2}, 3),
    "loan": ({"member1": 1, "member3": 5}, 3),
    "copy": ({"member1": 1, "member3": 1}, 3),
}


def slow_down(bed):
    seconds = 10 if bed.real else 3
    for member in bed.members.values():
        member.kubelet.start_seconds = seconds
    return seconds


def taint(bed, name, effect):
    bed.api.patch(*CLUSTER, None, name, {"spec": {"taints": [{"key": "maintenance", "effect": effect}]}})


def in_transit(user):
    specs = {item["metadata"]["name"]: item["spec"] for item in user.bed.api.list(*GENERATED, user.namespace)}
    return [name for name, spec in specs.items() if "suspension" in spec or is_duplicated(spec["placement"])]


def new_image(user, name):
    template = {"metadata": {"annotations": {"image": "next"}}}
    user.bed.api.patch(*DEPLOYMENT, user.namespace, name, {"spec": {"template": template}})


@pytest.mark.parametrize(
    ("file", "namespace_name"),
    [
        ("online-boutique/kubernetes-manifests.yaml", "boutique"),
        ("sock-shop/complete-demo.yaml", "sock-shop"),
    ],
)
def test_a_real_application_is_drained_with_no_dip(bed, start, file, namespace_name):
    objects = [item for item in yaml.safe_load_all(shared(f"data/manifests/{file}").read_text()) if item]
    wanted = {item["metadata"]["name"]: 1 for item in objects if item["kind"] == "Deployment"}
    start(ROOMY | {"member2": [], "member3": []}, source="api")
    user = User(bed, bed.namespace(namespace_name))
    user.policy("all", selector(), *(selector(None, kind, "v1") for kind in ("Service", "ServiceAccount")))
    user.apply(*(item for item in objects if item["kind"] != "Namespace"))
    user.wait_ready({"member1": len(wanted)}, None)
    bed.set_fleet(ROOMY)
    slow_down(bed)
    with Lows(bed, user.namespace) as lows:
        taint(bed, "member1", "NoExecute")
        wait_for(lambda: (bed.pods(user.namespace)["member1"], in_transit(user)), equals=([], []))
    assert lows.fewest == lows.ready() == wanted


@pytest.mark.parametrize("full", [(1, 0, 0), (1, 1, 1)])
def test_a_rollout_in_full_clusters_finishes_with_no_dip(bed, user, start, full):
    start(cores(*full), source="api")
    user.deploy({f"member{number}": 1 for number, size in enumerate(full, 1) if size})
    old = user.running()
    bed.set_fleet(cores(*full[:2], 8))
    slow_down(bed)
    with Lows(bed, user.namespace) as lows:
        new_image(user, "web")
        wait_for(lambda: (old & user.running(), in_transit(user)), equals=(set(), []))
        wait_for(lambda: (len(user.running()), len(user.pods())), equals=(len(old), len(old)))
    assert lows.fewest == {"web": len(old)}


@pytest.mark.parametrize("split", [{"member1": 1}, {"member1": 2, "member2": 2}])
def test_a_workload_that_must_not_run_twice_starts_no_pod_beside_one_that_is_ending(bed, user, start, split):
    start(cores(split["member1"], split.get("member2", 0), 0), source="api")
    replicas = sum(split.values())
    workload = deployment("web", replicas, 1, annotations={STOP_SECONDS: "4"})
    workload["spec"]["strategy"] = {"type": "Recreate"}
    user.deploy(split, workload=workload, moves={"maxUnavailable": 1 if replicas > 1 else "100%"})
    bed.set_fleet(cores(2, 8, 0))
    with Lows(bed, user.namespace) as lows:
        taint(bed, "member1", "NoExecute")
        user.wait_ready({"member2": replicas})
    assert lows.most_pods == replicas
    user.wait_reason("Placed")
    assert not in_transit(user) and "MoveUndone" not in dict(user.events())


def test_a_step_that_fails_leaves_the_old_pod_and_a_warning(bed, user, start):
    start(cores(1, 0, 0), source="api")
    user.deploy({"member1": 1}, moves={"readyTimeoutSeconds": 20})
    bed.set_fleet(cores(1, 4, 0))
    bed.members["member2"].kubelet.crashing = True
    with user.keeping_pods():
        taint(bed, "member1", "NoExecute")
        cause = "the new replicas were not ready in member2 within 20 s (container app keeps exiting)"
        undone = "MoveUndone", f"Deployment/web: {cause}."
        wait_for(lambda: undone in user.events())
        user.wait_ready({"member1": 1})


def test_a_kill_after_each_write_and_a_change_in_each_state_lose_no_pod(bed, user, start):
    """Each life of the operator may write each policy once. The changes come while it is dead."""
    cases = [
        (sequence, change, writes)
        for sequence, (_, most) in SEQUENCES.items()
        for change in ("up", "down", "image")
        for writes in range(1, most + 1)
    ]
    cases = {"-".join(map(str, case)): case for case in cases[:: 1 if bed.real else 5]}
    cases |= {name: (name, None, 0) for name in SEQUENCES}
    replicas = {name: sum(SEQUENCES[case[0]][0].values()) for name, case in cases.items()}
    grant_permissions(bed)
    with FaultyProxy(bed) as proxy:
        operator = start(ROOMY, kubeconfig=bed.kubeconfig_for(service_account=SERVICE_ACCOUNT, url=proxy.url))
        _adopt(user, {name: SEQUENCES[case[0]][0] for name, case in cases.items()})
        seconds, least, written, this_life = slow_down(bed), dict(replicas), Counter(), set()

        def once_a_life(request):
            name = request.path.partition("/smartprop-deployment-")[2]
            if request.method != "PATCH" or not name:
                return None
            if name in this_life:
                return 409
            # Counted here, since a write can arrive after its sender was killed.
            this_life.add(name)
            written[name] += 1
            return None

        with Lows(bed, user.namespace) as lows:
            operator.process.signal(signal.SIGKILL)
            taint(bed, "member3", "NoSchedule")
            taint(bed, "member1", "NoExecute")
            proxy.fault = once_a_life
            unchanged = {name for name, case in cases.items() if case[1]}
            for _ in range(40):
                if not unchanged:
                    break
                this_life.clear()
                operator.restart()
                operator.process.wait_until(lambda: operator.probe("readyz") == "ok")
                deadline = time.monotonic() + seconds + 6
                while this_life < cases.keys() and time.monotonic() < deadline:
                    time.sleep(0.1)
                operator.process.signal(signal.SIGKILL)
                for name in [name for name in unchanged if written[name] >= cases[name][2]]:
                    unchanged.remove(name)
                    replicas[name] = _change(user, name, cases[name][1], replicas[name])
                    least[name] = min(least[name], replicas[name])
            assert not unchanged
            proxy.fault = lambda request: None
            operator.restart()
            wait_for(lambda: (bed.pods(user.namespace)["member1"], in_transit(user)), 240, equals=([], []))
            wait_for(lows.ready, equals=replicas)
    assert {name: count for name, count in lows.fewest.items() if count < least[name]} == {}


def _adopt(user, splits):
    for name, split in splits.items():
        workload = deployment(name, sum(split.values()))
        workload["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": 0}}
        user.apply(workload, static_policy(name, name, split))
    total = sum(sum(split.values()) for split in splits.values())
    wait_for(lambda: len(user.running(None)), equals=total)
    user.policy("all", selector())
    wait_for(lambda: all(map(user.generated, splits)))
    for name in splits:
        user.delete(GENERATED, name)
    user.wait_reason("Placed", "all")


def _change(user, name, change, replicas):
    if change == "image":
        new_image(user, name)
        return replicas
    user.scale(scaled := replicas + 2 if change == "up" else max(replicas - 1, 1), name)
    return scaled


def test_added_replicas_are_placed_anew_and_a_restless_autoscaler_stops_no_ready_pod(bed, user, start):
    start(cores(16, 0, 0), source="api")
    user.deploy({"member1": 4})
    bed.set_fleet(cores(16, 16, 16))
    slow_down(bed)
    taint(bed, "member1", "NoSchedule")
    wait_for(lambda: len(user.generated()["spec"]["placement"]["clusterAffinity"]["clusterNames"]), equals=2)
    rng = random.Random(0)
    with Lows(bed, user.namespace) as lows:
        for replicas in (12, 4, 10, 16, 6, 4):
            user.scale(replicas)
            time.sleep(rng.uniform(2.5, 4))
        user.scale(12)
        # If added pods got ready in time, a scale-down will have taken member1's in their place.
        wait_for(lambda: (len(user.running()), user.ready().get("member1", 0) <= 4), equals=(12, True))
    assert lows.fewest == {"web": 4}
    wait_for(lambda: in_transit(user), equals=[])


def test_a_held_cluster_keeps_its_copy_and_its_count(bed, user, start):
    start(cores(16, 16, 0), source="api")
    user.deploy({"member1": 2, "member2": 2})
    user.policy(suspension={"dispatchingOnClusters": {"clusterNames": ["member1"]}})
    wait_for(lambda: "suspension" in bed.binding(user.namespace, "web")["spec"])

    def held():
        return {pod.uid for pod in bed.pods(user.namespace)["member1"] if pod.ready}

    pods = held()
    new_image(user, "web")
    for replicas, split in [
        (9, {"member1": 2, "member2": 7}),
        (3, {"member1": 2, "member2": 1}),
        (1, {"member1": 2}),
        (9, {"member1": 2, "member2": 7}),
    ]:
        user.scale(replicas)
        user.wait_ready(split)
    holds_for(held, 1, equals=pods)
    # At this ratio Karmada gives the only replica to member2, and deletes the held copy.
    with Lows(bed, user.namespace) as lows:
        user.scale(1)
        user.wait_ready({"member2": 1})
        user.scale(3)
        user.wait_ready({"member2": 3})
    assert lows.fewest == {"web": 1}
