from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from smartprop.cluster.nodes import ReplicaRequirements
from smartprop.scheduling.cheapest import _exact, cheapest
from smartprop.scheduling.choice import choose, choose_and_bind
from smartprop.scheduling.mask import capacity
from smartprop.scheduling.model.kube_scheduler import bind, node_slots
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.costs import COSTS, total_cost
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.table import BUCKETS, Table
from smartprop.scheduling.spread import default_cap
from tests.scheduling.builders import fleet, pod

EMPTY = Table.empty()
TWINS = {"a": [(8000, 16384)] * 4, "b": [(8000, 16384)] * 4}


def table_for(nodes, *pods, price=1.0):
    """Each slot of each class costs `price`."""
    requests = np.hstack([each.size for each in pods])
    values = np.tile(price * (BUCKETS[-1] - BUCKETS), (len(pods), 1))
    return Table(nodes.resources, requests, values, np.zeros(len(pods)), nodes.allocatable[0].sum(), 5)


def random_case(seed):
    rng = np.random.default_rng(seed)
    sizes = {name: rng.integers(2000, 12000, (rng.integers(4), 2)) for name in "abcd"}
    used = {name: [(*(node * rng.uniform(0, 0.8, 2)).round(), 3) for node in sizes[name]] for name in sizes}
    nodes = fleet(sizes, used)
    cap = rng.integers(0, 6, 4) if rng.random() < 0.5 else None
    request = PlacementRequest(pod(*rng.integers(200, 2500, 2)), int(rng.integers(9)), cap)
    return nodes, request, table_for(nodes, pod(4000, 3000), pod(1500, 5000), price=rng.uniform(0, 0.3))


def mask_of(nodes, request):
    return np.minimum(
        capacity(nodes, request.replica),
        request.count if request.cap is None else request.cap.clip(0, request.count),
    )


def test_a_split_stays_in_the_mask_and_places_all_that_fits():
    for nodes, request, table in map(random_case, range(200)):
        split, mask = choose(nodes, request, table), mask_of(nodes, request)
        assert ((split >= 0) & (split <= mask)).all()
        assert split.sum() == min(request.count, mask.sum()) == bind(nodes, request.replica, split).sum()


def test_a_split_is_as_cheap_as_brute_force_finds():
    contested = 0
    for nodes, request, table in map(random_case, range(200)):
        mask = mask_of(nodes, request)
        if mask.sum() > request.count:
            contested += 1
            options = Options(nodes, request.replica, node_slots(nodes, request.replica), mask, request.count)
            curves = total_cost(options, table, COSTS)
            splits = [split for split in product(*map(range, mask + 1)) if sum(split) == request.count]
            least = min(curves[range(4), split].sum() for split in splits)
            assert curves[range(4), choose(nodes, request, table)].sum() == pytest.approx(least)
    assert contested > 80


def test_a_split_does_not_depend_on_the_order_of_clusters():
    for nodes, request, table in map(random_case, range(200)):
        order = np.argsort(-nodes.cluster_of, kind="stable")
        arrays = {"allocatable": nodes.allocatable[:, order], "requested": nodes.requested[:, order]}
        mirrored = replace(nodes, cluster_of=3 - nodes.cluster_of[order], **arrays)
        mirrored_ask = replace(request, cap=None if request.cap is None else request.cap[::-1])
        assert choose(mirrored, mirrored_ask, table)[::-1].tolist() == choose(nodes, request, table).tolist()


def test_large_counts_are_exact_on_convex_costs():
    count = 1800
    curves = np.arange(count + 1) ** 2 / np.array([[1], [2], [3]])
    assert cheapest(curves, count).tolist() == [300, 600, 900]
    assert cheapest(np.zeros_like(curves), count).sum() == count


