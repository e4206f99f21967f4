import math
from dataclasses import replace

import numpy as np
import pytest

from smartprop.cluster.clusters import Cluster
from smartprop.cluster.scoring import Scheduler, Scoring
from smartprop.scheduling.learning.episodes import Episode
from smartprop.scheduling.model.accuracy import rightly_predicted
from smartprop.scheduling.model.kube_scheduler import bind, landings, node_slots
from smartprop.scheduling.model.node_scores import node_scores
from smartprop.scheduling.request import PlacementRequest
from tests.combinations import combination
from tests.fitting import Fleet, member
from tests.scheduling.builders import fleet, pod

USUAL, PACKS, NEWER = Scheduler(), Scheduler("MostAllocated"), Scheduler(scores_improvement=True)


def run_by(nodes, *schedulers):
    return replace(nodes, scoring=Scoring.of(schedulers))


def random_fleet(rng, *schedulers):
    shapes = {str(name): rng.choice([4, 8, 16], (10, 2)) * [1000, 4096] for name in range(len(schedulers))}
    used = {
        name: [(*(each * rng.random(2) * 0.7).round(), 5) for each in nodes] for name, nodes in shapes.items()
    }
    return run_by(fleet(shapes, used), *schedulers)


def one_by_one(nodes, replica, count):
    """kube-scheduler's loop over pods in one cluster, with PodTopologySpread as its source has it."""
    placed = np.zeros_like(nodes.cluster_of)
    for _ in range(count):
        feasible = np.flatnonzero(node_slots(nodes, replica) > placed)
        crowding = np.round(placed[feasible] * math.log(len(feasible) + 2) + 2)
        spread = 100 * (crowding.max() + crowding.min() - crowding) // crowding.max()
        scores = node_scores(nodes, replica, feasible, placed[feasible])
        placed[feasible[np.argmax(scores + 2 * spread * replica.spread_by_default)]] += 1
    return placed


def test_each_cluster_scores_by_its_own_strategy():
    shapes, used = [(4000, 8192)] * 2, [(0, 0, 0), (2000, 4096, 1)]
    nodes = run_by(fleet(dict.fromkeys("abc", shapes), dict.fromkeys("abc", used)), PACKS, USUAL, PACKS)
    assert bind(nodes, pod(500, 1024), np.array([1, 1, 2])).tolist() == [0, 1, 1, 0, 1, 1]


def test_a_job_fills_one_node_after_the_other():
    nodes = run_by(fleet({"a": [(4000, 8192)] * 3}), PACKS)
    assert bind(nodes, pod(1000, 2048, spread_by_default=False), np.array([6])).tolist() == [4, 2, 0]


@pytest.mark.parametrize(("spread", "least"), [(False, 1), (True, 0.9)])
def test_packing_by_one_sort_follows_the_loop_over_pods(spread, least):
    rng, right, pods = np.random.default_rng(0), 0, 0
    for count in range(1, 40):
        nodes, replica = random_fleet(rng, PACKS), pod(250, 512, spread_by_default=spread)
        right, pods = (
            right + rightly_predicted(nodes, replica, one_by_one(nodes, replica, count))[0],
            pods + count,
        )
    assert right >= least * pods


def test_a_smaller_count_gives_a_prefix():
    nodes, replica = random_fleet(np.random.default_rng(1), PACKS, USUAL, PACKS), pod(500, 1024)
    slots = node_slots(nodes, replica)
    whole = landings(nodes, replica, slots, np.full(3, 60))
    assert len(whole.node) == 180 and (nodes.cluster_of[whole.node] == whole.cluster).all()
    for count in range(60):
        assert (
            landings(nodes, replica, slots, np.full(3, count)).node.tolist()
            == whole.node[whole.turn < count].tolist()
        )


def test_packing_binds_as_many_under_every_rule():
    for drawn in map(combination, range(150)):
        seen = Fleet({"a": member(drawn.objects)}, drawn.pod)
        nodes, replica = run_by(seen.nodes, PACKS), seen.requirements[0]
        for count in range(min(seen.capacity()[0], 6) + 1):
            bound = bind(nodes, replica, np.array([count]))
            assert bound.sum() == count and (bound <= node_slots(nodes, replica)).all()


def test_nodes_that_claim_to_hold_billions_are_packed_all_the_same():
    nodes = run_by(fleet({"a": [(4000, 8192)] * 500}), PACKS)
    nodes.allocatable[2] = 1e10
    assert bind(nodes, pod(0, 0), np.array([100_000])).sum() == 100_000


def test_from_1_36_the_improvement_in_balance_is_scored():
    nodes = fleet({"a": [(10_000, 10_000)] * 2}, {"a": [(4000, 4000, 1), (1000, 7000, 1)]})
    replica, both = pod(2000, 0), np.arange(2)
    # Both keep 50% free. The balance goes from 100 to 90 on the first, and from 70 to 80 on the second.
    assert node_scores(nodes, replica, both, 0 * both).tolist() == [50 + 90, 50 + 80]
    assert node_scores(run_by(nodes, NEWER), replica, both, 0 * both).tolist() == [50 + 70, 50 + 80]


@pytest.mark.parametrize(
    ("version", "newer"),
    [
        ("v1.35.8", False),
        ("v1.36.0", True),
        ("v1.37.1-eks-a1b2", True),
        ("v1.9.0", False),
        ("", False),
        ("x", False),
    ],
)
def test_the_version_comes_from_the_clusters_status(version, newer):
    raw = {"metadata": {"name": "a"}, "status": {"kubernetesVersion": version}}
    assert Cluster.model_validate(raw, by_name=False).scheduler == (NEWER if newer else USUAL)


def test_a_node_that_ties_with_the_predicted_one_is_right():
    nodes = fleet({"a": [(4000, 8192), (4000, 8192), (2000, 4096)]})
    outcomes = [rightly_predicted(nodes, pod(1000, 2048), bound)[0] for bound in np.eye(3, dtype=int)]
    assert outcomes == [1, 1, 0]
    assert rightly_predicted(nodes, pod(1000, 2048), np.array([0, 2, 0])).tolist() == [1]


def test_training_keeps_the_share_of_clusters_that_pack():
    nodes = random_fleet(np.random.default_rng(0), *[PACKS, USUAL, USUAL] * 20)
    sample = Episode(nodes, [PlacementRequest(pod(1000, 2048), 10)]).nodes
    assert (len(sample.clusters), sample.scoring.packs.sum()) == (12, 4)
