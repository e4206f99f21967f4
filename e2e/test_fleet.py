"""A fleet that has a catch-all ClusterPropagationPolicy: claims, cluster-scoped policies, and the way in."""

import json

import yaml

from e2e.testbed import RUN_SECONDS, Node, deployment, holds_for, wait_for
from e2e.testbed.objects import job, manifest
from e2e.user import CLUSTER_SMART, DEPLOYMENT, GENERATED, User, cores, selector, smartprop
from smartprop.api.propagation import static_weights
from smartprop.scheduling.model.division import divide
from smartprop.workloads.workload import CLAIM, CLUSTER_CLAIM

JOB, CONFIG_MAP = ("batch/v1", "Job"), ("v1", "ConfigMap")
KINDS = selector(), selector(None, *JOB[::-1]), selector(None, *CONFIG_MAP[::-1])
ROLE = "rbac.authorization.k8s.io/v1", "ClusterRole"
# CI has little time. Real Karmada gets the full numbers.
MANY = {False: 12, True: 100}
NAMESPACES = {False: 5, True: 50}


def holders(user, kind):
    notes = (each["metadata"].get("annotations", {}) for each in user.bed.api.list(*kind, user.namespace))
    return [each.get(CLAIM) or each.get(CLUSTER_CLAIM) or "" for each in notes]


def test_every_new_deployment_and_queued_job_is_ours(bed, user, start):
    count = MANY[bed.real]
    user.catch_all(*KINDS, cluster="member3")
    start({"member1": [Node(4, 64)] * 2, "member2": [Node(4, 64)] * 2}, source="api")
    user.wait_for_claim_rules()
    user.policy("all", *KINDS)
    user.apply(*(deployment(f"app{number}", 1, "10m") for number in range(count)))
    user.apply(*(job(f"job{number}", 1, 5, annotations={RUN_SECONDS: "1"}) for number in range(count)))
    wait_for(lambda: len(user.running(None)), 300, equals=count)
    wait_for(
        lambda: sum(name.startswith("smartprop.awaiting") for name in holders(user, JOB)), 300, equals=count
    )
    assert all(name.startswith("smartprop-") for name in holders(user, DEPLOYMENT))

    with user.keeping_pods("app0"):
        user.delete(GENERATED, "smartprop-deployment-app0")
        user.scale(2, "app0")
        wait_for(lambda: len(user.running("app0")), equals=2)
    bed.set_fleet({"member2": [Node(4, 64)] * 2 + [Node(52, 64)]})
    ended = lambda: [pod.workload for pod in user.pods(None) if pod.phase == "Succeeded"]  # noqa: E731
    assert len(set(wait_for(ended, 400, until=lambda found: len(found) >= count))) == count
    assert not bed.members["member3"].pods(user.namespace)
    wait_for(lambda: [each for each in user.generated_names() if "awaiting" in each], equals=[])


def test_a_namespace_is_converted_and_adopted_and_no_pod_restarts(bed, user, start, tmp_path):
    other = User(bed, bed.namespace())
    theirs = user.catch_all(*KINDS, weights={"member1": 2, "member2": 1})
    start(cores(16, 16, 16), source="api")
    for each in (user, other):
        each.apply(deployment("web", 6, 1), deployment("api", 1, 1), manifest(*CONFIG_MAP, "settings"))
        each.wait_ready({"member1": 5, "member2": 2}, None)
    user.apply(job("report", 1))
    wait_for(lambda: len(user.running(None)), equals=8)

    (tmp_path / "theirs.yaml").write_text(json.dumps(theirs))
    converted = smartprop("convert", "-f", tmp_path / "theirs.yaml")
    twin = yaml.safe_load(converted.stdout)
    assert converted.returncode == 0 and twin["kind"] == CLUSTER_SMART[1]
    twin["spec"]["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": user.namespace}}
    adopt = "adopt", user.namespace, "--kubeconfig", bed.kubeconfig
    with user.keeping_pods(None), other.keeping_pods(None):
        assert "no smart policy is in force" in smartprop(*adopt).stderr
        bed.api.apply(twin)
        rehearsal = smartprop(*adopt, "--dry-run")
        assert rehearsal.stdout.count("would be adopted") == 3 and "it runs once" in rehearsal.stdout
        assert holders(user, DEPLOYMENT) == ["catch-all"] * 2
        before = bed.api.get(*DEPLOYMENT, user.namespace, "web")["spec"]
        done = smartprop(*adopt, "-o", "json")
        results = [each["result"] for each in json.loads(done.stdout)["objects"]]
        assert (done.returncode, results.count("adopted")) == (0, 3), done.stdout
        assert holders(user, DEPLOYMENT) == ["smartprop-deployment-api", "smartprop-deployment-web"]
        assert bed.api.get(*DEPLOYMENT, user.namespace, "web")["spec"] == before
        assert holders(other, DEPLOYMENT) + holders(other, CONFIG_MAP) == ["catch-all"] * 3
        user.scale(9)
        wait_for(lambda: len(user.running()), equals=9)
        assert "member3" not in user.ready(None)


