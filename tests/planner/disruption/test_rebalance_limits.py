"""Moves die down, and no policy can hold up the others."""

from itertools import groupby, pairwise

import numpy as np
import pytest

from smartprop.api.names import generated_name
from smartprop.cluster.prices import ANNOTATION
from smartprop.cluster.usage.hourly import Learned, Profile
from tests.planner.disruption.test_defragmentation import only
from tests.world import World
from tests.world.member import Template
from tests.world.resources import NAMESPACE

SOON = {"enabled": True, "stableSeconds": 20}
QUICK = {"rebalance": SOON, "moves": {"cooldownSeconds": 20}}


class Measured(World):
    """Each pod uses its workload's `heat` times its request. Writes can be refused."""

    def __init__(self, heat=None, **clusters):
        super().__init__(**clusters)
        self.heat, self.profiles, self._stored = heat or {}, {}, {}

    def _snapshot(self):
        snapshot = super()._snapshot()
        for name, member in snapshot.members.items():
            for node in member.nodes:
                pods = (pod for pod in self.members[name].pods if pod.node == node.name)
                cores = sum(pod.template.cpu * self.heat.get(pod.ref.name, 1) for pod in pods)
                node.measured = {"cpu": cores * 1000, "memory": cores * 2**30}
        snapshot.learned = Learned(self.profiles, True)
        snapshot.write_errors = {(NAMESPACE, name): "denied" for name in self._stored}
        return snapshot

    def refuse(self, name):
        key = generated_name("Deployment", name)
        self._stored = {key: self.generated[key]}

    def propagate(self):
        self.generated |= self._stored
        super().propagate()

    def learn(self, name, heat):
        hourly = np.outer([heat * 1000, heat * 2**30, 0, 0], np.ones(24)).astype(np.float32)
        self.profiles = {self.apps[name].ref: Profile(hourly)}


def seen(world, look, seconds, every):
    return [look(world.run(every, every=every)) for _ in range(0, seconds, every)]


def lengths(values, of):
    return [len(list(run)) for value, run in groupby(values) if value == of]


@pytest.mark.parametrize(("heat", "learned"), [(2, None), (3, None), (3, 3)])
def test_pods_take_their_excess_use_along(heat, learned):
    world = Measured({"hot": heat}, a=[64], b=[64])
    world.deploy("hot", 12, placement=only("a"))
    if learned:
        world.learn("hot", learned)
    world.run(5).policy("hot", **QUICK)
    assert world.run(100, every=5).ready("hot") == {"a": 6, "b": 6}
    world.writes.clear()
    assert world.run(200, every=20).writes == []


def test_a_hot_workload_among_cool_ones_comes_to_rest_near_the_balance():
    world = Measured({"hot": 6}, a=[128], b=[128])
    world.deploy("hot", 8, placement=only("a"))
    for name in "ab":
        world.deploy(f"cool-{name}", 4, cpu=8, placement=only(name))
    world.run(5).policy("hot", **QUICK)
    assert world.run(800, every=10).ready("hot") == {"a": 4, "b": 4}
    world.writes.clear()
    assert world.run(1000, every=50).writes == []


def test_a_workload_that_is_sent_back_and_forth_stays_twice_as_long_each_time():
    world = World(a=[8], b=[8])
    world.deploy("web", 2, objective="Cost", rebalance=SOON, moves={"cooldownSeconds": 0, "maxSurge": 2})

    def overcharge(world):
        home = max(split := world.apps["web"].split, key=split.get)
        world.annotations = {name: {ANNOTATION: f"cpu={1 + (name == home)},memory=0"} for name in "ab"}
        return home

    world.annotations = {"a": {ANNOTATION: "cpu=1,memory=0"}}
    stays = [len(list(run)) * 20 for _, run in groupby(seen(world, overcharge, 1300, 20))]
    assert len(stays) == 6
    assert all(stay >= least for stay, least in zip(stays[2:], (120, 240, 480), strict=False))


def two_tenants(start_seconds=1, **first):
    world = Measured(a=[16], b=[16], c=[16], d=[16])
    world.deploy("x", 12, placement=only("a"), template=Template(1, start_seconds))
    world.deploy("y", 12, placement=only("c"))
    world.run(start_seconds + 10, every=start_seconds + 10).run(start_seconds + 10, every=start_seconds + 10)
    world.policy("x", placement=only("a", "b"), **{"rebalance": SOON} | first)
    return world


