"""Workloads that are adopted, scaled and rolled out."""

from e2e.testbed import CRASH, START_SECONDS, Node, deployment, holds_for, static_policy, wait_for
from e2e.testbed.objects import POLICY_API, manifest
from e2e.user import DEPLOYMENT, GENERATED, SMART, cores, only, selector

CLUSTER_POLICY = POLICY_API, "ClusterPropagationPolicy"
LOPSIDED = {"member1": 4, "member2": 1}


def holder(bed, user, name="web"):
    annotations = bed.api.get(*DEPLOYMENT, user.namespace, name)["metadata"].get("annotations", {})
    return annotations.get("propagationpolicy.karmada.io/name")


def test_adoption_restarts_no_pod_whichever_policy_goes_first(bed, user, start):
    start(cores(16, 16, 16))
    for name in ("early", "late"):
        user.apply(deployment(name, 5, 1), static_policy(name, name, LOPSIDED))
        user.wait_ready(LOPSIDED, name)
    with user.keeping_pods(None):
        user.policy("early")
        assert "held by PropagationPolicy early" in user.wait_reason("HeldByOtherPolicy", "early")
        user.scale(10, "early")
        user.wait_ready({"member1": 8, "member2": 2}, "early")
        for name in ("early", "late"):
            user.delete(GENERATED, name)
        wait_for(lambda: holder(bed, user, "late"), equals=None)
        user.policy("late")
        for name in ("early", "late"):
            user.wait_reason("Placed", name)
            wait_for(lambda name=name: holder(bed, user, name), equals=f"smartprop-deployment-{name}")
        holds_for(lambda: user.ready(None), 2, equals={"member1": 12, "member2": 3})


def test_a_duplicating_catch_all_is_named_and_its_way_out_keeps_every_pod(bed, user, start):
    start(cores(8, 8, 8))
    everything = {"resourceSelectors": [selector(namespace=user.namespace)], "placement": {}}
    bed.api.apply(manifest(*CLUSTER_POLICY, "catch-all", spec=everything))
    user.apply(deployment("web", 2, 1), deployment("spare", 3, 1))
    wait_for(lambda: len(user.running(None)), equals=15)
    with user.keeping_pods():
        user.policy()
        user.policy("spare", adoptDuplicated=True)
        message = user.wait_reason("DuplicatedWorkload")
        assert "6 pods run, and dividing it leaves 2" in message
        assert "catch-all or run smartprop adopt --duplicated, then scale it to 6" in message
        assert "ClusterPropagationPolicy catch-all" in user.wait_reason("HeldByOtherPolicy", "spare")
        assert user.generated() is None

        bed.api.delete(*CLUSTER_POLICY, None, "catch-all")
        user.wait_ready(dict.fromkeys(bed.members, 1), "spare")
        user.scale(6)
        user.wait_reason("Placed")
        holds_for(user.ready, 2, equals=dict.fromkeys(bed.members, 2))


def test_two_smart_policies_hand_a_workload_over_in_place(bed, user, start):
    start(cores(4, 4, 0))
    user.deploy({"member1": 2, "member2": 2})
    uid = user.generated()["metadata"]["uid"]
    with user.keeping_pods():
        user.policy("rival", selector("web"), priority=10)
        assert "SmartPropagationPolicy web" in user.wait_reason("Conflict", "rival")
        user.policy("web", selector("another"))
        user.wait_reason("Placed", "rival")
        assert user.generated()["metadata"]["uid"] == uid
        user.delete(SMART, "web")
        holds_for(
            lambda: user.generated()["metadata"]["annotations"]["smartprop.io/owner"], 2, equals="rival"
        )


def test_scaling_keeps_the_running_pods_and_places_the_added_ones(bed, user, start):
    operator = start(cores(3, 3, 0))
    user.deploy({"member1": 2, "member2": 2})
    bed.set_fleet(cores(3, 3, 16))
    operator.wait_for_news()
    with user.keeping_pods():
        user.scale(12)
        user.wait_ready({"member1": 2, "member2": 2, "member3": 8})
    user.scale(0)
    user.wait_ready({})
    user.scale(4)
    wait_for(lambda: len(user.running()), equals=4)


