import json

import pytest

from smartprop.cluster.pools import ANNOTATION
from tests.world import World


def group(name, *clusters, **more):
    return {"affinityName": name, "clusterNames": list(clusters), **more}


def spread(by, least=1, most=0):
    return {"spreadByField": by, "minGroups": least, "maxGroups": most}


def regional():
    world = World(a=[32], b=[32], c=[2], d=[8])
    world.specs = {"a": {"region": "eu"}, "b": {"region": "eu"}, "c": {"region": "us"}}
    return world


def reason(world):
    return world.condition("web").reason


@pytest.mark.parametrize(("replicas", "split"), [(4, {"a": 4}), (5, {"b": 5}), (9, {"b": 8})])
def test_the_first_group_that_holds_the_workload_is_used(replicas, split):
    world = World(a=[4], b=[8], c=[64])
    world.deploy("web", replicas, placement={"clusterAffinities": [group("main", "a"), group("backup", "b")]})
    assert world.run(30).ready("web") == split
    assert set(world.weights("web")) == set(split)


def test_overflow_clusters_take_only_what_those_before_them_cannot():
    world = World(a=[3], b=[2], c=[64], d=[64])
    overflow = [group("second", "b"), group("third", "c"), group("last", "d")]
    world.deploy("web", 7, placement={"clusterAffinities": [group("main", "a", overflowAffinities=overflow)]})
    assert world.run(10).ready("web") == {"a": 3, "b": 2, "c": 2}


def test_a_lost_group_fails_over_to_the_next_and_running_pods_stay_there():
    world = World(a=[8], b=[8], c=[8])
    groups = [group("main", "a"), group("backup", "b"), group("last", "c")]
    world.deploy("web", 4, placement={"clusterAffinities": groups}, failoverAfterSeconds=5)
    world.run(10).set_up("a", False)
    assert world.run(20).ready("web") == {"b": 4}
    world.set_up("a", True)
    assert world.run(100, every=5).ready("web") == {"b": 4}


def test_a_workload_that_outgrows_its_group_moves_whole_to_the_next():
    world = World(a=[4], b=[8])
    world.deploy("web", 4, placement={"clusterAffinities": [group("main", "a"), group("backup", "b")]})
    world.run(10).change("web", replicas=6)
    assert min(len(world.run(1).running("web")) for _ in range(40)) >= 4
    assert world.ready("web") == {"b": 6} and reason(world) == "Placed"


def test_a_spread_by_region_leaves_out_clusters_that_have_none():
    world = regional()
    world.deploy("web", 3, placement={"spreadConstraints": [spread("region", 2), spread("cluster", 1, 2)]})
    ready = world.run(10).ready("web")
    assert len(ready) == 2 and "c" in ready and "d" not in ready and reason(world) == "Placed"


def test_a_cluster_counts_in_each_of_its_zones():
    world = World(a=[8], b=[64])
    world.specs = {"a": {"zones": ["z1", "z2"]}, "b": {"zones": ["z3"]}}
    world.deploy("web", 2, placement={"spreadConstraints": [spread("zone", 2), spread("cluster", 1, 1)]})
    assert world.run(10).ready("web") == {"a": 2}


def test_what_does_not_fit_waits_within_max_groups():
    world = World(a=[4], b=[3])
    world.deploy("web", 6, placement={"spreadConstraints": [spread("cluster", 1, 1)]})
    assert world.run(40).weights("web") == {"a": 6}
    assert reason(world) == "DoesNotFit"
    assert "maxGroups" in world.condition("web").message


def test_every_cluster_gets_the_minimum():
    world = World(a=[64], b=[2], c=[2])
    world.deploy("web", 7, placement={"minReplicasPerCluster": 2})
    assert world.run(10).ready("web") == {"a": 3, "b": 2, "c": 2}


def test_a_cluster_without_room_for_the_minimum_is_reported_and_gets_it_when_it_has():
    world = World(a=[64], b=[1])
    world.deploy("web", 8, placement={"minReplicasPerCluster": 2})
    assert world.run(10).ready("web") == {"a": 7, "b": 1}
    assert reason(world) == "RulesUnmet" and "in b" in world.condition("web").message
    world.add_node("b", 4)
    assert world.run(20).ready("web") == {"a": 6, "b": 2}
    assert reason(world) == "Placed"


@pytest.mark.parametrize(
    ("placement", "clusters"),
    [
        ({"spreadConstraints": [spread("cluster", 1, 1)]}, 1),
        ({"spreadConstraints": [spread("cluster", 3)]}, 3),
        ({"minReplicasPerCluster": 2}, 3),
    ],
)
def test_a_new_rule_is_met_in_budgeted_steps_and_then_nothing_is_written(placement, clusters):
    world = World(a=[8], b=[8], c=[8])
    world.deploy("web", 8, placement={"clusterAffinity": {"exclude": ["c"]}})
    world.run(10).policy("web", placement=placement)
    least = min(len(world.run(1).running("web")) for _ in range(40))
    assert len(world.ready("web")) == clusters and least >= 6 and reason(world) == "Placed"
    writes = len(world.writes)
    assert len(world.run(100, every=10).writes) == writes


