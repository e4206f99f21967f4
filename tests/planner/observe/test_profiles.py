"""Usage profiles in the planner: where they send replicas, and what the status shows."""

from dataclasses import replace

import numpy as np
import pytest

from smartprop.cluster.prices import ANNOTATION as PRICES
from smartprop.cluster.usage.hourly import Learned, Profile
from smartprop.workloads.workload import Ref
from tests.world import World
from tests.world.resources import NAMESPACE

DAY = [100 if 8 <= hour < 20 else 10 for hour in range(24)]
NIGHT = [110 - percent for percent in DAY]


class LearningWorld(World):
    learned = Learned(complete=True)

    def learn(self, name, millicores):
        hourly = np.full((4, 24), np.nan, np.float32)
        hourly[0] = millicores
        self.learned = Learned({Ref(NAMESPACE, "Deployment", name): Profile(hourly)}, complete=True)

    def shown(self, name):
        return self.policies[name].status["workloads"][0]["profile"]

    def policy(self, name, workload=None, **spec):
        before = self.policies.get(name)
        super().policy(name, workload, **spec)
        if before:
            kept = {"status": before.status, "generation": before.generation + 1}
            self.policies[name] = self.policies[name].model_copy(update=kept)

    def _snapshot(self):
        return replace(super()._snapshot(), learned=self.learned)


def only(name):
    return {"clusterAffinity": {"clusterNames": [name]}}


def neighbours(**profiles):
    world = LearningWorld(**{name: [8] for name in profiles})
    for name, profile in profiles.items():
        world.deploy(f"in-{name}", 2, placement=only(name), profile=profile)
    return world.run(3)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"cpu": 2, "hourlyPercent": DAY}, {"cpu": 2, "hourlyPercent": NIGHT}),
        ({"disk": "60M"}, {"network": "300M"}),
        ({"cpu": 2}, {"memory": "2Gi"}),
    ],
)
def test_a_workload_joins_its_opposite(one, other):
    for profile, expected in [(one, "b"), (other, "a")]:
        world = neighbours(a=one, b=other)
        world.deploy("new", 1, profile=profile)
        assert world.run(3).ready("new") == {expected: 1}


def test_a_workload_without_history_avoids_a_node_that_will_be_hot():
    for millicores, expected in [(1000, "a"), (7000, "b")]:
        world = LearningWorld(a=[8], b=[8])
        world.deploy("hot", 1, placement=only("a"))
        world.deploy("idle", 3, placement=only("b"))
        world.run(3).learn("hot", millicores)
        world.deploy("new", 1)
        assert world.run(3).ready("new") == {expected: 1}


def test_a_burst_sees_the_use_of_those_planned_before():
    world = LearningWorld(a=[8], b=[8])
    for name, use in [("d1", "disk"), ("n1", "network"), ("d2", "disk"), ("n2", "network")]:
        world.deploy(name, 1, profile={use: {"disk": "200M", "network": "1G"}[use]})
    world.run(15)
    assert world.ready("d1") != world.ready("d2") and world.ready("n1") != world.ready("n2")


def test_the_ceiling_never_keeps_a_pod_from_starting():
    world = LearningWorld(a=[4], b=[4])
    world.deploy("web", 8, profile={"cpu": 3}, peakCeilingPercent=50)
    assert world.run(3).ready("web") == {"a": 4, "b": 4}


def test_a_cluster_states_its_nodes_bandwidth_and_a_bad_figure_is_reported():
    for fast in "ab":
        world = LearningWorld(a=[8], b=[8])
        world.annotations[fast] = {"smartprop.io/node-disk-bandwidth": "2G"}
        world.deploy("db", 3, profile={"disk": "240M"})
        assert world.run(3).ready("db")[fast] == 2
    world.annotations["b"] = {"smartprop.io/node-disk-bandwidth": "fast"}
    assert (
        "b: annotation smartprop.io/node-disk-bandwidth" in world.run(1).condition("db", "Degraded").message
    )


def test_the_status_ignores_noise_and_follows_a_real_change():
    world = LearningWorld(a=[8])
    world.deploy("web", 1)
    assert world.run(3).shown("web") == {"origin": "Requests"}
    for millicores, shown in [(500, "500m"), (540, "500m"), (460, "500m"), (900, "900m")]:
        world.learn("web", millicores)
        assert world.run(1).shown("web") == {"origin": "Learned", "cpu": shown}


def test_a_restart_keeps_the_learned_profile_until_prometheus_has_answered():
    world = LearningWorld(a=[8])
    world.deploy("web", 1)
    world.learn("web", np.array(DAY) * 7)
    before = world.run(3).shown("web")
    world.learned = Learned()
    assert world.run(1).shown("web") == before == {"origin": "Learned", "cpu": "700m", "hourlyPercent": DAY}
    world.learned = Learned(complete=True)
    assert world.run(1).shown("web") == {"origin": "Requests"}


def test_declared_figures_replace_learned_ones_and_even_a_small_edit_shows():
    world = LearningWorld(a=[8])
    world.deploy("web", 1, profile={"disk": "50M"})
    world.learn("web", 300)
    assert world.run(3).shown("web") == {"origin": "Declared", "cpu": "300m", "disk": "50M"}
    known, world.learned = world.learned, Learned()
    assert world.run(1).shown("web") == {"origin": "Declared", "cpu": "300m", "disk": "50M"}
    world.learned = known
    world.policy("web", profile={"disk": "51M", "cpu": "0.31"})
    assert world.run(1).shown("web") == {"origin": "Declared", "cpu": "310m", "disk": "51M"}


def test_a_shape_alone_applies_to_the_request():
    world = LearningWorld(a=[8])
    world.deploy("web", 1, cpu=2, profile={"hourlyPercent": DAY})
    assert world.run(3).shown("web") == {"origin": "Declared", "cpu": "2000m", "hourlyPercent": DAY}


@pytest.mark.parametrize("objective", ["Consolidate", "Cost"])
def test_the_ceiling_holds_against_an_objective_that_packs(objective):
    for ceiling, expected in [(None, {"a": 3, "b": 2}), (50, {"a": 1, "b": 2}), (200, {"a": 5})]:
        world = LearningWorld(a=[8], b=[8])
        world.annotations = {"a": {PRICES: "cpu=1,memory=1"}, "b": {PRICES: "cpu=9,memory=9"}}
        world.deploy("first", 2, placement=only("a"), profile={"cpu": "500m"})
        world.run(3)
        rules = {"objective": objective, "peakCeilingPercent": ceiling, "profile": {"cpu": 2}}
        world.deploy("web", sum(expected.values()), **rules)
        assert world.run(3).ready("web") == expected


def test_a_declared_figure_counts_for_no_more_than_the_largest_node():
    world = World(a=[8], b=[16])
    world.deploy("web", 1, profile={"cpu": "500"})
    assert world.run(3).plan.statuses["shop", "web"].workloads[0].profile.cpu in ("16", "16000m")
