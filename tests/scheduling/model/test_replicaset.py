"""Which pods a ReplicaSet deletes."""

import numpy as np

from smartprop.scheduling.model.replicaset import deleted, surely_deleted
from tests.scheduling.builders import fleet

NODES = fleet({"a": [(8000, 8192)] * 4, "b": [(8000, 8192)] * 2})


def test_the_most_crowded_node_is_ranked_once_and_loses_all_its_pods_first():
    gone = deleted(NODES, np.array([2, 3, 1, 0, 1, 4]), np.array([4, 1]))
    assert gone.tolist() == [1, 3, 0, 0, 0, 1]


def test_no_pod_among_equals_is_certain_to_go_until_all_do():
    resident = np.array([1, 1, 1, 0, 0, 0])
    assert not surely_deleted(NODES, resident, np.array([2, 0])).any()
    assert surely_deleted(NODES, resident, np.array([3, 0])).tolist() == resident.tolist()


def test_a_stateful_set_frees_nothing_for_certain_until_it_leaves():
    resident = np.array([3, 1, 0, 0, 0, 0])
    assert surely_deleted(NODES, resident, np.array([2, 0])).tolist() == [2, 0, 0, 0, 0, 0]
    assert not surely_deleted(NODES, resident, np.array([2, 0]), ranked=False).any()


def test_the_certain_pods_go_whatever_the_ties_and_the_steps():
    rng = np.random.default_rng(0)
    for _ in range(200):
        left = resident = rng.integers(0, 5, 6)
        counts = remaining = rng.integers(0, NODES.per_cluster(resident) + 1)
        while remaining.any():
            step = rng.integers(0, remaining + 1)
            left, remaining = left - deleted(NODES, left, step, rng), remaining - step
        assert (surely_deleted(NODES, resident, counts) <= resident - left).all()


def test_the_cheapest_pods_go_first_and_only_whole_classes_of_cost_are_certain():
    nodes = fleet({"a": [(8000, 8192)] * 3})
    resident, costs = np.array([3, 1, 1]), np.array([0, 0, 0, -5, 9])
    assert deleted(nodes, resident, np.array([1]), costs=costs).tolist() == [0, 1, 0]
    certain = [
        surely_deleted(nodes, resident, np.array([count]), costs=costs).tolist() for count in (1, 3, 4, 5)
    ]
    assert certain == [[0, 1, 0], [0, 1, 0], [3, 1, 0], [3, 1, 1]]
