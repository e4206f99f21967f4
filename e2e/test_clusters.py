"""Clusters that fail, are tainted, leave and join, and moves between them."""

import pytest

from e2e.testbed import START_SECONDS, KarmadaOptions, deployment, holds_for, wait_for
from e2e.testbed.bed import in_parallel
from e2e.testbed.objects import CLUSTER, manifest, refusing
from e2e.user import Operator, cores, only, selector, stateful_set

EVEN = {"member1": 2, "member2": 2, "member3": 2}
QUICK = {"enabled": True, "stableSeconds": 2}


@pytest.fixture(params=[False, True], ids=["stock", "karmada-failover"])
def failover(bed, request):
    if request.param and not bed.real:
        pytest.skip("the stand-in has no failover: set KARMADA_BIN and KARMADA_SRC")
    bed.configure(KarmadaOptions(failover=request.param))


def taint(bed, cluster, effect):
    taints = [{"key": "repair", "effect": effect}] if effect else None
    bed.api.patch(*CLUSTER, None, cluster, {"spec": {"taints": taints}})


def test_an_outage_moves_deployments_leaves_stateful_sets_and_is_undone_by_rebalancing(
    bed, user, start, failover
):
    start(cores(16, 16, 16))
    # Karmada's own view of a member can be stale for a minute after an outage, and fail the first steps back.
    spec = {
        "moves": {"cooldownSeconds": 2, "readyTimeoutSeconds": 10},
        "rebalance": QUICK | {"minGainPoints": 100},
    }
    user.deploy(EVEN, failoverAfterSeconds=600, **spec)
    user.deploy({"member1": 2}, "db", stateful_set("db", 2), placement=only("member1"))
    user.policy("db", selector("db", "StatefulSet"), failoverAfterSeconds=0)
    database = user.running("db")

    bed.take_down("member1")
    assert "2 of 6 replicas in member1, which is not Ready. Failover starts at 2" in user.wait_reason(
        "WaitingForFailover"
    )
    user.scale(9)
    wait_for(
        lambda: bed.split(user.namespace, "web"),
        until=lambda split: split["member1"] == 2 and sum(split.values()) == 9,
    )
    user.policy(failoverAfterSeconds=12, **spec)
    wait_for(lambda: len(user.running()), equals=9)
    assert "spec.stateful.move" in user.wait_reason("ClusterLost", "db")

    bed.bring_up("member1")
    wait_for(
        lambda: (user.ready()["member1"], len(user.running()), bed.split(user.namespace, "web")["member1"]),
        180,
        equals=(2, 9, 2),
    )
    assert user.running("db") == database


def test_most_clusters_lost_at_once_holds_still(bed, user, start):
    start(cores(16, 16, 16))
    user.deploy(EVEN, failoverAfterSeconds=20)
    generation = user.generated()["metadata"]["generation"]
    with user.keeping_pods():
        bed.take_down("member1", wait=False)
        bed.take_down("member2")
        assert "member1, member2" in user.wait_reason("MostClustersLost")
        holds_for(lambda: user.generated()["metadata"]["generation"], 20, equals=generation)
        in_parallel(bed.bring_up, ["member1", "member2"])
        user.wait_reason("Placed")


def test_taints_and_tolerations(bed, user, start, failover):
    start(cores(16, 16, 16))
    user.deploy(EVEN)
    user.deploy({"member1": 1}, "db", stateful_set("db", 1), placement=only("member1"))
    taint(bed, "member1", "NoSchedule")
    tolerant = only("member1", clusterTolerations=[{"key": "repair", "operator": "Exists"}])
    user.deploy({"member1": 2}, "tolerant", placement=tolerant)
    user.deploy({"member2": 2, "member3": 2}, "new")

    with user.keeping_pods("tolerant"), user.keeping_pods("db"), user.keeping_ready(4):
        taint(bed, "member1", "NoExecute")
        user.wait_ready({"member2": 3, "member3": 3})
        user.wait_reason("MoveBlocked", "db")
    movable = {"stateful": {"move": True}, "moves": {"maxUnavailable": "100%"}}
    user.policy("db", selector("db", "StatefulSet"), placement=only("member2"), **movable)
    user.wait_ready({"member2": 1}, "db")


