"""Reading objects of other projects' kinds."""

import asyncio
import os
from pathlib import Path

import pytest
import yaml

from smartprop.kube.discovery import discover
from smartprop.kube.resources import INTERPRETERS, Kind
from smartprop.workloads.custom.known import KNOWN
from smartprop.workloads.custom.statuses import as_reports
from smartprop.workloads.registry import Adapters
from smartprop.workloads.report import Report
from tests.shared import ROOT
from tests.world.custom import interpreter, pod_template

MIB = 2**20


def read(api_version, kind, spec, adapters=None, **more):
    adapter = (adapters or Adapters()).of(api_version, kind)
    return Kind(api_version, kind, "", adapter).parse({"metadata": {"name": "x"}, "spec": spec, **more})


def counted(count, cpu, name="replicas"):
    return {name: count, "template": pod_template(cpu)}


def step(cpu):
    return {"container": {"resources": {"requests": {"cpu": cpu}}}}


@pytest.mark.parametrize(
    ("api_version", "kind", "spec", "parts"),
    [
        ("v1", "Pod", pod_template(2)["spec"], [(1, 2)]),
        ("batch/v1", "CronJob", {"jobTemplate": {"spec": counted(3, 1, "parallelism")}}, [(3, 1)]),
        (
            "kubeflow.org/v1",
            "TFJob",
            {"tfReplicaSpecs": {"Worker": counted(4, 2), "PS": counted(1, 1)}},
            [(1, 1), (4, 2)],
        ),
        (
            "ray.io/v1",
            "RayJob",
            {
                "rayClusterSpec": {
                    "headGroupSpec": {"template": pod_template(1)},
                    "workerGroupSpecs": [counted(2, 4) | {"numOfHosts": 2}, counted(0, 64)],
                }
            },
            [(1, 1), (4, 4)],
        ),
        ("batch.volcano.sh/v1alpha1", "Job", {"tasks": [counted(1, 2), counted(3, 1)]}, [(1, 2), (3, 1)]),
        (
            "jobset.x-k8s.io/v1alpha2",
            "JobSet",
            {"replicatedJobs": [{"replicas": 2, "template": {"spec": counted(3, 1, "parallelism")}}]},
            [(6, 1)],
        ),
        (
            "leaderworkerset.x-k8s.io/v1",
            "LeaderWorkerSet",
            {
                "replicas": 2,
                "leaderWorkerTemplate": {
                    "size": 4,
                    "leaderTemplate": pod_template(1),
                    "workerTemplate": pod_template(2),
                },
            },
            [(2, 1), (6, 2)],
        ),
        ("argoproj.io/v1alpha1", "Workflow", {"templates": [{"dag": {}}, step(3), step(1)]}, [(1, 3)]),
        (
            "sparkoperator.k8s.io/v1beta2",
            "SparkApplication",
            {"driver": {"coreRequest": "500m"}, "executor": {"cores": 2, "instances": 5}},
            [(1, 0.5), (5, 2)],
        ),
        (
            "flink.apache.org/v1beta1",
            "FlinkDeployment",
            {
                "flinkConfiguration": {"taskmanager.numberOfTaskSlots": "2"},
                "job": {"parallelism": 5},
                "taskManager": {"resource": {"cpu": 2}},
            },
            [(1, 1), (3, 2)],
        ),
    ],
)
def test_each_part_is_found(api_version, kind, spec, parts):
    workload = read(api_version, kind, spec)
    assert [(each.replicas, each.pod.size["cpu"] / 1000) for each in workload.parts or [workload]] == parts
    assert workload.indivisible and workload.replicas == sum(count for count, _ in parts)
    assert workload.pod.size["cpu"] == 1000 * max(cpu for _, cpu in parts)


@pytest.mark.parametrize(
    ("spec", "mebibytes"),
    [
        ({"driver": {"memory": "512m"}}, 896),
        ({"driver": {"memory": "10g"}}, 11264),
        ({"type": "Python", "driver": {"memory": "10g"}}, 14336),
    ],
)
def test_spark_asks_for_its_heap_and_an_overhead(spec, mebibytes):
    driver = read("sparkoperator.k8s.io/v1beta2", "SparkApplication", spec).parts[0]
    assert driver.pod.size["memory"] == mebibytes * MIB


@pytest.mark.parametrize("junk", [None, 7, "x", [], [[]], {"template": {"spec": {"containers": [7]}}}])
def test_no_shape_is_an_error(junk):
    fields = (
        "replicas",
        "template",
        "templates",
        "driver",
        "executor",
        "job",
        "leaderWorkerTemplate",
        "taskManager",
    )
    for group, kind in KNOWN:
        for spec in (junk, dict.fromkeys(fields, junk)):
            status = dict.fromkeys(("conditions", "phase", "startTime", "active"), junk)
            assert read(f"{group}/v1".lstrip("/"), kind, spec, status=status).replicas >= 0


