"""The operator, its API server and its Prometheus fail."""

import itertools
import signal
import threading

from e2e.proxy import FaultyProxy
from e2e.testbed import START_SECONDS, Node, Server, deployment, holds_for, wait_for
from e2e.testbed.objects import ADMISSION_API, refusing
from e2e.user import DEPLOYMENT, GENERATED, SERVICE_ACCOUNT, cores, grant_permissions, only, selector

EVEN = {"member1": 2, "member2": 2, "member3": 2}


def test_a_paused_leader_is_replaced_and_overwrites_nothing_when_it_wakes(bed, user, start):
    first = start(cores(3, 3, 3))
    user.deploy(EVEN)
    second = start(None)
    assert not second.has_led
    first.process.signal(signal.SIGSTOP)
    user.policy(placement=only("member1", "member2"))
    user.wait_ready({"member1": 3, "member2": 3})
    user.wait_reason("Placed")
    wait_for(lambda: "suspension" not in user.generated()["spec"])
    user.wait_reason("Settled", kind="Moving")

    revisions = user.wait_quiet()
    first.process.signal(signal.SIGCONT)
    holds_for(user.revisions, 4, equals=revisions)
    second.process.signal(signal.SIGTERM)
    assert second.process.popen.wait(90) == 0
    user.deploy({"member3": 1}, "next")


def test_being_killed_at_every_write_of_a_move_still_converges(bed, user, start):
    operator = start(cores(8, 8, 8))
    user.deploy(EVEN, workload=deployment("web", 6, 1, annotations={START_SECONDS: "1"}))
    written = user.generated()
    with user.keeping_ready(5):
        user.policy(placement=only("member2", "member3"), moves={"maxUnavailable": 1})
        while "member1" in str(written["spec"]) or "step" in str(written["metadata"]["annotations"]):
            wait_for(lambda written=written: user.generated() != written)
            operator.process.stop()
            written = user.generated()
            operator.restart()
        user.wait_ready({"member2": 3, "member3": 3})
        user.wait_reason("Settled", kind="Moving")


def test_forty_workloads_never_share_room_behind_a_lagging_prometheus_and_a_kill(bed, user, start):
    grant_permissions(bed)
    fleet = {"member1": [Node(2, 8)] * 4, "member2": [Node(8, 32)] * 2, "member3": [Node(4, 16)] * 4}
    with FaultyProxy(bed) as proxy:
        operator = start(fleet, kubeconfig=bed.kubeconfig_for(service_account=SERVICE_ACCOUNT, url=proxy.url))
        for member in bed.members.values():
            member.exporter.lag = 60
        writes = itertools.count(1)

        def kill_at_the_twentieth_write(request):
            if request.method == "PATCH" and "/propagationpolicies/" in request.path and next(writes) == 20:
                operator.process.stop()

        proxy.fault = kill_at_the_twentieth_write
        user.apply(*(deployment(f"app{number}", 1, 1) for number in range(40)))
        user.policy("all", selector())
        wait_for(lambda: operator.process.running, equals=False)
        assert len(bed.api.list(*GENERATED, user.namespace)) < 40
        operator.process.start()
        user.wait_ready({"member1": 8, "member2": 16, "member3": 16}, None)
    assert {item["metadata"]["generation"] for item in bed.api.list(*GENERATED, user.namespace)} == {1}


def test_an_api_server_restart_shows_in_readiness_and_is_survived(bed, user, start):
    operator = start(cores(8, 8, 8))
    user.deploy(EVEN)
    with user.keeping_pods():
        bed.stop_api_server()
        wait_for(lambda: "cannot be reached" in operator.probe("readyz"))
        assert operator.probe("healthz") == "ok"
        bed.start_api_server()
        wait_for(lambda: operator.probe("readyz"), equals="ok")
        user.deploy(EVEN, "next")


def test_an_edited_or_deleted_generated_policy_is_restored_at_the_split_that_runs(bed, user, start):
    start(cores(8, 8, 8))
    user.deploy(EVEN)
    original = user.generated()
    name = original["metadata"]["name"]
    with user.keeping_pods():
        edit = {"activationPreference": "Lazy", "priority": 7, "suspension": {"dispatching": True}}
        bed.api.patch(*GENERATED, user.namespace, name, {"spec": edit, "metadata": {"annotations": None}})
        wait_for(lambda: user.generated()["spec"], equals=original["spec"])
        user.delete(GENERATED, name)
        wait_for(lambda: (user.generated() or original)["metadata"]["uid"] != original["metadata"]["uid"])
        assert user.generated()["spec"] == original["spec"]
        user.wait_reason("Placed")

    placement = user.generated()["spec"]["placement"]
    placement["replicaScheduling"]["weightPreference"]["staticWeightList"][0]["weight"] = 8
    bed.api.patch(*GENERATED, user.namespace, name, {"spec": {"placement": placement}})
    user.wait_ready({"member1": 4, "member2": 1, "member3": 1})
    with user.keeping_pods():
        wait_for(lambda: user.status()["split"], equals="member1=4 member2=1 member3=1")
        user.wait_reason("Placed")
        holds_for(user.revisions, 3, equals=user.wait_quiet())


