"""Features that were built apart, used together."""

import gc
import json
import random
import weakref
from dataclasses import replace

import pytest

from smartprop.cli.input.snapshot import _apply
from smartprop.cluster import pools, prices
from smartprop.kube.resources import BINDING, WORKLOADS
from smartprop.offline.explain.explanation import explain
from smartprop.offline.export import export
from smartprop.offline.fleet.capacity import capacities
from smartprop.offline.preview import preview
from smartprop.planner.experience import experience_of
from tests.world import World

GROWS = {pools.ANNOTATION: json.dumps([{"allocatable": {"cpu": 4, "memory": "4Gi"}, "maxNodes": 4}])}


def test_a_profile_is_explained_as_a_cost_term():
    world = World(a=[4, 4], b=[4, 4])
    world.deploy("web", 4, profile={"cpu": "500m"})
    plan = world.run(3).plan
    assert "crowding" in explain(plan.decisions[0], plan.cycle).chosen.terms


def test_consolidate_spills_to_clusters_that_can_grow():
    world = World(a=[4], b=[4])
    world.annotations = {"a": GROWS, "b": GROWS}
    world.deploy("web", 12, objective="Consolidate")
    weights = world.run(3).weights("web")
    assert (sum(weights.values()), min(weights.values()) >= 4) == (12, True)


def test_consolidate_plans_a_burst_on_fewer_nodes_than_clusters():
    world = World(a=[8], b=[8], c=[8])
    world.set_up("a", False)
    for name in "xy":
        world.deploy(name, 3, objective="Consolidate")
    assert world.run(3).weights("x") == world.weights("y")


def test_a_cycle_is_freed_without_the_garbage_collector():
    world = World(a=[8], b=[8])
    world.deploy("web", 3)
    gc.disable()
    try:
        cycles = [weakref.ref(world.run(1).plan.cycle) for _ in range(10)]
        assert sum(cycle() is not None for cycle in cycles) == 1
    finally:
        gc.enable()


def some_of(draw, choices):
    return {name: value for name, value in choices.items() if draw.random() < 0.3}


def random_spec(draw, names):
    overflow = [{"affinityName": "more", "clusterNames": names[-1:]}]
    placement = {
        "headroomPercent": 30,
        "minReplicasPerCluster": 1,
        "maxReplicasPerCluster": 3,
        "spreadConstraints": [{"spreadByField": draw.choice(["cluster", "region"]), "minGroups": 2}],
        "clusterAffinities": [
            {"affinityName": "first", "clusterNames": names[:1], "overflowAffinities": overflow},
            {"affinityName": "second", "clusterNames": names[1:]},
        ],
    }
    optional = {
        "profile": {"cpu": "500m"},
        "rebalance": {"enabled": True, "stableSeconds": 0},
        "mode": "Recommend",
        "stateful": {"move": draw.random() < 0.5, "divide": draw.random() < 0.5},
    }
    objective = draw.choice(["Balance", "Cost", "Consolidate"])
    always = {"objective": objective, "placement": some_of(draw, placement), "failoverAfterSeconds": 5}
    return always | some_of(draw, optional)


def disturb(world, draw):
    cluster, app = draw.choice(list(world.members)), draw.choice(list(world.apps))
    events = [
        lambda: world.set_up(cluster, not world.members[cluster].up),
        lambda: world.left.add(cluster),
        lambda: world.blind.add(cluster),
        lambda: world.change(app, draw.randint(0, 12)),
        lambda: world.change(app, cpu=2),
        lambda: world.policy(app, **random_spec(draw, list(world.members))),
    ]
    draw.choice(events)()


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_is_planned_and_read_by_every_command(seed):
    draw = random.Random(seed)
    names = list("abcd")[: draw.randint(2, 4)]
    world = World(**{name: draw.choices([2, 4, 8], k=draw.randint(0, 3)) for name in names})
    for name in names:
        world.specs[name] = {"region": draw.choice(["east", "west", ""])}
        world.annotations[name] = some_of(draw, GROWS | {prices.ANNOTATION: "cpu=1,memory=0"})
    for app in "xyz":
        kind, cpu = draw.choice(["Deployment", "Deployment", "StatefulSet"]), draw.choice([1, 1, 3])
        world.deploy(app, draw.randint(0, 9), cpu=cpu, kind=kind, **random_spec(draw, names))
    for _ in range(4):
        disturb(world, draw)
        world.run(12, every=4)
    plan, snapshot = world.plan, world.snapshot
    assert {explain(decision, plan.cycle).name for decision in plan.decisions} == set("xyz")
    assert [each.name for each in capacities(snapshot, 120)] == sorted(snapshot.clusters)
    assert experience_of(snapshot, world.settings).nodes.clusters == plan.cycle.nodes.clusters
    export(snapshot)


def test_a_stateful_set_that_is_planned_as_new_stays_with_its_volumes():
    world = World(a=[2, 2], b=[])
    world.deploy("db", 2, kind="StatefulSet")
    world.run(5).add_node("b", 16)
    snapshot, app = world.run(3).snapshot, world.apps["db"]
    larger = replace(app, template=replace(app.template, cpu=3)).manifest()
    _apply(WORKLOADS["StatefulSet"].parse(larger), snapshot)
    shown = preview(snapshot, set(snapshot.policies))
    assert (shown.decisions[0].split, shown.fits) == ({"a": 2}, False)


def test_the_binding_of_a_running_cron_job_is_read():
    status = {"aggregatedStatus": [{"clusterName": "a", "status": {"active": [{"name": "report-1"}]}}]}
    spec = {"resource": {"apiVersion": "batch/v1", "kind": "CronJob", "name": "report"}}
    assert BINDING.parse({"metadata": {"name": "x"}, "spec": spec, "status": status}).report("a").active == 1
