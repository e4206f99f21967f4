import json

import numpy as np
import pytest

from smartprop.cluster.load import imbalance
from smartprop.scheduling.burst import plan_burst
from smartprop.scheduling.choice import choose
from smartprop.scheduling.learning.training import train
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.request import Ask
from smartprop.scheduling.scoring.table import Table
from tests.shared import RECORDED
from tests.scheduling.builders import fleet, pod

EMPTY = Table.empty()
NODES = fleet({"big": [(8000, 16384)] * 2, "small": [(2000, 4096)] * 8})
BURSTS = json.loads((RECORDED / "bursts.json").read_text())


def splits(plan):
    return [(placement.index, placement.counts.tolist()) for placement in plan]


def asks_of(burst):
    return [Ask(pod(cpu, memory), replicas) for replicas, cpu, memory in burst["workloads"]]


def test_no_asks_and_one_ask():
    ask = Ask(pod(1000, 2048), 5)
    assert plan_burst(NODES, [], EMPTY) == []
    assert splits(plan_burst(NODES, [ask], EMPTY)) == [(0, choose(NODES, ask, EMPTY).tolist())]


def test_the_hardest_goes_first():
    asks = [Ask(pod(1000, 2048), 8), Ask(pod(8000, 8192), 2)]
    assert splits(plan_burst(NODES, asks, EMPTY)) == [(1, [2, 0]), (0, [0, 8])]


def test_priority_is_never_traded_for_more_pods():
    asks = [Ask(pod(3000, 1024), 4), Ask(pod(8000, 8192), 2, priority=1)]
    assert splits(plan_burst(NODES, asks, EMPTY)) == [(1, [2, 0]), (0, [0, 0])]


def test_search_makes_room_that_the_first_order_wastes():
    nodes = fleet({"a": [(4000, 4096)], "b": [(4000, 4096)]})
    asks = [Ask(pod(2000, 2048), 2), Ask(pod(500, 512), 8, cap=np.array([8, 0]))]
    assert sorted(splits(plan_burst(nodes, asks, EMPTY))) == [(0, [0, 2]), (1, [8, 0])]


def test_the_plan_does_not_depend_on_the_order_of_the_asks():
    nodes, asks = fleet(BURSTS[0]["nodes"]), asks_of(BURSTS[0])[:10]
    backwards = [(9 - index, counts) for index, counts in splits(plan_burst(nodes, asks[::-1], EMPTY))]
    assert backwards == splits(plan_burst(nodes, asks, EMPTY))


@pytest.mark.parametrize("burst", BURSTS, ids=lambda burst: burst["name"])
def test_a_recorded_burst_runs_whole_and_evenly(burst):
    nodes, asks = fleet(burst["nodes"]), asks_of(burst)
    plan = plan_burst(nodes, asks, train(nodes, asks))
    assert sorted(placement.index for placement in plan) == list(range(len(asks)))
    for placement in plan:
        ask = asks[placement.index]
        assert bind(nodes, ask.demand, placement.counts).tolist() == placement.per_node.tolist()
        assert placement.per_node.sum() == ask.count
        nodes = nodes.with_pods(ask.demand, placement.per_node)
    assert imbalance(nodes) < 10
