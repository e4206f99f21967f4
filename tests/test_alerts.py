"""The alert rules, under promtool: each fires on its fault, in its time, and never on a healthy fleet."""

import re
import shutil
import subprocess

import pytest
import yaml

from smartprop.planner.findings import Reason
from tests.shared import ROOT

RULES = yaml.safe_load((ROOT / "manifests/monitoring/alerts.yaml").read_text())["spec"]
ALERTS = {rule["alert"]: rule for group in RULES["groups"] for rule in group["rules"]}
BUCKET = "smartprop_plan_duration_seconds_bucket"
# One sample a minute. The standby reports no plan.
HEALTHY = {
    'smartprop_leader{instance="a"}': "1x60",
    'smartprop_leader{instance="b"}': "0x60",
    'smartprop_ready{instance="a"}': "1x60",
    'smartprop_ready{instance="b"}': "1x60",
    "smartprop_last_plan_timestamp_seconds": "0+60x60",
    "smartprop_oldest_hold_seconds": "0+60x10 0x50",
    "smartprop_unplaced_replicas": "0x10 3x5 0x45",
    'smartprop_policies{condition="Ready", status="True", reason="Placed"}': "5x60",
    'smartprop_policies{condition="Ready", status="False", reason="WorkloadNotFound"}': "1x60",
    'smartprop_cluster_source{cluster="core", source="memberApi"}': "1x60",
    'smartprop_cluster_source{cluster="edge", source="prometheus"}': "1x60",
    'smartprop_errors_total{part="karmada"}': "0x10 20x50",
    f'{BUCKET}{{le="10"}}': "0+30x60",
    f'{BUCKET}{{le="30"}}': "0+30x60",
    f'{BUCKET}{{le="+Inf"}}': "0+30x60",
}
# The alert, the series that differ from HEALTHY, and the last minute at which it must still be silent.
FAULTS = [
    ("SmartpropNoLeader", {'smartprop_leader{instance="a"}': "0x60"}, 4),
    ("SmartpropNoLeader", dict.fromkeys(HEALTHY, "_x60"), 4),
    ("SmartpropNotPlanning", {"smartprop_last_plan_timestamp_seconds": "0x60"}, 7),
    ("SmartpropNotPlanning", {"smartprop_last_plan_timestamp_seconds": "_x60"}, 4),
    ("SmartpropNotReady", {'smartprop_ready{instance="b"}': "0x60"}, 9),
    ("SmartpropHoldOld", {"smartprop_oldest_hold_seconds": "0+60x60"}, 16),
    ("SmartpropReplicasUnplaced", {"smartprop_unplaced_replicas": "3x60"}, 14),
    (
        "SmartpropPoliciesFaulty",
        {'smartprop_policies{condition="Ready", status="False", reason="WriteRefused"}': "2x60"},
        14,
    ),
    (
        "SmartpropPoliciesDegraded",
        {'smartprop_policies{condition="Degraded", status="True", reason="PodsFailing"}': "2x60"},
        14,
    ),
    ("SmartpropClusterUnknown", {'smartprop_cluster_source{cluster="far", source="summary"}': "1x60"}, 9),
    ("SmartpropErrors", {'smartprop_errors_total{part="karmada"}': "0+5x60"}, 15),
    ("SmartpropPlanningSlow", {f'{BUCKET}{{le="10"}}': "0x60"}, 15),
]


def scenario(series, firing_by_minute):
    def check(minute, alerts):
        return {
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
            "eval_time": f"{minute}m",
            "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1} for alert in alerts],
        }

    return {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [check(minute, alerts) for minute, alerts in firing_by_minute.items()],
    }


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool, from Debian's prometheus package")
def test_each_alert_fires_for_its_fault_alone(tmp_path):
    tests = [scenario(HEALTHY, dict.fromkeys(range(60), ()))]
    tests += [scenario(HEALTHY | fault, {quiet: (), quiet + 1: [alert]}) for alert, fault, quiet in FAULTS]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(RULES))
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": tests}))
    for arguments in (["check", "rules", "rules.yaml"], ["test", "rules", "tests.yaml"]):
        done = subprocess.run(["promtool", *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_is_tested_and_documented_and_names_real_reasons():
    assert {alert for alert, _, _ in FAULTS} == set(ALERTS)
    page = (ROOT / "docs/reference/metrics.md").read_text()
    assert set(re.findall(r"`(Smartprop\w+)`", page)) == set(ALERTS)
    for name in ("SmartpropPoliciesFaulty", "SmartpropPoliciesDegraded"):
        reasons = re.search(r'reason=~"(.*?)"', ALERTS[name]["expr"])[1]
        assert set(reasons.split("|")) <= set(Reason.__members__)
