import json
from functools import partial

import jsonschema
import pytest
import yaml

from smartprop.api.propagation import static_weights
from smartprop.scheduling.model.division import divide
from tests.bad_policies import BAD_SPECS, policy_with
from tests.cli.running import FLEET, SHOP, smartprop, web
from tests.shared import ROOT, shared

pytestmark = pytest.mark.usefixtures("untrained")
plan = partial(smartprop, "plan")


def splits(result):
    items = json.loads(result.stdout)["items"]
    return {item["metadata"]["name"]: static_weights(item["spec"]["placement"]) for item in items}


def test_the_example_fits_only_one_way_and_its_service_comes_first():
    result = plan("-f", SHOP, "-o", "json")
    assert result.exit_code == 0
    assert list(splits(result).items()) == [
        ("smartprop-objects-shop", {}),
        ("smartprop-deployment-frontend", {"core": 4, "memory": 2}),
    ]
    assert plan("-f", SHOP).stdout.splitlines()[-1].split() == [
        "default/Deployment/frontend",
        "6",
        "4",
        "0",
        "2",
        "0",
    ]


def test_generated_policies_match_karmadas_schema():
    crd = yaml.safe_load(
        shared("data/karmada-1.18-crds/policy.karmada.io_propagationpolicies.yaml").read_text()
    )
    schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    items = yaml.safe_load(plan("-f", SHOP, "-o", "yaml").stdout)["items"]
    assert len(items) == 2
    for item in items:
        jsonschema.validate(item, schema)
        assert set(item["spec"]) <= set(schema["properties"]["spec"]["properties"])


def test_no_field_of_a_propagation_policy_is_ignored():
    crd = yaml.safe_load(
        shared("data/karmada-1.18-crds/policy.karmada.io_propagationpolicies.yaml").read_text()
    )
    ours, _ = yaml.safe_load_all((ROOT / "crds" / "smartpropagationpolicies.yaml").read_text())
    theirs, ours = (
        item["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"] for item in (crd, ours)
    )

    def missing(their, our, path):
        if our.get("x-kubernetes-validations", [{}])[0].get("rule") == "false":
            return []
        their, our = their.get("items", their), our.get("items", our)
        fields = our.get("properties", {})
        return [
            found
            for name, part in their.get("properties", {}).items()
            for found in (
                missing(part, fields[name], f"{path}.{name}") if name in fields else [f"{path}.{name}"]
            )
        ]

    assert missing(theirs, ours, "spec") == []


def test_what_does_not_fit_exits_1_and_is_still_divided_whole():
    result = plan("-o", "json", text=json.dumps(web(replicas=9)))
    assert result.exit_code == 1
    assert divide(9, splits(result)["smartprop-deployment-web"]) == {"core": 6, "memory": 3}
    assert "no room for 3 of 9 replicas" in result.stderr
    assert "edge fits 0 (0/8 nodes are available: 8 too small (cpu))" in result.stderr


def test_a_workloads_old_pods_give_back_only_the_room_that_they_take(tmp_path):
    metadata = {
        "namespace": "default",
        "labels": {"pod-template-hash": "h"},
        "annotations": {"mood": "\U0001f600"},
    }
    metadata["ownerReferences"] = [{"kind": "ReplicaSet", "name": "web-h"}]
    spec = web(cpu="1", nodeName="edge-1")["spec"]["template"]["spec"]
    pods = [{"metadata": metadata | {"name": f"web-{number}"}, "spec": spec} for number in range(2)]
    (tmp_path / "pods.json").write_text(json.dumps({"kind": "PodList", "items": pods}))
    fleet = [FLEET[1], f"--cluster=edge={tmp_path / 'pods.json'}"]
    assert plan(text=json.dumps(web(8, "2")), fleet=fleet).exit_code == 0
    assert "no room for 1 of 9" in plan(text=json.dumps(web(9, "2")), fleet=fleet).stderr
    assert "no room for 2 of 2" in plan(text=json.dumps(web(2, "100")), fleet=fleet).stderr


def test_replicas_are_answered_up_to_the_limit_and_refused_past_it():
    assert "no room for 99994 of" in plan("-o", "json", text=json.dumps(web(replicas=100_000))).stderr
    result = plan("-o", "json", text=json.dumps(web(replicas=100_001)))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "100,001 replicas are more than the limit of 100,000" in result.stderr


