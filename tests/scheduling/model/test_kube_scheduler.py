import numpy as np

from smartprop.cluster.nodes import ReplicaRequirements
from smartprop.scheduling.model.kube_scheduler import bind, node_slots
from tests.scheduling.builders import MI, fleet, pod
from tests.shared import recorded_rows


def bound(nodes, replica, *counts):
    return bind(nodes, replica, np.array(counts)).tolist()


def score(allocatable, requested, row):
    """kube-scheduler's least-allocated and balanced-allocation scores, written apart from the model."""
    used = requested[0] + row["cpuMilli"], requested[1] + row["memoryMi"]
    spare = sum((size - use) * 100 // size for size, use in zip(allocatable, used, strict=True)) // 2
    return spare + int((1 - abs(used[0] / allocatable[0] - used[1] / allocatable[1]) / 2) * 100)


def test_every_recorded_binding_is_predicted_up_to_nodes_that_tie():
    rows = [row for row in recorded_rows("dynamic-and-nodes.jsonl") if row["split"]]
    assert len(rows) == 104
    for row in rows:
        nodes = fleet(row["allocatable"], row["requested"])
        counts = [row["split"].get(name, 0) for name in nodes.clusters]
        predicted = np.array(bound(nodes, pod(row["cpuMilli"], row["memoryMi"]), *counts))
        for name in row["split"]:
            pairs = zip(row["allocatable"][name], row["requested"][name], strict=True)
            scores = [score(allocatable, requested, row) for allocatable, requested in pairs]
            ours = predicted[nodes.cluster_of == nodes.clusters.index(name)]
            real = row["podsPerNode"][name]
            assert sorted(zip(scores, ours, strict=True)) == sorted(zip(scores, real, strict=True))


def test_slots_are_set_by_the_scarcest_resource():
    nodes = fleet({"a": [(4000, 8192), (4000, 2048), (900, 8192), (8000, 8192, 1)]})
    assert node_slots(nodes, pod(1000, 1024)).tolist() == [4, 2, 0, 8]
    assert node_slots(nodes, pod(1000, 1024, gpu=1)).tolist() == [0, 0, 0, 1]


def test_a_pod_without_requests_needs_only_a_pod_slot():
    nodes = fleet({"a": [(1000, 1024)] * 2}, {"a": [(1500, 1024, 100), (0, 0, 110)]})
    assert node_slots(nodes, pod(0, 0)).tolist() == [10, 0]


def test_node_limits_and_per_node_requests_hold():
    nodes = fleet({"a": [(4000, 8192)] * 3})
    assert node_slots(nodes, pod(1000, 0, node_limit=np.array([0, 1, np.inf]))).tolist() == [0, 1, 4]
    resized = ReplicaRequirements(np.array([[1000, 2000, 0], [MI] * 3, [1] * 3, [0] * 3], dtype=float))
    assert node_slots(nodes, resized).tolist() == [4, 2, 110]
    assert bound(nodes, resized, 9) == [3, 2, 4]


def test_replicas_spread_before_they_stack_and_the_emptiest_node_goes_first():
    nodes = fleet({"a": [(4000, 8192), (16000, 32768)], "empty": [], "b": [(2000, 4096)]})
    assert bound(nodes, pod(1000, 2048), 1, 0, 0) == [0, 1, 0]
    assert bound(nodes, pod(1000, 2048), 5, 0, 1) == [2, 3, 1]


def test_new_replicas_avoid_those_already_there():
    nodes = fleet({"a": [(4000, 8192), (16000, 32768)]})
    assert bound(nodes, pod(100, 100, resident=np.array([0, 3])), 3) == [3, 0]


def test_replicas_that_do_not_fit_are_dropped():
    nodes = fleet({"a": [(4000, 8192)] * 2, "empty": []})
    assert bound(nodes, pod(3000, 1024), 2_000_000_000, 5) == [1, 1]
