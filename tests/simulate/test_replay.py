import csv
from dataclasses import astuple

import numpy as np
import pytest

from smartprop.simulate.karmada import STRATEGIES
from smartprop.simulate.replay import Removal, ScenarioWorkload, replay, score
from smartprop.simulate.scenarios import read_scenario
from tests.scheduling.builders import fleet, pod
from tests.shared import shared


def test_a_removal_frees_only_the_pods_that_were_placed():
    nodes = fleet({"a": [(4000, 4000)], "b": [(1000, 1000)]})
    events = [
        ScenarioWorkload("x", pod(1000, 1000), 4),
        Removal("x"),
        ScenarioWorkload("y", pod(500, 500), 6),
    ]
    outcomes = replay(nodes, events, STRATEGIES["karmada-equal"])
    assert [astuple(outcome) for outcome in outcomes] == [(4, 1, 25), (6, 1, 31.25)]
    assert astuple(score(outcomes)) == (20, 100, 28.125)


@pytest.mark.parametrize("name", STRATEGIES)
def test_karmada_agrees_with_an_independent_simulator(name):
    with shared("scenarios/reference.csv").open() as file:
        reference = next(row[2:] for row in csv.reader(file) if row[:2] == ["edge", name])
    scenarios = [read_scenario(path) for path in shared("scenarios").glob("edge-*.json")]
    scores = [astuple(score(replay(each.nodes, each.events, STRATEGIES[name]))) for each in scenarios]
    assert np.mean(scores, axis=0) == pytest.approx(np.array(reference, dtype=float), rel=0.15, abs=0.3)
