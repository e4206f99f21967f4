import json

import pytest
import yaml

from e2e.testbed import deployment
from tests.cli.running import smartprop

DEPLOYMENTS = {"apiVersion": "apps/v1", "kind": "Deployment"}
DIVIDED = {"replicaSchedulingType": "Divided"}
TWO = {"clusterAffinity": {"clusterNames": ["east", "west"]}}
EUROPE = {"labelSelector": {"matchLabels": {"region": "eu"}}}


def policy(placement, *selectors, kind="PropagationPolicy", **spec):
    spec = {"resourceSelectors": list(selectors) or [DEPLOYMENTS], "placement": placement, **spec}
    return {
        "apiVersion": "policy.karmada.io/v1alpha1",
        "kind": kind,
        "metadata": {"name": "api"},
        "spec": spec,
    }


def weights(*targets):
    rules = [{"targetCluster": target, "weight": 1} for target in targets]
    return {"replicaScheduling": DIVIDED | {"weightPreference": {"staticWeightList": rules}}}


def names(*clusters):
    return {"clusterNames": list(clusters)}


@pytest.fixture
def run(tmp_path):
    def run(*objects, command="convert"):
        (tmp_path / "in.yaml").write_text(yaml.safe_dump_all(objects))
        node = {
            "kind": "Node",
            "metadata": {"name": "n"},
            "status": {"allocatable": {"cpu": 8, "memory": "8Gi", "pods": 9}},
        }
        (tmp_path / "nodes.json").write_text(json.dumps(node))
        fleet = [f"--cluster={name}={tmp_path}/nodes.json" for name in ("east", "west", "sandbox")]
        return smartprop(
            command, "-f", tmp_path / "in.yaml", *([*fleet, "-o", "json"] * (command == "plan")), fleet=()
        )

    return run


def planned(result):
    (generated,) = json.loads(result.stdout)["items"]
    return generated["spec"]["placement"]["clusterAffinity"]["clusterNames"]


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (weights(names("east"), names("west")), TWO),
        (weights(names("east", "north")) | TWO, {"clusterAffinity": names("east")}),
        (weights(names("north")) | TWO, TWO),
        (weights(names("east"), EUROPE), {"allowedClusters": [names("east"), EUROPE]}),
        (weights(names("east"), {}), None),
        (
            weights({}) | {"clusterTolerations": [{"effect": "NoSchedule"}]},
            {"clusterTolerations": [{"operator": "Exists", "effect": "NoSchedule"}]},
        ),
        (weights({}) | {"spreadConstraints": [{"maxGroups": 1}]}, None),
        ({"replicaScheduling": {"weightPreference": {"dynamicWeight": "AvailableReplicas"}}} | TWO, TWO),
        ({"clusterAffinity": names("east")}, {"clusterAffinity": names("east")}),
        ({"spreadConstraints": [{"maxGroups": 1}]}, {"spreadConstraints": [{"maxGroups": 1}]}),
    ],
)
def test_the_twin_uses_the_same_clusters(run, theirs, ours):
    result = run(policy(theirs))
    assert (result.exit_code, yaml.safe_load(result.stdout)["spec"].get("placement")) == (0, ours)


@pytest.mark.parametrize("converted", [True, False])
@pytest.mark.parametrize(
    ("placement", "clusters"),
    [
        (weights(names("east"), names("west")), 2),
        (TWO | {"replicaScheduling": {"replicaDivisionPreference": "Aggregated"}}, 1),
    ],
)
def test_plan_takes_a_policy_as_it_takes_its_twin(run, converted, placement, clusters):
    theirs = policy(placement)
    used = planned(
        run(
            yaml.safe_load(run(theirs).stdout) if converted else theirs,
            deployment("api", 6, 1),
            command="plan",
        )
    )
    assert len(used) == clusters and "sandbox" not in used


