import json

import numpy as np
import pytest

from smartprop.cluster.load import imbalance
from smartprop.scheduling.burst import plan_burst
from smartprop.scheduling.choice import choose
from smartprop.scheduling.learning.training import train
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.table import Table
from tests.scheduling.builders import fleet, pod
from tests.shared import RECORDED

EMPTY = Table.empty()
NODES = fleet({"big": [(8000, 16384)] * 2, "small": [(2000, 4096)] * 8})
BURSTS = json.loads((RECORDED / "bursts.json").read_text())


def splits(plan):
    return [(placement.index, placement.counts.tolist()) for placement in plan]


def asks_of(burst):
    return [PlacementRequest(pod(cpu, memory), replicas) for replicas, cpu, memory in burst["workloads"]]


def test_no_asks_and_one_ask():
    request = PlacementRequest(pod(1000, 2048), 5)
    assert plan_burst(NODES, [], EMPTY) == []
    assert splits(plan_burst(NODES, [request], EMPTY)) == [(0, choose(NODES, request, EMPTY).tolist())]


def test_the_hardest_goes_first():
    requests = [PlacementRequest(pod(1000, 2048), 8), PlacementRequest(pod(8000, 8192), 2)]
    assert splits(plan_burst(NODES, requests, EMPTY)) == [(1, [2, 0]), (0, [0, 8])]


def test_priority_is_never_traded_for_more_pods():
    requests = [PlacementRequest(pod(3000, 1024), 4), PlacementRequest(pod(8000, 8192), 2, priority=1)]
    assert splits(plan_burst(NODES, requests, EMPTY)) == [(1, [2, 0]), (0, [0, 0])]


def test_search_makes_room_that_the_first_order_wastes():
    nodes = fleet({"a": [(4000, 4096)], "b": [(4000, 4096)]})
    requests = [
        PlacementRequest(pod(2000, 2048), 2),
        PlacementRequest(pod(500, 512), 8, cap=np.array([8, 0])),
    ]
    assert sorted(splits(plan_burst(nodes, requests, EMPTY))) == [(0, [0, 2]), (1, [8, 0])]


def test_the_plan_does_not_depend_on_the_order_of_the_asks():
    nodes, requests = fleet(BURSTS[0]["nodes"]), asks_of(BURSTS[0])[:10]
    backwards = [(9 - index, counts) for index, counts in splits(plan_burst(nodes, requests[::-1], EMPTY))]
    assert backwards == splits(plan_burst(nodes, requests, EMPTY))


@pytest.mark.parametrize("burst", BURSTS, ids=lambda burst: burst["name"])
def test_a_recorded_burst_runs_whole_and_evenly(burst):
    nodes, requests = fleet(burst["nodes"]), asks_of(burst)
    plan = plan_burst(nodes, requests, train(nodes, requests))
    assert sorted(placement.index for placement in plan) == list(range(len(requests)))
    for placement in plan:
        request = requests[placement.index]
        assert bind(nodes, request.replica, placement.counts).tolist() == placement.per_node.tolist()
        assert placement.per_node.sum() == request.count
        nodes = nodes.with_pods(request.replica, placement.per_node)
    assert imbalance(nodes) < 10
