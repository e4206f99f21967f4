import itertools
import json
import re

import numpy as np
import pytest
import yaml

from smartprop.offline.explain.explanation import explain
from smartprop.offline.explain.runner_up import Pricing
from smartprop.offline.explain.verdict import MERITS, Priced, verdict
from smartprop.scheduling.choice import choose
from smartprop.scheduling.mask import limits
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.table import Table
from tests.bad_policies import policy_with
from tests.cli.running import SHOP, smartprop, web
from tests.world import World

pytestmark = pytest.mark.usefixtures("untrained")


def explained(*objects, **options):
    result = smartprop("explain", "-o", "json", text=yaml.safe_dump_all(objects), **options)
    (workload,) = json.loads(result.stdout)["policies"][0]["workloads"]
    return workload, {item["name"]: item for item in workload["clusters"]}


def test_each_cluster_shows_what_fits_and_what_stops_more():
    workload, clusters = explained(web(5, "3"))
    assert {name: item["fit"] for name, item in clusters.items()} == {"core": 4, "edge": 0, "memory": 2}
    assert "8 too small (cpu)" in clusters["edge"]["limit"]
    assert "free cpu" in clusters["core"]["limit"] and "free cpu" in clusters["memory"]["limit"]
    assert clusters["core"]["data"] == {"source": "files"}
    splits = workload["chosen"]["split"], workload["runnerUp"]["split"]
    assert sorted(split["core"] for split in splits) == [3, 4]
    assert workload["chosen"]["total"] <= workload["runnerUp"]["total"]
    assert {"scarcity", "fragmentation", "balance"} <= workload["chosen"]["terms"].keys()


@pytest.mark.parametrize(
    ("placement", "cluster", "fit", "limit"),
    [
        ({"maxReplicasPerCluster": 3}, "core", 3, "maxReplicasPerCluster"),
        ({"clusterAffinity": {"exclude": ["core"]}}, "core", 0, "outside clusterAffinity"),
        ({"headroomPercent": 50}, "core", 8, "headroomPercent"),
    ],
)
def test_a_policys_rule_is_named(placement, cluster, fit, limit):
    _, clusters = explained(web(2, "1"), policy_with({"placement": placement}))
    assert clusters[cluster]["fit"] == fit
    assert limit in clusters[cluster]["limit"]