@pytest.mark.parametrize("count", [500, 9000, 2_000_000_000])
def test_huge_counts_keep_to_the_mask(count):
    nodes = fleet({"a": [(16000, 65536)] * 50, "b": [(16000, 65536)] * 100, "c": [(8000, 4096)], "empty": []})
    request = PlacementRequest(pod(100, 128), count, cap=np.array([count, count, 3, count]))
    split = choose(nodes, request, table_for(nodes, pod(8000, 8192), price=1e-6))
    assert split.sum() == min(count, 150 * 110 + 3) == bind(nodes, request.replica, split).sum()
    assert split[2] <= 3
    assert split[1] / split[0] == pytest.approx(2, rel=0.25)


def test_a_cluster_busy_beyond_its_requests_gets_fewer():
    nodes = fleet(TWINS)
    assert choose(nodes, PlacementRequest(pod(1000, 2048), 10), EMPTY).tolist() == [5, 5]
    busy = replace(nodes, excess=np.array([[8000, 0], [0, 0]]))
    assert choose(busy, PlacementRequest(pod(1000, 2048), 10), EMPTY).tolist() == [4, 6]


def test_pods_without_requests_are_spread():
    assert choose(fleet(TWINS), PlacementRequest(pod(0, 0), 10), EMPTY).tolist() == [5, 5]


def test_a_cluster_that_cannot_be_used_does_not_distort_balance():
    clusters = {"a": [(8000, 16384)] * 2, "b": [(8000, 32768)] * 8}
    used = {"a": [(4000, 8192, 1)] * 2, "b": [(4500, 16384, 1)] * 8, "idle": [(0, 0, 0)] * 50}
    alone = choose(fleet(clusters, used), PlacementRequest(pod(500, 1024), 20), EMPTY)
    wider = fleet(clusters | {"idle": [(64000, 65536)] * 50}, used)
    beside = choose(wider, PlacementRequest(pod(500, 1024), 20, cap=np.array([20, 20, 0])), EMPTY)
    assert beside.tolist() == [*alone, 0]
    assert alone.all()


def test_priced_slots_are_saved():
    nodes = fleet({"big": [(8000, 16384)] * 2, "small": [(2000, 4096)] * 8})
    request = PlacementRequest(pod(1000, 2048), 4)
    assert choose(nodes, request, EMPTY).tolist() == [2, 2]
    assert choose(nodes, request, table_for(nodes, pod(8000, 8192), price=5)).tolist() == [0, 4]


def test_a_table_finds_its_resources_by_name():
    nodes = fleet({"gpu": [(8000, 16384, 1)] * 2, "plain": [(8000, 16384)] * 2})
    table, request = table_for(nodes, pod(8000, 1024, gpu=1), price=5), pod(1000, 2048).size

    def split_with(resources, rows):
        arrays = {"allocatable": nodes.allocatable[rows], "requested": nodes.requested[rows]}
        return choose(
            replace(nodes, resources=resources, **arrays),
            PlacementRequest(ReplicaRequirements(request[rows]), 4),
            table,
        )

    base = nodes.resources[:3]
    assert split_with((*base, "example.com/fpga", "nvidia.com/gpu"), [0, 1, 2, 3, 3]).tolist() == [0, 4]
    assert split_with(base, [0, 1, 2]).tolist() == [2, 2]


@pytest.mark.parametrize(("count", "expected"), [(3, [0, 3, 0]), (9, [9, 0, 0]), (99, [12, 0, 0])])
def test_a_whole_workload_goes_to_one_cluster(count, expected):
    clusters = {"a": [(8000, 16384)] * 3, "b": [(8000, 16384)], "empty": []}
    nodes = fleet(clusters, {"a": [(4000, 8192, 1)] * 3, "b": [(0, 0, 0)], "empty": []})
    assert choose(nodes, PlacementRequest(pod(1000, 2048), count, whole=True), EMPTY).tolist() == expected