def test_a_duplicated_workload_is_adopted_only_on_request_and_keeps_its_pods(bed, user, start):
    user.catch_all(selector())
    start(cores(8, 8, 8), source="api")
    user.apply(deployment("web", 2, 1))
    user.wait_ready(dict.fromkeys(bed.members, 2))
    adopt = "adopt", user.namespace, "--kubeconfig", bed.kubeconfig
    with user.keeping_pods():
        user.policy()
        user.wait_reason("DuplicatedWorkload")
        refused = smartprop(*adopt)
        assert refused.returncode == 1 and "6 pods run, and dividing it leaves 2" in refused.stdout
        assert smartprop(*adopt, "--duplicated").returncode == 0
        wait_for(lambda: "To keep all, scale it to 6" in user.wait_reason("DuplicatedWorkload"))
        user.scale(6)
        user.wait_reason("Placed")
        holds_for(user.ready, 2, equals=dict.fromkeys(bed.members, 2))


def test_one_policy_serves_many_namespaces_and_uninstalling_restarts_nothing(bed, user, start):
    count = NAMESPACES[bed.real]
    user.catch_all(*KINDS, selector("reader", *ROLE[::-1]), cluster="member3")
    operator = start(cores(64, 64, 0), source="api")
    user.wait_for_claim_rules()
    spec = {
        "resourceSelectors": [*KINDS, selector("reader", *ROLE[::-1])],
        "namespaceSelector": {"matchLabels": {"team": "yes"}},
        "priority": 200,  # Only the ClusterRole needs it: a generated PropagationPolicy wins anyway.
        "placement": {"clusterAffinity": {"exclude": ["member3"]}},
    }
    bed.api.apply(manifest(*CLUSTER_SMART, "fleet", spec=spec))
    teams = [User(bed, f"{user.namespace}-{number}") for number in range(count)]
    for team in teams:
        bed.api.apply(
            manifest("v1", "Namespace", team.namespace)
            | {"metadata": {"name": team.namespace, "labels": {"team": "yes"}}}
        )
        team.apply(deployment("web", 2, "500m"), manifest(*CONFIG_MAP, "settings"))
    bed.api.apply(manifest(*ROLE, "reader", rules=[]))
    user.apply(deployment("web", 1))

    def status():
        found = bed.api.get(*CLUSTER_SMART, None, "fleet")["status"]
        return found["placed"], found["conditions"][0]["reason"]

    def running():
        return {pod.uid for member in bed.members.values() for pod in member.pods() if pod.ready}

    wait_for(status, 300, equals=(f"{2 * count}/{2 * count}", "Placed"))
    wait_for(running, 300, until=lambda found: len(found) == 2 * count)
    assert {name for team in teams for name in holders(team, CONFIG_MAP)} == {
        "smartprop-objects.cluster-fleet"
    }
    assert holders(user, DEPLOYMENT) == ["catch-all"]
    wait_for(
        lambda: [bool(each.api.find(*ROLE, None, "reader")) for each in bed.members.values()],
        equals=[True, True, False],
    )
    explained = smartprop("explain", "cspp/fleet", "--kubeconfig", bed.kubeconfig, "--no-member-proxy").stdout
    assert f"{teams[0].namespace}/Deployment/web: 2 x" in explained

    operator.process.stop()
    # A member that did not have a namespace yet may have had its replica redirected just now.
    for team in teams:
        weights = static_weights(team.generated()["spec"]["placement"])
        team.wait_ready(divide(2, weights))
    before = running()
    exported = smartprop("export", "--kubeconfig", bed.kubeconfig)
    assert exported.returncode == 0, exported.stderr
    bed.kubectl("apply", "-f", "-", input=exported.stdout)
    bed.kubectl(
        "delete", "pp,cpp", "--all-namespaces", "--selector", "smartprop.io/owner-kind", "--wait=false"
    )
    bed.api.delete(*CLUSTER_SMART, None, "fleet")
    for team in teams:
        wait_for(lambda team=team: holders(team, DEPLOYMENT), equals=["exported-deployment-web"])
    holds_for(running, 3, equals=before)
    assert bed.api.get(*ROLE, None, "reader")["metadata"]["annotations"][CLUSTER_CLAIM].startswith(
        "exported-"
    )
