"""A real Prometheus scrapes the real operator, and answers the dashboard's and the alerts' queries."""

import json
import math
import re
import subprocess

import pytest
import yaml

from e2e.testbed import Prometheus, Target, deployment, wait_for
from e2e.testbed.programs import program
from e2e.user import cores, only
from tests.shared import ROOT

MONITORING = ROOT / "manifests" / "monitoring"
METRIC = r"smartprop_[a-z_]+"


def shipped():
    """The dashboard and the rules, as kustomize delivers them."""
    built = subprocess.check_output([program("kubectl"), "kustomize", MONITORING])
    objects = {item["kind"]: item for item in yaml.safe_load_all(built)}
    (group,) = objects["PrometheusRule"]["spec"]["groups"]
    return json.loads(objects["ConfigMap"]["data"]["smartprop.json"]), group["rules"]


def test_metrics_dashboard_alerts_and_json_logs(bed, user, start, tmp_path):
    leader = start(cores(4, 4, 0), "--prometheus-url", bed.prometheus.url, "--log-format", "json")
    standby = start(None, wait=False)
    with Prometheus(tmp_path, [Target(leader.address), Target(standby.address)]) as prometheus:
        user.deploy({"member1": 1, "member2": 1}, workload=deployment("web", 2, 1, "16Gi"))
        user.policy(placement=only("member1"))
        user.wait_ready({"member1": 2})
        user.apply(deployment("huge", 3, 64))
        user.policy("huge")

        def value(promql):
            return prometheus.query(promql)[0][1]

        wait_for(lambda: value("sum(smartprop_unplaced_replicas)"), equals=3)
        wait_for(lambda: value('sum(smartprop_policies{condition="Ready", reason="DoesNotFit"})'), equals=1)
        # One cluster is half full and the other empty.
        wait_for(lambda: value("sum(smartprop_imbalance_ratio)"), equals=pytest.approx(0.25))
        wait_for(lambda: value("sum(smartprop_leader)"), equals=1)
        wait_for(lambda: value("sum(smartprop_moved_replicas_total)"), equals=1)
        wait_for(lambda: value("sum(smartprop_assigned_replicas)"), equals=5)
        wait_for(lambda: value('smartprop_cluster_load_ratio{cluster="member1", resource="cpu"}'), equals=0.5)
        wait_for(lambda: value('sum(smartprop_cluster_source{source="prometheus"})'), equals=3)
        wait_for(lambda: 0 < value("max(smartprop_data_age_seconds)") < 60)

        dashboard, rules = shipped()
        for target in (target for panel in dashboard["panels"] for target in panel["targets"]):
            promql = target["expr"].replace("$__rate_interval", "2m")
            answer = wait_for(lambda promql=promql: prometheus.query(promql), what=promql)
            assert all(math.isfinite(number) for _, number in answer), target["expr"]
            legend = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
            assert all(legend <= set(labels) for labels, _ in answer), target["expr"]
        wait_for(
            lambda: (
                {rule["alert"] for rule in rules if prometheus.query(rule["expr"])} - {"SmartpropNotReady"}
            ),
            equals={"SmartpropReplicasUnplaced"},
        )

        series = [labels for labels, _ in prometheus.query('last_over_time({__name__=~"smartprop_.*"}[1m])')]
    served = {labels["__name__"] for labels in series}
    assert set(re.findall(METRIC, str(rules))) <= served
    families = {re.sub("_(bucket|sum|count)$", "", name) for name in served}
    assert set(re.findall(METRIC, (ROOT / "docs/reference/metrics.md").read_text())) == families
    assert not {user.namespace, "web", "huge"} & {text for labels in series for text in labels.values()}

    lines = [json.loads(line) for line in leader.process.output().splitlines()]
    assert all({"time", "level", "logger", "message"} <= set(line) for line in lines)
    assert any(line.get("reason") == "SplitWritten" and line["policy"] == "web" for line in lines)
