from itertools import combinations, product

import numpy as np
import pytest

from smartprop.scheduling.suitability.ensemble import Ensemble
from smartprop.scheduling.suitability.evidence import MOST_OUTCOMES, SETBACK, Evidence
from smartprop.scheduling.suitability.node_constraints import constraints_of
from smartprop.workloads.pod.spec import PodSpec


def needs(*terms, tolerations=()):
    """Each term maps a key to an operator and its values."""
    selector = [
        {
            "matchExpressions": [
                {"key": key, "operator": rule[0], "values": rule[1:]} for key, rule in term.items()
            ]
        }
        for term in terms
    ]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": selector}}
    spec = {"containers": [{}], "affinity": {"nodeAffinity": required}, "tolerations": tolerations}
    return constraints_of(PodSpec.model_validate(spec))


def gpu(*models):
    return {"gpu": ["In", *models]}


def test_spelling_does_not_change_a_set_of_constraints():
    selector = PodSpec.model_validate({"containers": [{}], "nodeSelector": {"gpu": "t4"}})
    assert constraints_of(selector) == needs(gpu("t4", "t4"))
    assert needs(gpu("a", "b"), gpu("c")) == needs(gpu("c"), gpu("b", "a"))


@pytest.mark.parametrize(
    ("terms", "chance"),
    [
        ([gpu("t4", "new")], 1),
        ([{"gpu": ["Exists"]}], 1),
        ([{"gpu": ["NotIn", "a10"]}], 1),
        ([gpu("a10"), gpu("t4")], 1),
        ([{"age": ["Gt", "2"]}], 1),
        ([gpu("a10")], 0),
        ([gpu("h100") | {"zone": ["In", "x"]}], 0),
        ([{"age": ["Gt", "8"]}], 0),
        ([{}], 0),
    ],
)
def test_what_follows_from_one_observation_is_certain(terms, chance):
    started = [needs(gpu("t4")), needs({"age": ["Gt", "4"]})]
    failed = [needs(gpu("a10", "v100"), gpu("h100")), needs({"age": ["Gt", "6"]})]
    ensemble = Ensemble(dict.fromkeys(started, True) | dict.fromkeys(failed, False))
    assert ensemble.chance(needs(*terms)) == chance


def test_a_failure_does_not_settle_a_pod_that_tolerates_more():
    ensemble = Ensemble({needs(gpu("t4")): False})
    assert ensemble.chance(needs(gpu("t4"), tolerations=[{"key": "gpu", "operator": "Exists"}])) > 0.5


@pytest.mark.parametrize("started_last", [True, False])
def test_of_two_observations_that_clash_the_newer_stands(started_last):
    seen = [(needs(gpu("a", "b", "c")), False), (needs(gpu("a")), True)]
    ensemble = Ensemble(dict(seen if started_last else seen[::-1]))
    assert ensemble.chance(needs(gpu("a", "b"))) == started_last


def test_it_predicts_combinations_that_it_never_saw():
    """No combination is looser or stricter than another, so only the vote can answer."""
    pools, pairs = ["aba", "cdc"], list(combinations("abcd", 2))
    cases = {
        needs({key: ["In", *pair] for key, pair in zip("xyz", choice, strict=True)}): any(
            all(value in pair for value, pair in zip(pool, choice, strict=True)) for pool in pools
        )
        for choice in product(pairs, repeat=3)
    }
    shuffled = [list(cases.items())[index] for index in np.random.default_rng(0).permutation(len(cases))]
    ensemble = Ensemble(dict(shuffled[:130]))
    assert np.mean([(ensemble.chance(case) >= 0.5) == started for case, started in shuffled[130:]]) >= 0.95


def test_a_failure_where_such_pods_have_started_passes_soon():
    t4 = needs(gpu("t4"))
    evidence = Evidence().including({"full": {t4: True}}, 0)
    for now in (1, 2):
        evidence = evidence.including({"full": {t4: False}, "lacking": {t4: False}}, now).refitted()
    assert [evidence.failure_chance(t4, name) for name in ("full", "lacking")] == [1, 1]
    later = evidence.including({}, 2 + SETBACK).refitted()
    assert [later.failure_chance(t4, name) for name in ("full", "lacking")] == [0, 1]


def test_a_flood_of_constraints_is_bounded_and_fitted_a_few_clusters_at_a_time():
    flood = {needs({f"key{n % 90}": ["In", f"value{n}"]}): n % 2 == 0 for n in range(MOST_OUTCOMES + 50)}
    evidence = Evidence().including(dict.fromkeys("abc", flood), 0).refitted()
    assert [len(record.outcomes) for record in evidence.records.values()] == [MOST_OUTCOMES] * 3
    assert [record.ensemble is not None for record in evidence.records.values()] == [True, True, False]
    assert evidence.refitted().records["c"].ensemble
