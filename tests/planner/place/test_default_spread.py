import pytest

from tests.world import World

ONLY_A = {"clusterAffinity": {"clusterNames": ["a"]}}


@pytest.mark.parametrize(("replicas", "most"), [(2, 1), (3, 2), (4, 3), (6, 4), (10, 7)])
def test_no_cluster_gets_more_than_two_thirds_or_all(replicas, most):
    world = World(a=[256], b=[4])
    world.deploy("web", replicas)
    assert world.run(10).ready("web") == {"a": most, "b": replicas - most}


def test_placing_every_replica_comes_first():
    world = World(a=[64], b=[1])
    world.deploy("web", 9)
    assert world.run(10).ready("web") == {"a": 8, "b": 1}
    assert world.condition("web").status == "True"


@pytest.mark.parametrize(
    "spec",
    [
        {"objective": "Consolidate"},
        {"placement": {"replicaScheduling": {"replicaDivisionPreference": "Aggregated"}}},
        {"placement": {"spreadConstraints": [{"spreadByField": "cluster", "maxGroups": 1}]}},
        {
            "placement": {
                "clusterAffinities": [
                    {
                        "affinityName": "own",
                        "clusterNames": ["a"],
                        "overflowAffinities": [{"affinityName": "rented", "clusterNames": ["b"]}],
                    }
                ]
            },
            "rebalance": {"enabled": True, "stableSeconds": 0},
        },
    ],
)
def test_a_rule_that_says_otherwise_wins(spec):
    world = World(a=[64], b=[8])
    world.deploy("web", 6, **spec)
    assert len(world.run(90, every=3).ready("web")) == 1


def test_a_scale_up_from_one_replica_spreads():
    world = World(a=[256], b=[4])
    world.deploy("web", 1)
    world.run(10).change("web", 6)
    assert world.run(30).ready("web") == {"a": 4, "b": 2}


@pytest.mark.parametrize(("opted_in", "split"), [(False, {"a": 6}), (True, {"a": 4, "b": 2})])
def test_running_replicas_move_for_it_only_by_consent(opted_in, split):
    world = World(a=[256], b=[4])
    world.deploy("web", 6, placement=ONLY_A)
    world.run(10).policy("web", rebalance={"enabled": opted_in, "stableSeconds": 10, "minGainPoints": 100})
    for _ in range(60):
        assert len(world.run(1).running("web")) >= 6
    assert world.ready("web") == split