@pytest.mark.parametrize(
    ("replicas", "placement", "names"),
    [
        (2, {"spreadConstraints": [spread("cluster", 3)]}, ["minGroups 3 by cluster", "2 replicas"]),
        (6, {"spreadConstraints": [spread("region", 3)]}, ["minGroups 3 by region", "the 2 that"]),
        (
            6,
            {"spreadConstraints": [spread("region", 2), spread("cluster", 1, 1)]},
            ["minGroups", "maxGroups 1"],
        ),
        (5, {"minReplicasPerCluster": 2}, ["minReplicasPerCluster 2", "5 replicas"]),
        (
            6,
            {"spreadConstraints": [spread("cluster", 1, 2)], "maxReplicasPerCluster": 2},
            ["maxReplicasPerCluster 2", "maxGroups 2"],
        ),
    ],
)
def test_rules_that_contradict_each_other_are_named_and_the_workload_still_runs(replicas, placement, names):
    world = regional()
    world.deploy("web", replicas, placement=placement)
    assert len(world.run(30).running("web")) == replicas
    assert all(name in world.condition("web").message for name in names), world.condition("web").message


def test_headroom_is_left_free_across_a_burst():
    world = World(a=[10], b=[10])
    for name in ("web", "api", "db"):
        world.deploy(name, 6, placement={"headroomPercent": 30})
    world.run(30)
    assert all(len(member.pods) <= 7 for member in world.members.values())
    assert sorted(len(world.running(name)) for name in world.apps) == [0, 6, 6]
    assert sum("headroomPercent" in world.condition(name).message for name in world.apps) == 1


def growable(**fixed):
    world = World(**fixed, cloud=[])
    pool = {"allocatable": {"cpu": 4, "memory": "4Gi"}, "maxNodes": 2, "readySeconds": 120}
    world.annotations["cloud"] = {ANNOTATION: json.dumps([pool])}
    return world


def test_a_cluster_grows_from_zero_only_for_what_fixed_room_cannot_hold():
    world = growable(a=[4])
    world.deploy("web", 7)
    assert world.run(60, every=2).weights("web") == {"a": 4, "cloud": 3}
    assert reason(world) == "WaitingForNodes"
    world.add_node("cloud", 4)
    assert world.run(5).ready("web") == {"a": 4, "cloud": 3}
    assert reason(world) == "Placed"


def test_the_ceiling_is_shared_by_all_workloads():
    world = growable(a=[2])
    world.deploy("api", 8)
    world.run(15).deploy("web", 3)
    assert world.run(15).plan.statuses["shop", "web"].placed == "2/3"


def test_a_scale_up_spills_over_and_returns_if_fixed_room_appears_first():
    world = growable(a=[4])
    world.deploy("web", 4)
    world.run(10).change("web", replicas=6)
    assert world.run(15).split("web") == {"a": 4, "cloud": 2}
    world.add_node("a", 4)
    assert world.run(15).ready("web") == {"a": 6}


def test_a_cluster_that_fails_to_grow_is_given_up_for_another():
    world = growable(a=[1], other=[])
    world.deploy("web", 3)
    world.run(10).annotations["other"] = world.annotations["cloud"]
    assert world.run(100, every=5).weights("web") == {"a": 1, "cloud": 2}
    assert world.run(60, every=5).weights("web") == {"a": 1, "other": 2}


def test_a_malformed_pool_is_reported_and_gives_no_room():
    world = World(a=[2], cloud=[])
    world.annotations["cloud"] = {ANNOTATION: '[{"allocatable": {"cpu": "lots"}, "maxNodes": 2}]'}
    world.deploy("web", 3)
    assert world.run(10).weights("web") == {"a": 3}
    assert "allocatable.cpu" in world.condition("web", "Degraded").message


def test_a_misspelt_name_empties_no_cluster_under_spread_rules():
    world = World(a=[8], b=[8])
    world.deploy("web", 8, placement={"minReplicasPerCluster": 1})
    world.run(10).policy(
        "web", placement={"minReplicasPerCluster": 1, "clusterAffinity": {"clusterNames": ["aa", "b"]}}
    )
    assert world.run(30).ready("web") == {"a": 4, "b": 4}


def test_a_pool_does_not_let_replicas_into_the_headroom():
    world = growable()
    world.add_node("cloud", 8)
    world.deploy("web", 8, placement={"headroomPercent": 50})
    assert not world.run(10).running("web") and "headroomPercent" in world.condition("web").message


def test_headroom_holds_back_no_workload_that_only_another_rule_limits():
    world = World(a=[16], b=[16])
    world.deploy("web", 8, placement={"headroomPercent": 5, "maxReplicasPerCluster": 3})
    assert len(world.run(10).running("web")) == 8


def test_a_stateful_set_goes_whole_to_a_cluster_that_can_grow():
    world = growable(a=[4])
    world.deploy("web", 6, kind="StatefulSet")
    assert world.run(20).weights("web") == {"cloud": 6}