def test_a_scale_down_that_keeps_pending_pods_is_repaired(bed, user, start):
    start(cores(8, 0.5, 0))
    user.apply(deployment("web", 10, 1), static_policy("old", "web", {"member1": 8, "member2": 2}))
    wait_for(user.ready, equals={"member1": 8})
    user.policy()
    user.wait_reason("HeldByOtherPolicy")
    user.delete(GENERATED, "old")
    assert "2 of 10" in user.wait_reason("DoesNotFit")
    user.scale(8)
    wait_for(lambda: bed.split(user.namespace, "web"), equals={"member1": 8})
    user.wait_ready({"member1": 8})


def test_replicas_that_cannot_start_move_but_unhealthy_ones_stay(bed, user, start):
    """member1 lacks a label that Prometheus does not show, and member2's quota on limits is used up."""
    start(
        {
            "member1": [Node(8, 64)],
            **{name: [Node(8, 64, labels={"disk": "ssd"})] for name in ("member2", "member3")},
        }
    )
    quota = manifest("v1", "ResourceQuota", "limits", spec={"hard": {"limits.cpu": "500m"}})
    bed.members["member2"].api.apply(quota, user.namespace)
    wait_for(
        lambda: bed.members["member2"].api.get("v1", "ResourceQuota", user.namespace, "limits")["status"][
            "hard"
        ]
    )
    web = deployment("web", 6, 1, nodeSelector={"disk": "ssd"})
    web["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"cpu": "1"}
    user.apply(
        web,
        deployment("crash", 2, annotations={CRASH: "true"}),
        deployment("slow", 2, annotations={START_SECONDS: "600"}),
    )
    user.policy()
    user.policy("unhealthy", selector("crash"), selector("slow"), placement=only("member1", "member3"))

    user.wait_ready({"member3": 6})
    assert user.status()["workloads"][0]["unverified"] == ["node label disk"]
    assert [user.generated(name)["metadata"]["generation"] for name in ("crash", "slow")] == [1, 1]


def test_a_rollout_with_larger_requests_finishes_within_max_unavailable(bed, user, start):
    start(cores(5, 0, 0))
    user.deploy({"member1": 5})
    bed.set_fleet(cores(5, 16, 0))
    old = user.running()
    with user.keeping_ready(4):
        user.apply(deployment("web", 5, 2))
        wait_for(lambda: (len(user.running() - old), len(user.pods())), equals=(5, 5))
    user.wait_reason("Placed")
    assert "suspension" not in user.generated()["spec"]


def test_a_rollout_whose_surge_pod_has_no_room_loses_no_ready_pod(bed, user, start):
    start(cores(4, 0, 0))
    web = deployment("web", 4, 1)
    web["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}}
    user.deploy({"member1": 4}, workload=web)
    bed.set_fleet(cores(4, 16, 0))
    old = user.running()
    web["spec"]["template"]["metadata"]["annotations"] = {START_SECONDS: "1"}
    with user.keeping_ready(4):
        user.apply(web)
        wait_for(lambda: (len(user.running() - old), len(user.pods())), equals=(4, 4))
    assert user.ready() == {"member1": 3, "member2": 1}


def test_overrides_resize_pods_and_freeze_counts(bed, user, start):
    def override(name, path, value):
        rule = {"overriders": {"plaintext": [{"path": path, "operator": "replace", "value": value}]}}
        rule["targetCluster"] = {"clusterNames": ["member1"]}
        spec = {"resourceSelectors": [selector(name)], "overrideRules": [rule]}
        return manifest(POLICY_API, "OverridePolicy", name, spec=spec)

    start(cores(4, 4, 0))
    user.apply(override("web", "/spec/template/spec/containers/0/resources/requests/cpu", "3"))
    user.deploy({"member1": 1, "member2": 3})
    user.apply(override("web", "/spec/replicas", 1))
    assert "OverridePolicy web sets its replicas" in user.wait_reason("ReplicasOverridden", kind="Degraded")
