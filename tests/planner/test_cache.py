import random
from collections import Counter
from dataclasses import replace

import pytest

from smartprop.api.policy import PolicyRecord
from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.descendants import FleetPods
from smartprop.planner.output.cache import CacheEntries
from smartprop.planner.output.reports.reporter import StatusReports
from smartprop.planner.plan import plan
from tests.planner.affinity.test_groups import APART, TOGETHER, deploy
from tests.world import World
from tests.world.chaos import Chaos, JudgedWorld
from tests.world.stories import search


def forgetful(state):
    """Keeps how long everything has waited, and nothing that would spare any work."""
    history = replace(
        state.history, infos=Indexer(state.history.infos), pods=FleetPods(), clusters=frozenset()
    )
    return replace(state, cache=CacheEntries(), ownership=None, reports=StatusReports(), history=history)


def splits(result):
    return {each.ref: (+each.split, each.unplaced, each.record.step) for each in result.decisions}


class Comparing:
    """Plans each cycle a second time, with nothing cached."""

    def decide(self):
        state = self.state and forgetful(self.state)
        needed = super().decide()
        awake = plan(self.snapshot, self.table, self.settings, state)
        assert not any(decision.cached for decision in awake.decisions)
        assert [write.body for write in needed] == [write.body for write in awake.writes if write.needed]
        assert (self.plan.statuses, self.plan.outdated) == (awake.statuses, awake.outdated)
        assert self.plan.findings == awake.findings
        assert splits(self.plan) == splits(awake)
        return needed


class ComparingWorld(Comparing, JudgedWorld):
    def decide(self):
        needed = super().decide()
        self.judge.tally.update(rested=len(self.plan.settled))
        return needed


def test_resting_changes_no_write_and_no_status():
    tally = Counter()
    search(lambda story: tally.update(Chaos(ComparingWorld).play(story)), start=7, examples=15)
    assert tally["rested"] > 100


def test_a_change_to_one_workload_wakes_only_that_one():
    world = World(a=[16], b=[16])
    for name in ("api", "web"):
        world.deploy(name, 4)
    world.run(10).change("web", replicas=6)
    assert {decision.workload.name: decision.cached for decision in world.run(1).plan.decisions} == {
        "api": True,
        "web": False,
    }


class ComparedWorld(Comparing, World):
    pass


def test_a_taint_wakes_only_the_workloads_in_its_cluster():
    world = ComparedWorld(a=[16], b=[16], c=[16])
    for name in ("api", "web"):
        world.deploy(name, 1)
    (home,) = world.run(10).split("web")
    world.taints[home] = [{"key": "drain", "effect": "NoExecute"}]
    assert [decision.workload.name for decision in world.run(1).plan.active] == ["web"]
    assert home not in world.run(30).running("web")


@pytest.mark.parametrize("seed", range(2))
def test_taints_come_and_go_as_in_a_full_plan(seed):
    rng, world = random.Random(seed), ComparedWorld(**dict.fromkeys("abcde", (4, 4)))
    specs = [
        {},
        {"mode": "Recommend"},
        {"objective": "Cost"},
        {"rebalance": {"enabled": True}},
        {"placement": {"minReplicasPerCluster": 1}},
        {"placement": {"spreadConstraints": [{"spreadByField": "cluster", "minGroups": 3}]}},
        {"placement": {"clusterAffinity": {"clusterNames": ["a", "b"]}}},
    ]
    for number, spec in enumerate([{}, {}, *rng.sample(specs, 4)]):
        world.deploy(f"app{number}", rng.randint(0, 5), **spec)
    deploy(world, rng.choice([TOGETHER, APART]), x=(1, 1), y=(2, 1))
    world.add_config()
    world.config_policy()
    world.job_policy()
    world.submit("job", seconds=60)
    for _ in range(14):
        world.run(rng.choice([3, 10]))
        effect = rng.choice(["NoSchedule", "NoExecute", None, None])
        world.taints[rng.choice("abcde")] = [{"key": "drain", "effect": effect}] if effect else []
    assert world.plan.settled


@pytest.mark.parametrize("seed", range(4))
def test_writes_that_are_dropped_are_made_again_as_a_full_plan_would(seed):
    rng, world = random.Random(seed), ComparedWorld(a=[8], b=[8], c=[8])
    real = world.write
    world.write = lambda writes: real([each for each in writes if rng.random() < 0.6])
    both = [{"apiVersion": "apps/v1", "kind": "Deployment"}, {"apiVersion": "v1", "kind": "ConfigMap"}]

    def app():
        name = rng.choice("xyz")
        if world.apps.pop(name, None) is None:
            deploy(world, rng.choice([TOGETHER, APART]), **{name: (rng.randint(1, 3), 1)})

    def cluster():
        world.left.discard("c") if "c" in world.left else world.unjoin("c")

    events = {
        "app": app,
        "app2": app,
        "cluster": cluster,
        "fleet": lambda: world.cluster_policy("fleet", *both, namespaceSelector={"matchLabels": {"t": "1"}}),
        "label": lambda: setattr(world, "namespace_labels", {} if world.namespace_labels else {"t": "1"}),
        "objects": lambda: world.config_policy(
            placement={"clusterAffinity": {"clusterNames": [rng.choice("ab")]}}
        ),
        "config": lambda: world.configs.pop("settings", None) or world.add_config(),
        "delete": lambda: world.policies and world.delete_policy(rng.choice(sorted(world.policies))),
        "invalid": lambda: world.policies.update(
            {(n := rng.choice(["x", "objects"])): PolicyRecord(name=n, namespace="shop", uid=n, fault="bad")}
        ),
        "rival": lambda: (
            world.hand_written.clear()
            if world.hand_written
            else world.catch_all("a", fleet_wide=rng.random() < 0.5)
        ),
    }
    world.namespace_labels = {"t": "1"}
    for _ in range(22):
        events[rng.choice(sorted(events))]()
        world.run(rng.choice([1, 3, 6]))
    assert world.writes
