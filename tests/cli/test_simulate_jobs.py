import json

import numpy as np
import pytest
from typer.testing import CliRunner

from smartprop.cli.main import app
from smartprop.cli.simulate import _STRATEGY_HELP
from smartprop.scheduling.learning import training
from smartprop.simulate.jobs import network
from smartprop.simulate.jobs.contest import NAMES
from smartprop.simulate.jobs.network import FEATURES, HIDDEN, Network

NODE = [{"nodes": 1, "cpuMilli": 2000, "memoryMi": 4096}]


def job(release, duration, cores=2, **more):
    return {"cpuMilli": cores * 1000, "memoryMi": 1, "release": release, "duration": duration, **more}


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "ARRIVALS_PER_ROUND", 5)
    monkeypatch.setattr(network, "ROUNDS", 4)

    def run(*options, **scenario):
        path = tmp_path / "batch-0.json"
        path.write_text(json.dumps({"clusters": {"a": NODE}, "jobs": [job(0, 1)]} | scenario))
        return CliRunner().invoke(app, ["simulate", str(path), *options])

    return run


def figure(simulate, key, *names, **scenario):
    options = [word for name in names for word in ("--strategy", name)]
    return {
        row["strategy"]: row[key] for row in json.loads(simulate(*options, "-o", "json", **scenario).stdout)
    }


def test_waiting_slowdown_and_makespan(simulate):
    # At speed 2 they run from 10 to 60, from 80 to 100 and from 60 to 80. The last fits nowhere.
    jobs = [job(10, 100), job(20, 40), job(30, 40, priority=3), job(30, 1, cores=3)]
    assert json.loads(simulate("-o", "json", jobs=jobs, speeds={"a": 2}).stdout) == [
        {
            "scenario": "batch-0",
            "strategy": "agent",
            "weightedWaitSeconds": (60 + 3 * 30) / 5,
            "meanWaitSeconds": 30,
            "p99WaitSeconds": 59.4,
            "longestWaitSeconds": 60,
            "slowdown": pytest.approx((1 + 80 / 40 + 50 / 40) / 3, abs=1e-3),
            "makespanSeconds": 90,
            "jobsNeverRun": 1,
        }
    ]
    assert "batch agent 30.0s 59.4s 60.0s 1.4 90.0s 1" in " ".join(
        simulate(jobs=jobs, speeds={"a": 2}).stdout.split()
    )


def test_every_strategy_waits_as_it_should(simulate):
    jobs = [job(0, 100, cores=1), job(1, 100, family="long"), job(2, 10, cores=1, family="short")]
    history = [job(0, 100, family="long"), job(0, 10, cores=1, family="short")]
    total = {"first-fit": 99 + 198, "karmada-estimator": 0.005 * (2**15 - 1)}
    waits = figure(simulate, "meanWaitSeconds", "all", jobs=jobs, history=history)
    expected = dict.fromkeys(NAMES, 99) | total
    assert {name: 3 * wait for name, wait in waits.items()} == pytest.approx(expected, abs=0.01)
    assert all(name in _STRATEGY_HELP for name in NAMES)


def test_the_queue_knows_only_learned_or_declared_durations(simulate):
    jobs = [job(0, 100), job(1, 1000, family="x"), job(2, 10, family="y")]
    misleading = [job(0, 10, family="x"), job(0, 1000, family="y")]
    waits = figure(
        simulate, "longestWaitSeconds", "agent", "agent-true-durations", jobs=jobs, history=misleading
    )
    assert waits == {"agent": 1098, "agent-true-durations": 109}
    declared = [each | {"expectedDuration": each["duration"]} for each in jobs]
    assert figure(simulate, "longestWaitSeconds", jobs=declared, history=misleading) == {"agent": 109}


def test_karmada_may_divide_a_job_and_bind_its_pods_one_by_one(simulate):
    scenario = {"clusters": {"a": NODE, "b": NODE}, "jobs": [job(0, 10, replicas=2), job(20, 10, replicas=4)]}
    never = figure(simulate, "jobsNeverRun", "agent", "karmada-estimator", "karmada-pending", **scenario)
    assert never == {"agent": 2, "karmada-estimator": 1, "karmada-pending": 0}


def test_the_network_learns_to_prefer_the_faster_cluster(simulate):
    jobs = [job(100 * number, 40) for number in range(20)]
    scenario = {"clusters": {"a": NODE, "b": NODE}, "speeds": {"b": 4}, "jobs": jobs[:1]}
    assert figure(simulate, "makespanSeconds", "network", **scenario) == {"network": 40}
    assert figure(simulate, "makespanSeconds", "network", history=jobs, **scenario) == {"network": 10}


def test_the_networks_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    weights, step = rng.normal(size=(2, FEATURES + 1, HIDDEN))
    rows = rng.normal(size=(3, FEATURES))
    less, more = (np.log(Network(weights + way * step).chances(rows)[1]) for way in (-1e-6, 1e-6))
    assert (Network(weights).gradient(rows, 1) * step).sum() == pytest.approx((more - less) / 2e-6, rel=1e-4)


@pytest.mark.parametrize(
    ("options", "scenario", "message"),
    [
        (["--strategy", "karmada-equal"], {}, "choose from first-fit"),
        (["--burst"], {}, "not of Jobs"),
        ([], {"speeds": {"b": 1}}, "speeds: there is no cluster 'b'"),
        ([], {"speeds": {"a": 0}}, "speeds.a"),
        ([], {"jobs": [job(0, float("nan"))]}, "jobs[0].duration"),
        ([], {"jobs": [job(0, 1, replicas=0)]}, "jobs[0].replicas"),
        ([], {"events": []}, "events"),
    ],
)
def test_bad_input_is_named(simulate, options, scenario, message):
    result = simulate(*options, **scenario)
    assert result.exit_code == 2
    assert message in result.stderr