def test_plan_leaves_out_no_workload_that_karmadas_policies_do_not_select(run):
    theirs = policy(weights({}), {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"})
    result = run(theirs, deployment("api", 2, 1), deployment("huge", 5000, 1), command="plan")
    assert result.exit_code == 1 and "huge" in result.stdout


@pytest.mark.parametrize(
    ("objects", "told"),
    [
        ([policy(TWO), deployment("api", 3)], "Deployment/api would go from 6 pods to 3"),
        ([policy(TWO)], "4 replicas in 2 clusters would go from 8 pods to 4"),
        (
            [policy({"replicaScheduling": DIVIDED}, {"apiVersion": "batch/v1", "kind": "CronJob"})],
            "each CronJob in full",
        ),
        ([policy(weights({}), preserveResourcesOnDeletion=True)], "will delete it in the members"),
        ([policy(weights({}), failover={"application": {"purgeMode": "Never"}})], "purgeMode Never"),
    ],
)
def test_a_meaning_that_cannot_be_kept_is_told_and_exits_1(run, objects, told):
    result = run(*objects)
    assert result.exit_code == 1 and told in result.stderr
    assert yaml.safe_load(result.stdout)["kind"] == "SmartPropagationPolicy"


def test_plan_tells_the_same(run):
    assert "would go from 8 pods to 4" in run(policy(TWO), deployment("api", 4), command="plan").stderr


def test_objects_without_pods_lose_nothing_by_being_duplicated(run):
    assert (
        run(
            policy(TWO, {"apiVersion": "v1", "kind": "Service"}, DEPLOYMENTS | {"kind": "DaemonSet"})
        ).exit_code
        == 0
    )


def test_failover_and_volumes_keep_their_meaning(run):
    outage = {
        "key": "cluster.karmada.io/not-ready",
        "operator": "Exists",
        "effect": "NoExecute",
        "tolerationSeconds": 60,
    }
    application = {
        "decisionConditions": {"tolerationSeconds": 20},
        "purgeMode": "Graciously",
        "gracePeriodSeconds": 90,
    }
    theirs = policy(
        {"replicaScheduling": DIVIDED, "clusterTolerations": [outage]},
        DEPLOYMENTS | {"kind": "StatefulSet"},
        failover={"application": application},
    )
    spec = yaml.safe_load(run(theirs).stdout)["spec"]
    assert spec["failover"] == {"application": {"decisionConditions": {"tolerationSeconds": 20}}}
    assert (spec["failoverAfterSeconds"], spec["moves"]) == (60, {"readyTimeoutSeconds": 90})
    assert spec["stateful"] == {"divide": True, "move": True}


def test_a_policy_read_from_karmada_loses_what_karmada_added(run):
    theirs = policy(
        weights({}), kind="ClusterPropagationPolicy", priority=0, schedulerName="default-scheduler"
    )
    labels = {"clusterpropagationpolicy.karmada.io/permanent-id": "1", "team": "a"}
    theirs["metadata"] |= {"uid": "1", "resourceVersion": "2", "finalizers": ["x"], "labels": labels}
    generated = policy({}) | {
        "metadata": {"name": "x", "labels": {"app.kubernetes.io/managed-by": "smartprop"}}
    }
    assert yaml.safe_load(run(theirs, generated).stdout) == {
        "apiVersion": "smartprop.io/v1alpha1",
        "kind": "ClusterSmartPropagationPolicy",
        "metadata": {"name": "api", "labels": {"team": "a"}},
        "spec": {"resourceSelectors": [DEPLOYMENTS]},
    }


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (deployment("api", 1), "no hand-written Karmada policy"),
        (policy({"replicaScheduling": {"replicaSchedulingType": "Split"}}), "replicaSchedulingType"),
        (policy({"clusterAfinity": names("east")}), "spec.placement.clusterAfinity"),
        (policy([]), "spec.placement"),
        (policy({}) | {"spec": None}, "spec: Field required"),
    ],
)
def test_bad_input_exits_2_with_the_cause(run, given, cause):
    result = run(given)
    assert (result.exit_code, result.stdout) == (2, "") and cause in result.stderr


def test_json_is_a_list_of_the_same_twins():
    text = yaml.safe_dump(policy({"replicaScheduling": DIVIDED}))
    as_yaml, as_json = (smartprop("convert", "-o", form, text=text, fleet=()) for form in ("yaml", "json"))
    assert json.loads(as_json.stdout)["items"] == list(yaml.safe_load_all(as_yaml.stdout))
