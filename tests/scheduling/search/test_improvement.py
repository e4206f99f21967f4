"""The fleet-wide searches, on arrays."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from smartprop.scheduling.choice import choose
from smartprop.scheduling.mask import capacity
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.model.replicaset import deleted, surely_deleted
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.costs import COSTS
from smartprop.scheduling.scoring.objectives import BALANCE, Consolidate, Cost
from smartprop.scheduling.scoring.table import BUCKETS, Table
from smartprop.scheduling.search.anticipation import anticipate
from smartprop.scheduling.search.defragmentation import defragment
from smartprop.scheduling.search.improvement import improve, last
from smartprop.scheduling.search.tenants import Tenant, pods_moved
from tests.scheduling.builders import fleet, pod

EMPTY = Table.empty()


def cores(**clusters):
    return fleet({name: [(size * 1000, size * 1024) for size in sizes] for name, sizes in clusters.items()})


def of(cpu):
    return pod(cpu * 1000, cpu * 1024)


def running(nodes, replica, split, key, costs, min_gain=0):
    pods = bind(nodes, replica, np.array(split))
    request = PlacementRequest(replace(replica, resident=pods), int(pods.sum()), costs=costs)
    return nodes.with_pods(replica, pods), Tenant(
        key, request, pods, nodes.per_cluster(pods).astype(int), min_gain
    )


def settled(nodes, workloads, costs=COSTS):
    """Each workload is its pods' cores and its split."""
    tenants = []
    for number, (cpu, split) in enumerate(workloads):
        nodes, tenant = running(nodes, of(cpu), split, str(number), costs, 2)
        tenants += [tenant] * bool(tenant.pods.any())
    return nodes, tenants


def searched(nodes, tenants, **options):
    return last(improve(nodes, tenants, EMPTY, np.random.default_rng(0), **options))


def fewest_by_trying_all(nodes, tenants):
    for counts in sorted(product(*(range(tenant.split[0] + 1) for tenant in tenants)), key=sum):
        after = nodes
        for tenant, count in zip(tenants, counts, strict=True):
            after = after.with_pods(
                tenant.request.replica, -surely_deleted(nodes, tenant.pods, np.array([count, 0]))
            )
        if capacity(after, of(7))[0]:
            return sum(counts)
    return None


@pytest.mark.parametrize("seed", range(12))
def test_making_room_moves_as_few_pods_as_trying_every_set_does(seed):
    rng = np.random.default_rng(seed)
    workloads = [(int(rng.integers(1, 4)), [int(rng.integers(2, 5)), 0]) for _ in range(3)]
    nodes, tenants = settled(cores(a=[10, 10, 4], b=[3] * 12), [(2, [3, 0]), *workloads])
    found = last(defragment(nodes, tenants, PlacementRequest(of(7), 1), EMPTY))
    assert pods_moved(found.relocations) == fewest_by_trying_all(nodes, tenants)
    for relocation in found.relocations:
        tenant, replica = relocation.tenant, relocation.tenant.request.replica
        gone = deleted(nodes, tenant.pods, relocation.leaving, rng)
        nodes = nodes.with_pods(replica, bind(nodes, replica, relocation.arriving) - gone)
    assert capacity(nodes, of(7))[0]


def test_no_room_is_promised_when_the_evicted_pods_do_not_all_fit_elsewhere():
    nodes, tenants = settled(cores(a=[8], b=[4]), [(4, [1, 0]), (4, [1, 0])])
    assert last(defragment(nodes, tenants, PlacementRequest(of(8), 1), EMPTY)) is None


def test_a_seed_repeats_a_search_and_its_budget_bounds_it():
    nodes, tenants = settled(cores(a=[16] * 3, b=[16] * 3, c=[16] * 3), [(1, [4, 0, 0])] * 9)
    plans = [[each.target.tolist() for each in searched(nodes, tenants).relocations] for _ in range(2)]
    assert plans[0] == plans[1]
    assert len(list(improve(nodes, tenants, EMPTY, np.random.default_rng(0), decisions=6))) < 12


