"""The fields of Karmada's policy that smartprop carries out itself."""

import pytest

from tests.world import World

AGGREGATED = {"replicaScheduling": {"replicaDivisionPreference": "Aggregated"}}


def only(*clusters):
    return {"clusterAffinity": {"clusterNames": list(clusters)}}


def test_aggregated_uses_as_few_clusters_as_hold_it_and_fills_its_own_first():
    world = World(a=[4], b=[8], c=[6])
    world.deploy("web", 3, placement=AGGREGATED)
    assert world.run(5).ready("web") == {"b": 3}
    world.change("web", replicas=12)
    assert world.run(15).ready("web") == {"b": 8, "c": 4}


def test_aggregated_workloads_that_come_together_each_keep_to_one_cluster():
    world = World(a=[6], b=[7], c=[6])
    for name in "xyz":
        world.deploy(name, 5, placement=AGGREGATED)
    assert [len(world.run(10).ready(name)) for name in "xyz"] == [1, 1, 1]


def test_allowed_clusters_are_alternatives_within_the_affinity():
    world = World(a=[2], b=[2], c=[64], d=[64])
    world.specs["b"] = world.specs["d"] = {"region": "eu"}
    in_europe = {
        "fieldSelector": {"matchExpressions": [{"key": "region", "operator": "In", "values": ["eu"]}]}
    }
    world.deploy(
        "web", 4, placement=only("a", "b", "c") | {"allowedClusters": [{"clusterNames": ["a"]}, in_europe]}
    )
    assert world.run(5).ready("web") == {"a": 2, "b": 2}


def test_lazy_activation_waits_for_the_workload_to_change_but_not_a_drain():
    world = World(a=[8], b=[8], c=[8])
    world.deploy("web", 2, placement=only("a"), activationPreference="Lazy")
    world.run(5).policy("web", placement=only("b"), activationPreference="Lazy")
    assert world.run(120, every=5).ready("web") == {"a": 2}
    world.change("web", start_seconds=2)
    assert world.run(40).ready("web") == {"b": 2}
    world.policy("web", placement=only("c"), activationPreference="Lazy")
    world.taints["b"] = [{"key": "drain", "effect": "NoExecute"}]
    assert world.run(40).ready("web") == {"c": 2}


@pytest.mark.parametrize("asked", [True, False])
def test_replicas_that_stay_unready_move_only_under_application_failover(asked):
    world = World(a=[4], b=[4])
    world.members["a"].crashing = True
    failover = {"application": {"decisionConditions": {"tolerationSeconds": 60}}} if asked else {}
    world.deploy("web", 4, failover=failover)
    assert world.run(55).ready("web") == {"b": 2}
    healthy = world.running("web")
    assert world.run(40).ready("web") == {"b": 4 if asked else 2} and healthy <= world.running("web")