def test_a_pods_own_rule_is_named_and_does_not_count_against_its_price(tmp_path):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
    apart = web(
        2, "1", affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    )
    apart["spec"]["template"]["metadata"] = {"labels": {"app": "web"}}
    nodes = [
        {"kind": "Node", "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}}}
        | {"status": {"allocatable": {"cpu": 8, "memory": "16Gi", "pods": 110}}}
        for name in "xy"
    ]
    (tmp_path / "a.json").write_text(json.dumps(nodes))
    workload, clusters = explained(apart, fleet=[f"--cluster=a={tmp_path}"])
    assert clusters["a"]["fit"] == 2 and "anti-affinity" in clusters["a"]["limit"]
    assert workload["chosen"]["split"] == {"a": 2}


def test_the_runner_up_keeps_to_the_rules():
    workload, _ = explained(web(3, "1"), policy_with({"placement": {"minReplicasPerCluster": 1}}))
    assert "runnerUp" not in workload
    workload, _ = explained(web(2, "1", kind="StatefulSet"))
    assert list(workload["runnerUp"]["split"].values()) == [2]


def test_the_runner_up_is_the_second_cheapest_of_all_splits():
    world = World(a=[4, 3], b=[6], c=[8, 2, 2])
    world.deploy("web", 1)
    cycle = world.run(1).plan.cycle
    for count in range(1, 7):
        request = PlacementRequest(cycle.requirements(cycle.infos[0]), count)
        pricing, best = (
            Pricing(cycle.nodes, request, Table.empty()),
            choose(cycle.nodes, request, Table.empty()),
        )
        every = itertools.product(*(range(most + 1) for most in limits(cycle.nodes, request)))
        costs = sorted(sum(pricing.terms(np.array(split)).values()) for split in every if sum(split) == count)
        assert sum(pricing.terms(pricing.runner_up(best)).values()) == pytest.approx(costs[1])


def test_a_running_workload_is_not_counted_against_itself_and_a_better_split_shows():
    world = World(a=[8], b=[8], c=[8])
    world.deploy("web", 6, placement={"clusterAffinity": {"clusterNames": ["a"]}})
    world.run(15).policy("web")
    world.blind.add("c")
    world.lag = 7
    plan = world.run(10).plan
    result = explain(plan.decisions[0], plan.cycle)
    a, b, c = result.clusters
    assert [(item.replicas, item.ready, item.fit) for item in (a, b, c)] == [(6, 6, 8), (0, 0, 8), (0, 0, 0)]
    assert (a.data.age_seconds, c.data.source, c.limit) == (7, "summary", "no trusted metrics")
    assert (result.chosen.split, result.runner_up.split) == ({"a": 6}, {"a": 3, "b": 3})
    assert result.runner_up.total < result.chosen.total
    assert result.why.startswith("Placed alone and anew it would get a=3 b=3, because it spreads the load")


def test_what_does_not_fit_is_explained_at_any_count():
    workload, clusters = explained(web(100_000))
    assert workload["unplaced"] == 100_000 - sum(item["fit"] for item in clusters.values())
    assert workload["chosen"]["split"] == {"core": 4, "memory": 2}


@pytest.mark.parametrize("subject", ["default/shop", "shop", "frontend", "default/Deployment/frontend"])
def test_a_policy_or_its_workload_can_be_named(subject):
    result = smartprop("explain", subject, "-f", SHOP)
    assert result.stdout == smartprop("explain", "-f", SHOP).stdout
    assert "Deployment/frontend: 6 x 3 CPU, 2Gi memory" in result.stdout
    assert "No other split" in result.stdout


def test_a_misspelt_name_gets_a_suggestion():
    result = smartprop("explain", "prod/shop", "-f", SHOP)
    assert result.exit_code == 2
    assert "no policy or workload shop in namespace prod" in result.stderr
    assert "did you mean default/shop?" in smartprop("explain", "default/shp", "-f", SHOP).stderr


def test_an_objective_is_priced_under_its_own_name():
    workload, _ = explained(web(2, "1"), policy_with({"objective": "Consolidate"}))
    assert workload["chosen"]["terms"].keys() == {"scarcity", "fragmentation", "nodes in use"}
    assert workload["chosen"]["terms"].keys() <= MERITS.keys()


def test_a_sentence_says_why_and_the_numbers_wait_for_a_flag():
    text = yaml.safe_dump(web(5, "3"))
    plain, priced = (smartprop("explain", *flags, text=text).stdout for flags in ((), ("--costs",)))
    assert re.fullmatch(r"core=\d memory=\d beats core=\d memory=\d because it \D*", plain.splitlines()[-1])
    assert priced.startswith(plain) and "Runner-up" in priced and "Runner-up" not in plain


@pytest.mark.parametrize(
    ("other", "outranked", "sentence"),
    [
        ((2, 1), False, "a=1 beats b=1 because it spreads the load more evenly over the clusters."),
        ((0, 3), False, "less at the clusters' prices, although the other spreads the load"),
        ((1, 1), False, "a=1 and b=1 are equally good."),
        ((1, 0), True, "it would get b=1, because it costs less at the clusters' prices."),
        ((2, 1), True, "it would get b=1, because it keeps better to the policy's rules and the default"),
    ],
)
def test_the_sentence_names_the_term_that_decided(other, outranked, sentence):
    chosen, other = (
        Priced(split={name: 1}, terms={"balance": balance, "cost": cost}, total=balance + cost)
        for name, (balance, cost) in {"a": (1, 1), "b": other}.items()
    )
    assert sentence in verdict(chosen, other, outranked=outranked, spreads=True)
