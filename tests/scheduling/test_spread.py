import itertools

import numpy as np
import pytest

from smartprop.cluster.nodes import BASE_RESOURCES, Nodes, ReplicaRequirements
from smartprop.scheduling.choice import choose
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.spread import Grouping, Spread

ONE_CORE = ReplicaRequirements(np.array([[1000.0], [0], [1]]))


def fleet(cores):
    allocatable = np.array([np.array(cores) * 1000.0, np.full(len(cores), 2.0**36), np.full(len(cores), 110)])
    names = tuple(f"c{index:02}" for index in range(len(cores)))
    excess = np.zeros((2, len(cores)))
    return Nodes(names, BASE_RESOURCES, np.arange(len(cores)), allocatable, allocatable * 0, excess)


def random_rules(rng, clusters):
    labelings = np.arange(clusters), rng.integers(0, 3, clusters), rng.integers(0, 4, clusters)
    groupings = []
    for labels in labelings:
        least = int(rng.integers(1, 4))
        if rng.random() < 0.6:
            groupings.append(
                Grouping(labels == np.unique(labels)[:, None], least, least + int(rng.integers(3)))
            )
    return tuple(groupings)


def groups_used(grouping, split):
    return sum(any(split[index] for index in np.flatnonzero(row)) for row in grouping.members)


@pytest.mark.parametrize("seed", range(3))
def test_spread_rules_are_met_whenever_some_split_meets_them(seed):
    rng, met = np.random.default_rng(seed), 0
    for _ in range(40):
        cores, count, rules = rng.integers(0, 4, 5), int(rng.integers(1, 8)), random_rules(rng, 5)
        split = choose(
            fleet(cores), PlacementRequest(ONE_CORE, count, spread=Spread(rules, 0, cores * 0)), Table.empty()
        )

        def obeys(split, count=count, rules=rules):
            return sum(split) == count and all(r.least <= groups_used(r, split) <= r.most for r in rules)

        assert (split <= cores).all() and all(groups_used(rule, split) <= rule.most for rule in rules)
        assert obeys(split) == any(map(obeys, itertools.product(*(range(size + 1) for size in cores))))
        met += obeys(split)
    assert 10 < met < 40


def test_on_a_large_fleet_the_only_region_with_enough_room_is_found():
    regions = np.arange(40) // 4
    cores = np.where(regions == 7, 5, np.arange(40) % 4 * 2 + 1)
    rules = (Grouping(regions == np.arange(10)[:, None], 1, 1), Grouping(np.eye(40, dtype=bool), 3, 4))
    split = choose(
        fleet(cores), PlacementRequest(ONE_CORE, 19, spread=Spread(rules, 0, cores * 0)), Table.empty()
    )
    assert split[regions == 7].sum() == 19


def test_every_cluster_of_a_large_fleet_gets_its_minimum():
    cores = np.array([60] + [3] * 19)
    split = choose(
        fleet(cores), PlacementRequest(ONE_CORE, 45, spread=Spread((), 2, cores * 0)), Table.empty()
    )
    assert split.sum() == 45 and split.min() == 2


def test_replicas_that_are_placed_already_count_toward_a_maximum():
    rules = (Grouping(np.eye(3, dtype=bool), 1, 2),)
    request = PlacementRequest(ONE_CORE, 9, spread=Spread(rules, 0, np.array([4, 0, 0])))
    assert choose(fleet([0, 3, 5]), request, Table.empty()).tolist() == [0, 0, 5]