@pytest.mark.parametrize(
    ("name", "hooks", "outcome"),
    [
        (("example.com/v1", "Cache"), (), None),
        (("example.com/v1", "Cache"), ("healthInterpretation",), None),
        (("example.com/v1", "Cache"), ("replicaResource",), "whole"),
        (("example.com/v1", "Cache"), ("replicaResource", "replicaRevision"), "divided"),
        (("argoproj.io/v1alpha1", "Rollout"), (), "whole"),
        (("argoproj.io/v1alpha1", "Rollout"), ("replicaResource", "replicaRevision"), "divided"),
        (("kubeflow.org/v1", "PyTorchJob"), ("replicaResource", "replicaRevision"), "whole"),
        (("apps.kruise.io/v1alpha1", "CloneSet"), (), "divided"),
        (("apps.kruise.io/v1beta1", "CloneSet"), (), "whole"),
        (("apps/v1", "DaemonSet"), (), None),
        (("v1", "Secret"), ("replicaResource",), None),
    ],
)
def test_a_kind_is_divided_only_if_karmada_surely_can(name, hooks, outcome):
    adapter = Adapters([interpreter(*name, *hooks)]).of(*name)
    assert (adapter and ("whole" if adapter.indivisible else "divided")) == outcome


def test_the_interpreter_counts_a_whole_kind_whose_template_has_no_count_beside_it():
    adapters = Adapters([interpreter("example.com/v1", "Cache", "replicaResource")])
    workload = read("example.com/v1", "Cache", {"size": 6, "podTemplate": pod_template(1)}, adapters)
    counted = workload.counted_by(6, read("v1", "Pod", pod_template(2)["spec"]).pod)
    assert (workload.is_counted, counted.replicas, counted.pod.size["cpu"]) == (False, 6, 2000)


def test_only_the_version_that_karmada_watches_is_read():
    versions = "ray.io/v1", "ray.io/v1alpha1"

    class Api:
        async def request(self, _, path, **__):
            if path == "/apis":
                return {"groups": [{"versions": [{"groupVersion": name} for name in versions]}]}
            return {"resources": [{"name": "rayclusters", "kind": "RayCluster", "namespaced": True}]}

    found = asyncio.run(discover(Api(), set(versions)))
    names = [(name, "RayCluster") for name in versions]
    assert [kind.api_version for kind in found.workload_kinds(names, Adapters())] == ["ray.io/v1"]
    assert "only as ray.io/v1" in found.why_unwatched(names[1])


def test_a_webhook_teaches_only_the_kinds_that_it_names():
    rule = {"operations": ["*"], "apiGroups": ["example.com"], "apiVersions": ["*"], "kinds": ["Cache", "*"]}
    adapters = Adapters([INTERPRETERS[1].parse({"metadata": {"name": "x"}, "webhooks": [{"rules": [rule]}]})])
    assert not adapters.of("example.com/v2", "Cache").indivisible and not adapters.of(
        "example.com/v2", "Route"
    )


@pytest.mark.parametrize(
    ("status", "finished"),
    [
        ({"phase": "Succeeded"}, True),
        ({"state": {"phase": "Completed"}}, True),
        ({"state": {"phase": "Aborted"}}, False),
        ({"applicationState": {"state": "FAILED"}}, True),
        ({"applicationState": {"state": "SUBMISSION_FAILED"}}, False),
        ({"jobDeploymentStatus": "Complete"}, True),
        (
            {"conditions": [{"type": "Failed", "status": "False"}, {"type": "Running", "status": "True"}]},
            False,
        ),
    ],
)
def test_the_end_of_a_run_is_read_in_each_kinds_words(status, finished):
    assert Report.model_validate(*as_reports([{"status": status}], "Any")).finished == finished


def test_the_shipped_role_reads_every_known_kind_and_no_secret():
    roles = (
        each
        for name in ("kinds", "rbac")
        for each in yaml.safe_load_all((ROOT / f"manifests/karmada/{name}.yaml").read_text())
    )
    granted = {
        (group, name)
        for role in roles
        for rule in role.get("rules", ())
        for group in rule["apiGroups"]
        for name in rule["resources"]
    }
    assert {(group, f"{kind.lower()}s") for group, kind in KNOWN} <= granted
    assert not {name for _, name in granted} & {"secrets", "*"}


@pytest.mark.skipif("KARMADA_SRC" not in os.environ, reason="needs Karmada's source: set KARMADA_SRC")
def test_every_kind_that_karmada_counts_is_known_and_divided_only_where_it_can_be():
    folder = Path(os.environ["KARMADA_SRC"], "pkg/resourceinterpreter/default/thirdparty")
    built_in = [
        INTERPRETERS[0].parse(yaml.safe_load(file.read_text()))
        for file in folder.rglob("customizations.yaml")
    ]
    taught = {
        name: divides for each in built_in for name, divides in each.taught.items() if name[1] != "SidecarSet"
    }
    assert len(taught) > 10
    assert all(divides or Adapters().of(*name).indivisible for name, divides in taught.items())
    assert all(Adapters().of(*name) for name in taught)