def test_a_cluster_that_leaves_is_replaced_and_one_that_joins_is_used(bed, user, start, failover):
    start(cores(4, 4, 0))
    user.deploy({"member1": 4, "member2": 4})
    kept = {pod.uid for pod in bed.pods(user.namespace)["member2"]}
    bed.unjoin("member1")
    assert "4 of 8" in user.wait_reason("DoesNotFit")
    bed.join("member1")
    wait_for(lambda: bed.split(user.namespace, "web"), equals={"member1": 4, "member2": 4})
    assert kept <= user.running()


def test_a_cluster_that_left_and_joined_while_no_operator_ran_is_used_again(bed, user, start):
    operator = start(cores(4, 4, 0))
    user.deploy({"member1": 4, "member2": 4})
    operator.process.stop()
    bed.unjoin("member1")
    wait_for(lambda: bed.split(user.namespace, "web"), equals={"member2": 8})
    bed.join("member1")
    Operator(bed)
    wait_for(lambda: bed.split(user.namespace, "web"), equals={"member1": 4, "member2": 4})


def test_a_removed_cluster_is_emptied_within_the_budget_and_its_service_goes_last(bed, user, start):
    start(cores(16, 16, 16))
    service = manifest("v1", "Service", "web", spec={"ports": [{"port": 80}]})
    budget = {"minAvailable": 5, "selector": {"matchLabels": {"app": "web"}}}
    user.apply(service, manifest("policy/v1", "PodDisruptionBudget", "web", spec=budget))
    user.deploy(EVEN, workload=deployment("web", 6, 1, annotations={START_SECONDS: "1"}))
    selectors = selector("web"), selector("web", "Service", "v1")
    user.policy("web", *selectors)

    def service_in_member1():
        return bed.members["member1"].api.find("v1", "Service", user.namespace, "web")

    wait_for(service_in_member1)
    with user.keeping_ready(5):
        user.policy("web", *selectors, placement=only("member2", "member3"))
        wait_for(service_in_member1, equals=None)
        assert bed.pods(user.namespace)["member1"] == []
        user.wait_ready({"member2": 3, "member3": 3})


def test_a_rebalance_is_recommended_then_undone_if_it_fails_then_carried_out(bed, user, start):
    start(cores(8, 0, 0))
    user.deploy({"member1": 4})
    bed.set_fleet(cores(8, 8, 0))
    generation = user.generated()["metadata"]["generation"]
    user.policy(rebalance=QUICK, mode="Recommend")
    wait_for(lambda: user.status()["workloads"][0]["target"], equals={"member1": 2, "member2": 2})
    user.policy(rebalance=QUICK, suspend=True)
    user.wait_reason("Suspended")
    assert user.generated()["metadata"]["generation"] == generation

    bed.members["member2"].kubelet.crashing = True
    with user.keeping_ready(3):
        user.policy(rebalance=QUICK, moves={"readyTimeoutSeconds": 4, "cooldownSeconds": 3})
        wait_for(lambda: bed.pods(user.namespace)["member2"][0].phase, equals="Running")
        bed.members["member2"].kubelet.crashing = False
        wait_for(lambda: any(note.startswith("Deployment/web: member1=4 (was") for _, note in user.events()))
        user.wait_ready({"member1": 2, "member2": 2})


def test_a_member_that_refuses_updates_is_emptied_within_the_budget(bed, user, start):
    start(cores(16, 16, 0))
    budget = {"minAvailable": 7, "selector": {"matchLabels": {"app": "web"}}}
    user.apply(manifest("policy/v1", "PodDisruptionBudget", "web", spec=budget))
    web = deployment("web", 8, 1, annotations={START_SECONDS: "1"})
    user.deploy({"member1": 8}, workload=web, placement=only("member1"))
    member = bed.members["member1"]
    member.api.apply_all(refusing("frozen", "apps", "deployments", "UPDATE", "false"))
    wait_for(
        lambda: (
            member.kubectl(
                "label", "deployment/web", "a=b", "-n", user.namespace, "--dry-run=server", check=False
            ).returncode
        )
    )
    web["metadata"]["labels"]["release"] = "next"
    user.apply(web)
    wait_for(lambda: bed.binding(user.namespace, "web")["status"]["aggregatedStatus"][0]["appliedMessage"])
    with user.keeping_ready(7):
        user.policy(placement=only("member2"))
        user.wait_ready({"member2": 8})