def test_a_workload_with_volumes_goes_whole_and_one_at_zero_gets_a_policy():
    claim = web(2, volumes=[{"persistentVolumeClaim": {"claimName": "data"}}])
    for workload in (claim, web(2, kind="StatefulSet")):
        (split,) = splits(plan("-o", "json", text=json.dumps(workload))).values()
        assert list(split.values()) == [2]
    (split,) = splits(plan("-o", "json", text=json.dumps(web(0)))).values()
    assert split == {"core": 1, "edge": 1, "memory": 1}


def test_cluster_objects_in_the_input_give_labels_and_regions():
    def cluster(name, region):
        metadata = {"name": name, "labels": {"tier": name}}
        return {
            "apiVersion": "cluster.karmada.io/v1alpha1",
            "kind": "Cluster",
            "metadata": metadata,
            "spec": {"region": region},
        }

    affinity = {
        "fieldSelector": {"matchExpressions": [{"key": "region", "operator": "In", "values": ["eu"]}]},
        "labelSelector": {"matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["edge"]}]},
    }
    clusters = cluster("core", "us"), cluster("edge", "eu"), cluster("memory", "eu")
    text = yaml.safe_dump_all(
        [*clusters, web(4, "1"), policy_with({"placement": {"clusterAffinity": affinity}})]
    )
    assert splits(plan("-o", "json", text=text)) == {"smartprop-deployment-web": {"memory": 4}}


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"---\n# nothing\n---\n{text}---\n".encode(),
        lambda text: text.replace(
            "{name: frontend}", "{name: frontend, namespace: , labels: {at: 2024-01-01}}"
        ).encode(),
        lambda text: text.replace('"3"', "3000m").replace("2Gi", "2147483648").encode(),
        lambda text: json.dumps(
            {"kind": "List", "items": list(yaml.safe_load_all(text))}, indent="\t"
        ).encode(),
    ],
)
def test_files_as_people_save_them(saved):
    assert plan(text=saved(SHOP.read_text())).stdout == plan("-f", SHOP).stdout


@pytest.mark.parametrize(("change", "field", "reason"), BAD_SPECS)
def test_a_bad_policy_is_refused_as_the_api_server_would(change, field, reason):
    result = plan(text=json.dumps(policy_with(change)))
    assert result.exit_code == 2
    assert field in result.stderr
    assert reason in result.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kind: Pod\nkind: Node", "line 2 gives a second kind"),
        ("&a {kind: List, items: [*a]}", "is inside its own anchor"),
        ("kind: !!bool x", "not YAML or JSON"),
        (json.dumps(policy_with({})), "nothing to plan. Deployment/web does not exist"),
        (
            json.dumps(policy_with({}) | {"apiVersion": "policy.karmada.io/v1alpha1"}),
            "must be smartprop.io/v1alpha1",
        ),
        (SHOP.read_text().replace("name: frontend", "name: fronted", 1), "Deployment/fronted does not exist"),
        ("a: [", "standard input: not YAML or JSON"),
        ("just words", "document 1 is not a Kubernetes object"),
        ("", "no policy or workload"),
        (
            json.dumps(web(cpu="2 cores")),
            "Deployment web: spec.template.spec.containers[0].resources.requests.cpu",
        ),
        (json.dumps(web(cpu="-1")), "'-1' is not a quantity"),
        (json.dumps(web(replicas=-1)), "spec.replicas"),
        (json.dumps(web() | {"apiVersion": "extensions/v1beta1"}), "apiVersion must be apps/v1"),
        (json.dumps(policy_with({"placment": {}})), "spec.placment"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_input_exits_2_with_the_cause(text, cause):
    result = plan(text=text)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("core", "takes NAME=FILE"),
        ("core=absent.yaml", "absent.yaml: No such file"),
        (f"core={SHOP}", "hold no Node"),
    ],
)
def test_a_bad_cluster_exits_2_with_the_cause(argument, cause):
    result = plan("-f", SHOP, fleet=["--cluster", argument])
    assert result.exit_code == 2
    assert cause in result.stderr
