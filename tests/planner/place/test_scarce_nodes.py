import pickle
from collections import Counter
from dataclasses import replace

import pytest

from smartprop.planner.experience import Census, experience_of
from smartprop.planner.plan import plan
from smartprop.scheduling.learning import training
from smartprop.scheduling.learning.training import train
from tests.world.labelled import LabelledWorld

SSD = {"disk": "ssd"}
ONLY_FAST = {"clusterAffinity": {"clusterNames": ["fast"]}}


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(training, "ROUNDS", 2)
    monkeypatch.setattr(training, "ARRIVALS_PER_ROUND", 100)


def fleet(selector=None, **spec):
    """The nodes are all alike but for a label. The particular workloads have left when it is returned."""
    world = LabelledWorld({"fast": SSD}, hidden=False, fast=[8] * 3, plain=[8] * 9)
    for number in range(6):
        world.select(f"app{number}", 2, {})
    for number in range(2):
        world.select(f"db{number}", 4, selector or {}, **spec)
    experience = experience_of(world.run(1).snapshot, world.settings)
    for name in list(world.apps):
        world.remove(name)
    return world.run(5), pickle.loads(pickle.dumps(train(experience.nodes, experience.mix)))


def ordinary_split(world, table):
    """Single replicas, which the default spread leaves alone."""
    for number in range(12):
        world.deploy(f"web{number}", 1)
    world.advance()
    settings = replace(world.settings, release_in_turns=False)
    return dict(sum((each.split for each in plan(world._snapshot(), table, settings).decisions), Counter()))


def test_with_no_rules_in_the_mix_ordinary_pods_go_in_proportion():
    assert ordinary_split(*fleet()) == {"fast": 3, "plain": 9}


@pytest.mark.parametrize("rules", [{"selector": SSD}, {"placement": ONLY_FAST}])
def test_ordinary_pods_are_steered_off_the_nodes_that_others_need(rules):
    assert ordinary_split(*fleet(**rules))["plain"] > 9


def test_the_table_follows_its_rules_when_nodes_come_and_labels_move():
    world, table = fleet(SSD)
    world.members["plain"].cores = {f"new{number}": 8 for number in range(4)}
    for _ in range(9):
        world.add_node("fast", 8)
    world.node_labels = {"plain": SSD}
    assert ordinary_split(world, table)["fast"] > 9


def test_a_first_constrained_workload_among_many_is_drift():
    world = LabelledWorld({"a": SSD}, a=[64])
    for number in range(20):
        world.deploy(f"app{number}", 1)
    learned = Census.of(world.run(1).snapshot)
    world.select("db", 1, SSD)
    assert Census.of(world.run(1).snapshot).drifted_from(learned)
