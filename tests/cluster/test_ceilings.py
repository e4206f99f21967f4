"""The certain count, against every order in which a scheduler could pick nodes."""

from dataclasses import replace
from functools import cache

import numpy as np

from smartprop.cluster.domains.ceilings import Ceiling
from smartprop.cluster.domains.certainty import certain_capacity


def drawn(rng, domain, apart):
    size = domain.max() + 1
    pods = np.zeros(size, int) if apart else rng.integers(0, 3, size) * (rng.random() < 0.5)
    flat, skew = np.array([apart or rng.random() < 0.1]), 1 if apart else int(rng.integers(1, 4))
    counted = np.isin(np.arange(size), domain)
    return Ceiling(
        "", domain, np.zeros(size, int), counted, pods, skew, flat, len(set(domain)) == len(domain)
    )


def fewest(ceilings, slots):
    @cache
    def from_here(placed):
        welcome = np.array(placed) < slots
        for each in ceilings:
            pods = each.pods + np.bincount(each.domain, placed, len(each.pods))
            least = 0 if each.flat[0] else pods[each.counted].min()
            welcome &= pods[each.domain] + 1 - least <= each.skew
        onward = ((*placed[:node], placed[node] + 1, *placed[node + 1 :]) for node in np.flatnonzero(welcome))
        return min(map(from_here, onward), default=sum(placed))

    return from_here((0,) * len(slots))


def counts(seed, kinds):
    """`kinds` names topology keys. A capital is anti-affinity, and pools cut across zones."""
    rng = np.random.default_rng(seed)
    nodes = int(rng.integers(2, 6))
    rack = rng.integers(0, 4, nodes)
    keys = {"host": np.arange(nodes), "rack": rack, "zone": rack // 2, "pool": rng.integers(0, 2, nodes)}
    ceilings, slots = (
        [drawn(rng, keys[kind.lower()], kind.istitle()) for kind in kinds],
        rng.integers(0, 4, nodes),
    )
    return int(certain_capacity(ceilings, slots, np.zeros(nodes, int))[0]), fewest(ceilings, slots)


def test_one_rule_or_two_nested_give_the_lowest_count_of_any_order():
    for kinds in (["zone"], ["Zone"], ["Rack", "zone"], ["Rack", "Zone"], ["host", "zone"], ["rack", "zone"]):
        for seed in range(25):
            promised, lowest = counts(seed, kinds)
            assert promised == lowest, (kinds, seed)


def test_no_order_falls_short_of_the_count_under_any_rules():
    for kinds in (
        ["pool", "zone"],
        ["Pool", "Zone"],
        ["Pool", "rack"],
        ["host", "Zone"],
        ["host", "rack", "zone"],
        ["host", "pool", "zone"],
    ):
        for seed in range(25):
            promised, lowest = counts(seed, kinds)
            assert bool(lowest) <= promised <= lowest, (kinds, seed)


def test_two_nested_spreads_give_the_lowest_count_on_large_nodes():
    rack = np.arange(3)
    for seed in range(25):
        rng = np.random.default_rng(seed)
        ceilings, slots = [drawn(rng, rack, False), drawn(rng, rack // 2, False)], rng.integers(5, 40, 3)
        assert certain_capacity(ceilings, slots, np.zeros(3, int))[0] == fewest(ceilings, slots), seed


def test_clusters_that_are_searched_together_get_the_counts_that_they_get_alone():
    rng, zone, pool = np.random.default_rng(0), np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
    rules = [[replace(drawn(rng, key, False), skew=1) for key in (zone, pool)] for _ in range(30)]
    slots, cluster = rng.integers(0, 4, (30, 4)), np.arange(30)
    fleet = [
        replace(
            parts[0],
            domain=(parts[0].domain + 2 * cluster[:, None]).ravel(),
            cluster=cluster.repeat(2),
            **{
                name: np.hstack([getattr(each, name) for each in parts])
                for name in ("counted", "pods", "flat")
            },
        )
        for parts in zip(*rules, strict=True)
    ]
    together = certain_capacity(fleet, slots.ravel(), cluster.repeat(4))
    assert together.tolist() == [fewest(*each) for each in zip(rules, slots, strict=True)]
