import pickle

import numpy as np
import pytest

from smartprop.scheduling.choice import choose
from smartprop.scheduling.learning import training
from smartprop.scheduling.learning.classes import MAX_CLASSES, pod_classes
from smartprop.scheduling.learning.episodes import Episode
from smartprop.scheduling.learning.mix import MAX_RULES, RuledRequest, RuleSets
from smartprop.scheduling.learning.training import train
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.node_rules import NodeRules
from smartprop.scheduling.scoring.table import Table
from tests.scheduling.builders import fleet, pod

NODES = fleet({"big": [(8000, 16384)] * 4, "small": [(2000, 4096)] * 16, "empty": []})
MIX = (
    [PlacementRequest(pod(500, 1024), 4)] * 6
    + [PlacementRequest(pod(1000, 2048), 3)] * 2
    + [PlacementRequest(pod(7500, 8192), 2)]
)


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(training, "ARRIVALS_PER_ROUND", 50)


def test_the_agent_learns_to_save_big_nodes_for_big_pods():
    request = PlacementRequest(pod(1000, 2048), 4)
    assert choose(NODES, request, Table.empty()).tolist() == [2, 2, 0]
    assert choose(NODES, request, train(NODES, MIX)).tolist() == [0, 4, 0]


def test_a_seed_repeats_a_run_whatever_the_order_of_the_mix():
    table = train(NODES, MIX, seed=1)
    assert pickle.dumps(train(NODES, MIX[::-1], seed=1)) == pickle.dumps(table)
    assert not np.array_equal(train(NODES, MIX, seed=2).values, table.values)


@pytest.mark.parametrize(
    ("nodes", "mix"),
    [
        (NODES, []),
        (NODES, [PlacementRequest(pod(1, 1), 0)]),
        (NODES, [PlacementRequest(pod(1, 1, gpu=1), 2)]),
        (fleet({"a": []}), MIX),
    ],
)
def test_with_nothing_to_learn_the_table_is_empty(nodes, mix):
    assert train(nodes, mix).values.size == 0


@pytest.mark.parametrize(
    "extreme", [PlacementRequest(pod(0, 0), 1), PlacementRequest(pod(500, 512), 2_000_000_000)]
)
def test_one_extreme_workload_is_enough(extreme):
    table = train(NODES, [extreme])
    assert len(table.values) == 1
    assert np.isfinite(table.prices(NODES)).all()
    assert choose(NODES, PlacementRequest(pod(500, 512), 9), table).sum() == 9


def test_a_large_fleet_is_sampled_in_proportion_and_its_room_rescaled():
    nodes = fleet({f"c{n}": [(16000, 65536) if n % 4 else (4000, 8192)] * 125 for n in range(100)})
    sample = Episode(nodes, MIX).nodes
    assert len(sample.clusters) <= 12
    assert len(sample.cluster_of) <= 320
    assert (sample.allocatable[0] == 4000).mean() == pytest.approx(0.25, abs=0.02)
    table = train(nodes, MIX)
    assert table.capacity(nodes) == pytest.approx(table.capacity(sample), rel=0.02)
    assert len(pickle.dumps(table)) < 10_000


def test_many_sizes_share_few_classes_that_cover_them():
    requests = np.random.default_rng(0).lognormal(7, 1.5, (3, 2000))
    requests[2] = 1
    classes, shares = pod_classes(requests)
    assert MAX_CLASSES / 2 < len(shares) <= MAX_CLASSES
    assert shares.sum() == pytest.approx(1)
    assert (classes[:, :, None] >= requests[:, None]).all(axis=0).any(axis=0).all()


def ruled(admitted, count=2):
    return RuledRequest(pod(500, 1024, node_limit=np.where(admitted, np.inf, 0)), count, rules=NodeRules())


def test_the_sample_of_a_large_fleet_keeps_a_lone_scarce_node():
    nodes = fleet({f"c{n}": [(16000, 65536)] * 125 for n in range(40)})
    lone = ruled(np.arange(5000) == 77)
    episode = Episode(nodes, [*MIX, lone])
    assert episode.rule_sets.admitted[1].sum() == 1
    table = train(nodes, [*MIX, lone])
    assert lone.rules in table.rules
    assert table.admitted is None


def test_of_too_many_rules_those_with_the_fewest_nodes_are_kept():
    nodes = fleet({"a": [(16000, 65536)] * 60})
    sets = RuleSets.of(nodes, [ruled(np.arange(60) < size) for size in range(60, 0, -1)])
    assert sets.admitted.sum(axis=1).tolist() == [60, *range(1, MAX_RULES + 1)]
    assert sets.of_workload.tolist() == [0] * (60 - MAX_RULES) + list(range(MAX_RULES, 0, -1))