def test_a_refusing_admission_rule_is_reported_and_stops_no_other_workload(bed, user, start):
    start(cores(8, 8, 8))
    rule = "!object.metadata.name.endsWith('-web')", "not on my watch"
    bed.api.apply_all(refusing("no-web", "policy.karmada.io", "*", "CREATE", *rule))
    user.deploy(EVEN, "other")
    holds_for(user.generated, 1, equals=None)  # The API server loads admission rules once a second.
    user.apply(deployment("web", 6, 1))
    user.policy()
    assert "not on my watch" in user.wait_reason("WriteRefused")
    user.deploy(EVEN, "next")
    bed.api.delete(ADMISSION_API, "ValidatingAdmissionPolicyBinding", None, "no-web")
    user.wait_ready(EVEN)


def test_rejected_requests_a_watch_gap_and_a_rotated_token(bed, user, start, tmp_path):
    grant_permissions(bed)
    tokens = [bed.token(*SERVICE_ACCOUNT, seconds=seconds) for seconds in (3600, 7200)]
    (tmp_path / "token").write_text(tokens[0])
    with FaultyProxy(bed) as proxy:
        operator = start(
            cores(16, 16, 16), kubeconfig=bed.kubeconfig_for(token_file=tmp_path / "token", url=proxy.url)
        )
        statuses = [409, 429, 500]
        proxy.fault = lambda request: (
            statuses
            and request.method == "PATCH"
            and "/propagationpolicies/" in request.path
            and statuses.pop()
        )
        user.deploy(EVEN)
        user.deploy(EVEN, "doomed")
        assert proxy.injected == 3

        with user.keeping_pods():
            proxy.deaf = True
            user.delete(DEPLOYMENT, "doomed")
            user.delete(GENERATED, "smartprop-deployment-web")
            wait_for(user.generated, equals=None)
            proxy.expire_watches()
            wait_for(user.generated)
            user.wait_reason("WorkloadNotFound", "doomed")

            proxy.fault = lambda request: request.headers["Authorization"].endswith(tokens[0]) and 401
            proxy.expire_watches()
            wait_for(lambda: "401" in operator.probe("readyz"))
            (tmp_path / "token").write_text(tokens[1])
            user.deploy(EVEN, "next")

        proxy.fault = lambda request: "watch" in request.query and 403
        proxy.expire_watches()
        wait_for(lambda: operator.probe("readyz"), equals="the watches are not running")
        proxy.fault = lambda request: None
        wait_for(lambda: operator.probe("readyz"), equals="ok")
    assert not any(token in operator.process.output() + str(user.events()) for token in tokens)


def test_a_scale_between_the_plan_and_its_write_cancels_the_write(bed, user, start):
    grant_permissions(bed)
    with FaultyProxy(bed) as proxy:
        start(cores(2, 2, 0), kubeconfig=bed.kubeconfig_for(service_account=SERVICE_ACCOUNT, url=proxy.url))
        user.deploy({"member1": 2, "member2": 2})
        bed.set_fleet(cores(2, 2, 16))
        generation, scaled_back = user.generated()["metadata"]["generation"], threading.Event()

        def scale_back_at_the_recheck(request):
            if request.path.endswith("/deployments/web") and not scaled_back.is_set():
                user.scale(4)
                scaled_back.set()

        proxy.fault = scale_back_at_the_recheck
        with user.keeping_pods():
            user.scale(12)
            wait_for(scaled_back.is_set)
            user.wait_ready({"member1": 2, "member2": 2})
            holds_for(lambda: user.generated()["metadata"]["generation"], 2, equals=generation)


def test_prometheus_partial_stale_and_down(bed, user, start):
    bed.members["member1"].exporter.hidden = {"node_cpu_seconds_total"}
    start(cores(8, 8, 8), "--prometheus-url", bed.prometheus.url, "--max-data-age", "20")
    user.deploy(EVEN)
    assert "node_cpu_seconds_total" in user.wait_reason("NoUsageMetrics", kind="Degraded")
    with user.keeping_pods():
        bed.members["member1"].exporter.hidden = {"kube_pod_status_phase"}
        wait_for(lambda: "has no kube_pod_status_phase" in user.wait_reason("NoMetrics", kind="Degraded"))
        user.deploy({"member2": 2, "member3": 2}, "partial")
        bed.members["member1"].exporter.hidden = set()
        user.wait_reason("Healthy", kind="Degraded")

        bed.prometheus.freeze()
        wait_for(lambda: "more than 20 s old" in user.wait_reason("NoMetrics", kind="Degraded"))
        bed.prometheus.stop()
        wait_for(lambda: "cannot be reached" in user.wait_reason("NoMetrics", kind="Degraded"))
        user.apply(deployment("blind", 6, 1))
        user.policy("blind")
        wait_for(lambda: len(user.running("blind")), equals=6)
        bed.prometheus.start()
        user.wait_reason("Healthy", kind="Degraded")


def test_one_slow_member_holds_up_no_other(bed, user, start):
    released = threading.Event()
    with Server(lambda _: (released.wait(60), (503, ""))[1]) as slow:
        start(
            cores(8, 8, 8),
            "--prometheus-url",
            f"member1=http://{slow.address}",
            "--prometheus-url",
            bed.prometheus.url,
        )
        user.deploy({"member2": 2, "member3": 2})
        wait_for(
            lambda: (
                "member1 has no usable data: Prometheus did not answer within 10 s"
                in user.wait_reason("NoMetrics", kind="Degraded")
            )
        )
        released.set()