def test_a_workload_that_asks_for_a_larger_gain_stays_and_the_others_move():
    nodes, tenants = settled(cores(a=[16], b=[16]), [(2, [4, 0]), (1, [4, 0])])
    found = searched(nodes, [replace(tenants[0], min_gain=90), tenants[1]])
    assert [(each.tenant.key, each.target.tolist()) for each in found.relocations] == [("1", [0, 4])]


def test_a_workload_gives_up_cheap_room_to_one_that_saves_more_there():
    nodes = fleet({"cheap": [(4000, 65536)], "dear": [(8000, 65536)]})
    cost = Cost(np.array([[1e-3, 1.1e-3], [0, 2**-30], [0, 0], [0, 0]]))
    nodes, lean = running(nodes, pod(1000, 1), [4, 0], "lean", cost.costs)
    nodes, hungry = running(nodes, pod(1000, 8192), [0, 4], "hungry", cost.costs)
    tenants = [lean, hungry]
    plans = (last(improve(nodes, tenants, EMPTY, np.random.default_rng(seed))) for seed in range(8))
    found = next(filter(None, plans))
    assert [each.target.tolist() for each in found.relocations] == [[0, 4], [4, 0]]


@pytest.mark.parametrize("objective", [Consolidate(np.zeros(2)), Cost(np.ones((4, 2)))])
def test_scarcity_decides_where_the_objective_is_indifferent(objective):
    nodes = fleet({"a": [(8000, 8192, 1)], "b": [(8000, 8192)]})
    values = np.maximum(4 - BUCKETS, 0)[None]
    table = Table(nodes.resources, pod(8000, 1024, 1).size, values, np.zeros(1), 8000, 1)
    request = PlacementRequest(of(1), 1, costs=objective.costs)
    assert choose(nodes, request, table).tolist() == [0, 1]


def test_a_node_with_only_a_daemon_is_not_in_use():
    nodes = cores(a=[8], b=[8]).with_pods(of(1), np.array([2, 1]))
    assert choose(
        nodes, PlacementRequest(of(1), 2, costs=Consolidate(np.array([2.0, 0])).costs), EMPTY
    ).tolist() == [0, 2]


def test_evicted_pods_that_fit_nowhere_get_room_made_for_them_in_turn():
    nodes, tenants = settled(cores(a=[8], b=[4], c=[2]), [(4, [1, 0, 0]), (2, [0, 1, 0])])
    need = PlacementRequest(of(8), 1)
    assert last(defragment(nodes, tenants, need, EMPTY, thoroughly=False)) is None
    found = last(defragment(nodes, tenants, need, EMPTY))
    assert [(each.tenant.key, each.target.tolist()) for each in found.relocations] == [
        ("1", [0, 0, 1]),
        ("0", [0, 1, 0]),
    ]


def expecting(nodes, replica, shortfall):
    """A table by which so many pods will wait, unless a node holds one more of them."""
    return Table(
        nodes.resources,
        replica.size,
        shortfall * (BUCKETS[None] == 0),
        np.zeros(1),
        nodes.allocatable[0].sum(),
        1,
    )


@pytest.mark.parametrize(("shortfall", "moves"), [(3.0, 1), (0.5, 0)])
def test_room_is_made_ahead_only_for_a_pod_that_is_likely_to_wait(shortfall, moves):
    nodes, tenants = settled(cores(a=[8], b=[2]), [(1, [1, 0])])
    found = last(anticipate(nodes, tenants, expecting(nodes, of(8), shortfall)))
    assert (pods_moved(found.relocations) if found else 0) == moves


@pytest.mark.parametrize(("shortfall", "moves"), [(0, True), (1000, False)])
def test_balance_gives_up_no_node_that_a_likely_pod_needs(shortfall, moves):
    nodes, tenants = settled(cores(a=[8], b=[2, 2]), [(1, [0, 4])])
    table = expecting(nodes, of(8), shortfall)
    tenants = [replace(each, request=replace(each.request, costs={BALANCE.term: 1})) for each in tenants]
    assert bool(last(improve(nodes, tenants, table, np.random.default_rng(0)))) == moves
