"""Groups under random changes, judged by the members' pods. Each cycle is also planned from scratch."""

import itertools
import random

import pytest

from tests.planner.affinity.test_groups import APART, DRAIN, TOGETHER, deploy
from tests.planner.test_cache import ComparedWorld


def change(world, rng, number):
    names, roll = sorted(world.apps), rng.random()
    if roll < 0.4 or not names:
        app = rng.choice("xy")
        labels = {"app": app} | ({"role": "store"} if f"db-{app}" not in names and rng.random() < 0.5 else {})
        name = f"db-{app}" if "role" in labels else f"w{number}"
        deploy(world, TOGETHER | APART, labels, **{name: (rng.randint(1, 4), rng.randint(1, 2))})
    elif roll < 0.65:
        world.change(rng.choice(names), rng.randint(1, 5))
    elif roll < 0.75:
        del world.apps[rng.choice(names)]
    else:
        world.taints = {rng.choice("abcd"): DRAIN} if roll < 0.92 else {}


@pytest.mark.parametrize("seed", range(3))
def test_no_ready_replica_is_lost_and_a_ready_group_obeys_its_rules(seed):
    rng = random.Random(seed)
    world = ComparedWorld(
        **{name: [rng.choice([2, 4, 8]) for _ in range(rng.randint(1, 3))] for name in "abcd"}
    )
    for number in range(9):
        change(world, rng, number)
        least = {name: len(world.run(1).running(name)) for name in world.apps}
        for _ in range(25):
            world.run(2, every=2)
            assert all(
                len(world.running(name)) >= min(count, world.apps[name].replicas)
                for name, count in least.items()
            )
    written = len(world.run(100, every=5).writes)
    assert len(world.run(1500, every=300).writes) == written
    content = [name for name in world.apps if world.condition(name).status == "True"]
    for one, other in itertools.combinations(content, 2):
        labels = world.apps[one].labels, world.apps[other].labels
        if labels[0]["app"] == labels[1]["app"]:
            assert world.ready(one).keys() == world.ready(other).keys()
        elif "role" in labels[0] and "role" in labels[1]:
            assert not world.ready(one).keys() & world.ready(other).keys()