@pytest.mark.parametrize("fault", ["suspended", "refused", "recommending", "slow"])
def test_a_mover_that_cannot_go_on_loses_its_turn(fault):
    slow = fault == "slow"
    world = two_tenants(50_000 if slow else 5, moves={"readyTimeoutSeconds": 86400})
    assert any(world.run(5, every=5).apps["x"].split.get("b") for _ in range(20))
    if fault == "refused":
        world.refuse("x")
    elif not slow:
        change = {"suspend": True} if fault == "suspended" else {"mode": "Recommend"}
        world.policy("x", placement=only("a", "b"), rebalance=SOON, **change)
    world.policy("y", placement=only("c", "d"), rebalance=SOON)
    world.run(1800 * slow, every=300)
    assert world.run(150, every=10).ready("y") == {"c": 6, "d": 6}


@pytest.mark.parametrize("head_start", [0, 40])
def test_a_slow_plan_holds_nobody_up_and_still_ripens(head_start):
    world = two_tenants(rebalance={"enabled": True, "stableSeconds": 1000})
    world.run(head_start, every=10).policy("y", placement=only("c", "d"), rebalance=SOON)
    world.run(200, every=10)
    assert (world.ready("x"), world.ready("y")) == ({"a": 12}, {"c": 6, "d": 6})
    assert world.run(700, every=100).run(200, every=10).ready("x") == {"a": 6, "b": 6}


def test_room_that_goes_unused_is_made_ever_more_rarely():
    world = World(a=[8], b=[2] * 4)
    world.deploy("small", 8, rebalance=SOON, moves={"cooldownSeconds": 20, "maxUnavailable": 4})
    world.run(5).members["a"].rejects.add("big")
    world.deploy("big", 1, cpu=7, placement=only("a"), moves={"cooldownSeconds": 0})
    cleared = seen(world, lambda world: world.apps["small"].split["a"] == 1, 9000, 60)
    tries = [minute for minute, (was, now) in enumerate(pairwise([False, *cleared])) if now and not was]
    assert len(tries) == 3
    assert tries[1] - tries[0] >= 30
    assert tries[2] - tries[1] >= 60


def never_ready_elsewhere(**moves):
    world = World(a=[8], b=[2] * 4)
    world.deploy("small", 4, placement=only("a"))
    world.run(5).members["b"].crashing = True
    world.policy("small", rebalance={"enabled": True, "stableSeconds": 86400}, moves=moves)
    world.deploy("big", 1, cpu=8, moves={"cooldownSeconds": 0})
    return world


def is_kept(world):
    return bool(world.plan.cycle.disruptions.kept)


def test_no_time_out_keeps_a_cluster_closed_for_more_than_ten_minutes():
    world = never_ready_elsewhere(readyTimeoutSeconds=86400)
    (minutes,) = lengths(seen(world, is_kept, 1500, 60), of=True)
    assert minutes <= 10


def test_the_pause_doubles_after_each_failure_and_ends_with_a_success():
    world = never_ready_elsewhere()
    _, first, second, _ = lengths(seen(world, is_kept, 8400, 120), of=False)
    assert first * 120 >= 1800
    assert second * 120 >= 3600
    world.add_node("a", 8)
    assert world.run(20, every=5).ready("big") == {"a": 1}
    record = world.generated[generated_name("Deployment", "big")].record
    assert (record.defrag_tries, record.defrag_after) == (0, 0)


def test_a_gain_that_lasts_while_its_workloads_come_and_go_is_taken_after_one_window():
    world, rebalance, moved_at = World(a=[32], b=[32]), {"enabled": True, "stableSeconds": 300}, []
    for minute in range(10):
        world.apps.pop(f"w{minute - 2}", None)
        world.deploy(f"w{minute}", 1, cpu=8, placement=only("a"))
        world.run(10, every=2).policy(f"w{minute}", rebalance=rebalance)
        moved_at += [minute] * bool(world.run(50, every=5).members["b"].pods)
    assert 5 <= moved_at[0] <= 8
