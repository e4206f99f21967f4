from dataclasses import replace

import pytest
import yaml

from smartprop.api.published.crd import definitions, schema_in
from smartprop.cli.checks.admission import WANTED
from smartprop.cli.checks.members import check_member
from smartprop.cli.checks.permissions import needed
from smartprop.cli.checks.schemas import check_crd, check_karmada
from smartprop.cluster.clusters import Cluster, ready_cluster
from smartprop.cluster.members import Member, Node
from smartprop.sources.readings import Measured, Readings
from tests.shared import ROOT

SEEN = Member(100, [Node("n")])
USAGE = Measured({"n": {"cpu": 1, "memory": 1}})


def test_the_permissions_checked_are_those_that_the_manifests_grant():
    roles = yaml.safe_load_all((ROOT / "manifests" / "karmada" / "rbac.yaml").read_text())
    granted = {
        (verb, group, resource)
        for role in roles
        for rule in role.get("rules", ())
        for verb in rule["verbs"]
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        if verb != "impersonate" and "admission" not in group
    }
    assert {permission[:3] for permission in needed("kube-system")} == granted


def test_the_admission_rules_checked_are_those_of_the_manifests():
    def read(name):
        return list(yaml.safe_load_all((ROOT / f"manifests/karmada/{name}.yaml").read_text()))

    shipped = {
        (each["kind"], each["metadata"]["name"]) for each in read("admission") + read("claims")[0]["items"]
    }
    assert {(kind.name, name) for kind, names in WANTED.items() for name in names} == shipped
    (rule,) = (each for each in read("rbac")[1]["rules"] if "admission" in each["apiGroups"][0])
    assert set(rule["resourceNames"]) == {name for _, name in shipped}


@pytest.mark.parametrize(
    ("change", "detail"),
    [
        (lambda fields: None, "installed and current"),
        (lambda fields: fields.pop("rebalance"), "it is outdated, and lacks spec.rebalance"),
        (lambda fields: fields.update(novel={}), "it is from a later release, with spec.novel"),
        (
            lambda fields: fields["mode"]["enum"].pop(),
            "it is from another release, with other rules for spec.mode",
        ),
    ],
)
def test_a_crd_of_another_release_is_told_apart(change, detail):
    schemas = {
        f"io.smartprop.v1alpha1.{each['spec']['names']['kind']}": schema_in(each) for each in definitions()
    }
    change(schemas["io.smartprop.v1alpha1.ClusterSmartPropagationPolicy"]["properties"]["spec"]["properties"])
    check = check_crd({"components": {"schemas": schemas}})
    assert (check.detail, check.result == "ok") == (detail, "current" in detail)


def test_an_old_karmada_or_none_fails():
    old = {"description": "ReplicaRequirements represents the requirements required by each replica."}
    assert "v1.16 or later" in check_karmada(old, {}).fix
    assert "host cluster" in check_karmada(None, None).fix
    assert check_karmada({"workloadAffinity": {}}, {}).detail.startswith("v1.17")


@pytest.mark.parametrize(
    ("readings", "results", "fix"),
    [
        (Readings(SEEN, SEEN, USAGE), "ok ok ok", ""),
        (Readings(SEEN), "ok warn", "give --prometheus-url"),
        (Readings(), "fail", "--member-kubeconfig"),
        (Readings(Member(problem="HTTP 403; apply it"), SEEN, USAGE), "warn ok ok", "apply it"),
        (Readings(None, Member(problem="Prometheus has no kube_pod_info")), "fail", "kube-state-metrics"),
        (Readings(None, Member(problem="Prometheus cannot be reached")), "fail", "--prometheus-url"),
        (Readings(None, Member(1, [Node("n")]), USAGE), "fail ok", "--max-data-age"),
        (Readings(None, Member(100, [Node("n")], {}, frozenset()), USAGE), "ok warn ok", "allowlist"),
    ],
)
def test_a_member_fails_only_when_no_source_can_be_trusted(readings, results, fix):
    checks = list(check_member(ready_cluster("a"), readings, now=100, max_age=60))
    assert [check.result for check in checks] == results.split()
    assert fix in "".join(check.fix for check in checks if check.result != "ok")


def test_a_member_that_is_not_ready_fails():
    assert [check.result for check in check_member(Cluster(name="a"), Readings(SEEN), 100, 60)] == ["fail"]


def test_a_member_that_hides_its_events_gets_a_warning_with_the_fix():
    member = replace(SEEN, event_problem="may not list events; apply manifests/member there")
    checks = check_member(ready_cluster("a"), Readings(member), 100, 60)
    assert [(each.result, each.fix) for each in checks if "cannot quote" in each.detail] == [
        ("warn", "apply manifests/member there")
    ]
