import json

import pytest
from typer.testing import CliRunner

from smartprop.cli.main import app
from smartprop.cli.simulate import _STRATEGY_HELP
from smartprop.scheduling.learning import training
from smartprop.simulate.contest import NAMES, TIMED_NAMES

SMALL = {"replicas": 4, "cpuMilli": 1000, "memoryMi": 2048}
LARGE = {"replicas": 2, "cpuMilli": 8000, "memoryMi": 8192, "gpu": 0}
SCENARIO = {
    "name": "tiny-0",
    "clusters": {
        "big": [{"nodes": 2, "cpuMilli": 8000, "memoryMi": 16384}],
        "small": [{"nodes": 8, "cpuMilli": 2000, "memoryMi": 4096}],
    },
    "history": [SMALL, SMALL, LARGE],
    "events": [{"add": "a", **SMALL}, {"add": "b", **LARGE}, {"remove": "a"}, {"add": "c", **SMALL}],
}


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "ARRIVALS_PER_ROUND", 30)

    def run(*options, content=None, **changes):
        path = tmp_path / "scenario.json"
        path.write_bytes(content or json.dumps(SCENARIO | changes).encode())
        return CliRunner().invoke(app, ["simulate", str(path), *options])

    return run


def unplaced(result):
    return {row["strategy"]: row["podsUnplacedPct"] for row in json.loads(result.stdout)}


def test_json_has_the_fixed_fields_and_the_agent_is_the_default(simulate):
    (row,) = json.loads(simulate("-o", "json", events=[SCENARIO["events"][1], SCENARIO["events"][0]]).stdout)
    assert 0 < row.pop("decisionMsP50") <= row.pop("decisionMsP99")
    # CPU and RAM shares of big and small: 100/0 and 50/0, then 100/25 and 50/25.
    figures = {"podsUnplacedPct": 0, "workloadsShortPct": 0, "imbalancePp": pytest.approx(62.5 / 2, abs=1e-3)}
    assert row == {"scenario": "tiny-0", "strategy": "agent", **figures}


def test_every_strategy_runs_and_is_in_the_help(simulate):
    figures = unplaced(simulate("--strategy", "all", "-o", "json"))
    assert list(figures) == list(NAMES)
    assert figures["karmada-estimator"] == figures["agent-no-learning"] == 20
    assert all(name in _STRATEGY_HELP for name in NAMES)


def timed(simulate, *strategies, **changes):
    options = [*("--strategy", each) for each in strategies]
    rows = json.loads(simulate("--timed", *options, "-o", "json", **changes).stdout)
    return {row["strategy"]: row for row in rows}


def test_with_a_clock_pods_wait_until_they_get_a_node(simulate):
    clusters = {"only": [{"nodes": 1, "cpuMilli": 4000, "memoryMi": 4096}]}
    size = {"cpuMilli": 1000, "memoryMi": 1}
    events = [{"add": "a", "replicas": 2, **size}, {"add": "b", "replicas": 4, **size}, {"remove": "a"}]
    rows = timed(simulate, "all", clusters=clusters, events=events)
    assert list(rows) == list(TIMED_NAMES)
    # 2, 6 and 4 pods are asked for in the three minutes. In the second, Karmada's estimator refuses all of b.
    assert rows["karmada-estimator"]["pendingPct"] == pytest.approx(100 * 4 / 12, abs=1e-3)
    for name in ("agent", "agent-rebalance", "karmada-equal"):
        assert rows[name]["pendingPct"] == pytest.approx(100 * 2 / 12, abs=1e-3)


def test_the_descheduler_frees_pending_pods_of_dynamic_weights_only(simulate):
    def pool(nodes, cores):
        return [{"nodes": nodes, "cpuMilli": cores * 1000, "memoryMi": 4096}]

    events = [{"add": "a", "replicas": 4, "cpuMilli": 2000, "memoryMi": 1}]
    rows = timed(
        simulate,
        "karmada-summary",
        "karmada-equal",
        clusters={"big": pool(1, 64), "crumbs": pool(20, 1)},
        events=events,
    )
    assert rows["karmada-equal"]["pendingPct"] == 50
    assert 0 < rows["karmada-summary"]["pendingPct"] < 10


def test_only_those_that_opted_in_are_moved_to_make_room(simulate):
    def one(name, cores):
        return {"add": name, "replicas": 1, "cpuMilli": cores * 1000, "memoryMi": 1}

    pool = [{"nodes": 1, "cpuMilli": 4000, "memoryMi": 4096}]
    events = [one("a", 2), one("b", 2), one("c", 4), one("d", 0), one("e", 0)]
    rows = timed(
        simulate, "agent", "agent-rebalance", clusters={"x": pool, "y": pool}, events=events, history=[]
    )
    assert rows["agent"]["podsMovedPct"] == 0 < rows["agent-rebalance"]["podsMovedPct"]
    assert rows["agent-rebalance"]["pendingPct"] < rows["agent"]["pendingPct"] / 2


def test_rebalancing_always_has_a_clock_and_a_burst_never(simulate):
    (row,) = json.loads(simulate("--strategy", "agent-rebalance", "-o", "json").stdout)
    assert "pendingPct" in row and "pending" in simulate("--timed").stdout
    assert "neither --burst" in simulate("--timed", "--burst").stderr
    assert "unknown strategy 'masked-fgd'" in simulate("--timed", "--strategy", "masked-fgd").stderr


def test_a_burst_is_planned_together_even_without_history(simulate):
    options = "--burst", "--strategy", "agent", "--strategy", "karmada-estimator", "-o", "json"
    assert unplaced(simulate(*options, history=[])) == {"agent": 0, "karmada-estimator": 33.3333}


def test_the_table_and_the_plot(simulate, tmp_path):
    result = simulate("--strategy", "karmada-equal", "--plot", str(tmp_path / "plot.png"))
    assert "tiny karmada-equal 20.00 33.33" in " ".join(result.stdout.split())
    assert "Simulating" in result.stderr
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_are_read(simulate, encoding):
    content = json.dumps(SCENARIO).encode(encoding)
    assert unplaced(simulate("--strategy", "karmada-equal", "-o", "json", content=content)) == {
        "karmada-equal": 20
    }


@pytest.mark.parametrize(
    ("options", "changes", "message"),
    [
        (["--strategy", "best"], {}, "unknown strategy 'best'"),
        (["absent.json"], {}, "absent.json: No such file"),
        (["--plot", "plot.txt"], {}, "must end in one of .png"),
        ([], {"content": b"{"}, "not valid JSON"),
        ([], {"events": [{"remove": "x"}]}, "events[0]: removes 'x', which is not running"),
        ([], {"events": [{"add": "a", **SMALL}] * 2}, "events[1]: adds 'a', which is already running"),
        ([], {"history": [SMALL | {"replicas": -1}]}, "history[0].replicas"),
        ([], {"history": [SMALL | {"gpus": 1}]}, "history[0].gpus"),
        ([], {"clusters": {"a": [{"nodes": 10**9, "cpuMilli": 1, "memoryMi": 1}]}}, "1 to 1,000,000"),
    ],
)
def test_bad_input_is_named(simulate, options, changes, message):
    result = simulate(*options, **changes)
    assert result.exit_code == 2
    assert message in result.stderr