@pytest.mark.parametrize("clusters", [{}, {"a": []}])
@pytest.mark.parametrize("whole", [False, True])
def test_a_fleet_without_nodes_takes_nothing(clusters, whole):
    nodes = fleet(clusters)
    split = choose(nodes, PlacementRequest(pod(100, 100), 3, whole=whole), EMPTY)
    assert split.tolist() == [0] * len(clusters)
    assert bind(nodes, pod(100, 100), split).tolist() == []


@pytest.mark.parametrize("bumps", [0, 0.1, 3])
def test_ruling_out_counts_among_many_clusters_keeps_the_split_of_the_full_search(bumps):
    rng = np.random.default_rng(0)
    for _ in range(60):
        # Rounded, so that splits tie.
        steps = (rng.normal(0, 2, (30, 1)) + np.arange(8) * 0.3 + rng.normal(0, bumps, (30, 8))).round(1)
        limit = rng.integers(9, size=30)
        curves = np.where(
            np.arange(9) <= limit[:, None], np.pad(steps, ((0, 0), (1, 0))).cumsum(axis=1), np.inf
        )
        count = int(rng.integers(1, limit.sum() + 1))
        assert cheapest(curves, count).tolist() == _exact(curves, count).tolist()


def test_the_room_of_a_large_fleet_does_not_depend_on_what_was_counted_before():
    rng = np.random.default_rng(0)
    nodes = fleet({name: rng.integers(2000, 12000, (700, 2)) for name in "ab"})
    table = replace(table_for(nodes, pod(400, 300), pod(1500, 5000)), admitted=rng.random((2, 1400)) < 0.7)
    for replicas in (5, 300, 0, 2000, 40):
        nodes = nodes.with_pods(pod(250, 500), bind(nodes, pod(250, 500), np.array([replicas, 3])))
        assert (
            table.capacity(nodes).tolist() == (table.slots(nodes.free) * table.admitted).sum(axis=1).tolist()
        )


def test_the_nodes_found_while_pricing_are_those_that_the_split_binds_to():
    for nodes, request, table in map(random_case, range(100)):
        split, per_node = choose_and_bind(nodes, request, table)
        assert split.tolist() == choose(nodes, request, table).tolist()
        assert per_node.tolist() == bind(nodes, request.replica, split).tolist()


def test_clusters_that_the_search_leaves_out_could_not_have_helped(monkeypatch):
    rng = np.random.default_rng(0)
    cases = []
    for count in rng.integers(1, 15, 100):
        # Whole numbers, so that many splits tie.
        curves = (rng.integers(-3, 6, (40, count + 1)) * (np.arange(count + 1) > 0)).cumsum(axis=1)
        curves = np.where(np.arange(count + 1) <= rng.integers(0, count + 1, (40, 1)), curves, np.inf)
        cases.append((curves, count, cheapest(curves, count)))
    monkeypatch.setattr("smartprop.scheduling.cheapest._FEW_CLUSTERS", 40)
    for curves, count, split in cases:
        assert split.sum() == count
        assert curves[range(40), split].sum() == curves[range(40), cheapest(curves, count)].sum()


@pytest.mark.parametrize("seed", range(40))
def test_the_default_spread_holds_whenever_the_replicas_fit_within_it(seed):
    rng = np.random.default_rng(seed)
    scale = 1000 if seed % 10 == 0 else 1
    held, staying, count = (
        rng.integers(0, 12, 3) * scale,
        rng.integers(0, 3, 3),
        int(rng.integers(2, 14)) * scale,
    )
    nodes = fleet(
        {name: [(1000 * scale, 2**30)] * (size // scale) for name, size in zip("abc", held, strict=True)}
    )
    nodes.allocatable[2] = 1e6
    cap = default_cap(count + int(staying.sum()), staying)
    split = choose(nodes, PlacementRequest(pod(1000, 1), count, soft_cap=cap), Table.empty())
    assert split.sum() == min(count, held.sum())
    assert (split - cap).clip(0).sum() == max(split.sum() - np.minimum(held, cap).sum(), 0)
