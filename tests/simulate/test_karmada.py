import pytest

from smartprop.cluster.load import imbalance
from smartprop.simulate.karmada import STRATEGIES
from tests.scheduling.builders import fleet, pod
from tests.shared import recorded_rows

MIXED = {"a": [(2000, 4096)] * 8, "b": [(8000, 16384)] * 2, "c": [(4000, 32768)] * 2}


def test_every_recorded_dynamic_split_is_reproduced():
    rows = recorded_rows("dynamic-and-nodes.jsonl")
    assert len(rows) == 108
    for row in rows:
        nodes = fleet(row["allocatable"], row["requested"])
        strategy = STRATEGIES["karmada-" + row["estimate"].replace("default", "dynamic")]
        split = strategy(nodes, pod(row["cpuMilli"], row["memoryMi"]), row["replicas"], row["uid"])
        assert {name: n for name, n in zip(nodes.clusters, split, strict=True) if n} == row["split"]


@pytest.mark.parametrize(
    ("name", "replicas", "expected"),
    [
        ("equal", 6, [2, 2, 2]),
        ("static", 5, [2, 2, 1]),
        ("dynamic", 6, [0, 0, 0]),
        ("summary", 6, [2, 3, 1]),
        ("estimator", 6, [0, 4, 2]),
        ("estimator", 7, [0, 0, 0]),
        ("aggregated", 4, [0, 4, 0]),
    ],
)
def test_three_cpu_pods_on_a_mixed_fleet(name, replicas, expected):
    split = STRATEGIES[f"karmada-{name}"](fleet(MIXED), pod(3000, 2048), replicas, "a" * 2)
    assert split.tolist() == expected


def test_imbalance_leaves_out_clusters_without_nodes():
    clusters = {"a": [(1000, 1000)], "b": [(2000, 1000)], "empty": []}
    nodes = fleet(clusters, {"a": [(800, 500, 1)], "b": [(400, 300, 1)], "empty": []})
    assert imbalance(nodes) == pytest.approx((30 + 10) / 2)
