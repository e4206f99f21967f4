import json

from typer.testing import CliRunner

from smartprop.cli.main import app


def test_the_demo_runs_more_pods_than_any_of_karmadas_strategies():
    result = CliRunner().invoke(app, ["demo"])
    assert "kind: PropagationPolicy" in result.stdout
    rows = [line.split() for line in result.stdout.splitlines() if line.startswith(("smartprop", "karmada-"))]
    running = {name: int(count) for name, count, _ in rows}
    assert running.pop("smartprop") > max(running.values())
    assert len(running) == 6


def test_the_demo_prints_json(untrained):
    report = json.loads(CliRunner().invoke(app, ["demo", "-o", "json"]).stdout)
    ours, *others = report["strategies"]
    assert (ours["strategy"], len(others)) == ("smartprop", 6)
    assert 0 < ours["running"] <= report["replicas"] and report["policies"][0]["kind"] == "PropagationPolicy"
