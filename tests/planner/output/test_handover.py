"""Smart policies that are renamed, narrowed and deleted, beside a catch-all."""

import pytest

from smartprop.api.policy import KIND, PolicyRecord
from smartprop.api.propagation import Owner
from tests.world import World
from tests.world.member import Template

WEB = "smartprop-deployment-web"


def only(*clusters):
    return {"clusterAffinity": {"clusterNames": list(clusters)}}


@pytest.fixture
def world():
    world = World(a=[8], b=[8], c=[0])
    world.deploy("web", 6)
    world.add_config(team="shop")
    world.config_policy(placement=only("a", "b"))
    world.run(5).add_node("c", 16)
    world.catch_all("c", priority=5)
    return world


def having_objects(world):
    return {name for name, member in world.members.items() if member.objects}


def test_a_generated_policy_waits_five_minutes_for_a_successor_and_is_then_removed(world):
    running = world.running("web")
    world.policies.clear()
    assert world.run(290, every=10).running("web") == running and having_objects(world) == {"a", "b"}
    assert world.run(30, every=10).generated == {}
    assert world.ready("web") == {"c": 6}


@pytest.mark.parametrize("spec", [{}, {"suspend": True}, {"mode": "Recommend"}])
def test_a_successor_keeps_every_pod_and_object_for_good(world, spec):
    running = world.running("web")
    world.policies.clear()
    world.run(200, every=10).policy("renamed", "web", **spec)
    world.config_policy(
        "others", {"labelSelector": {"matchLabels": {"team": "shop"}}}, placement=only("a", "b"), **spec
    )
    assert world.run(900, every=10).running("web") == running and having_objects(world) == {"a", "b"}
    if not spec:
        assert {name: item.priority for name, item in world.generated.items()} == {
            WEB: world.hand_written["catch-all"].priority + 1,
            "smartprop.intake1-renamed": 0,
            "smartprop-objects-others": 0,
        }


def test_a_selector_may_leave_one_policy_before_it_joins_another(world):
    running = world.running("web")
    world.policy("web", "absent")
    world.config_policy(selector={"name": "absent"}, placement=only("a", "b"))
    world.run(100, every=10).policy("next", "web")
    world.config_policy("others", placement=only("a", "b"))
    assert world.run(600, every=10).running("web") == running and having_objects(world) == {"a", "b"}


def test_a_successor_that_is_invalid_is_waited_for(world):
    running = world.running("web")
    world.policies = {"next": PolicyRecord(name="next", namespace="shop", fault="spec: wrong")}
    assert world.run(900, every=30).running("web") == running and having_objects(world) == {"a", "b"}


def test_a_selector_that_is_dropped_takes_no_new_object(world):
    world.hand_written.clear()
    world.delete_policy("objects")
    world.run(2).add_config("private")
    assert world.run(5).configs["private"].spec is None


@pytest.mark.parametrize("spec", [{}, {"suspend": True}])
def test_the_owner_reference_of_the_last_release_is_removed(world, spec):
    world.policy("web", **spec)
    before = world.run(1).generated[WEB]
    annotations = {key: text for key, text in before.annotations.items() if not key.endswith("/owner")}
    world.generated[WEB] = before.changed(
        annotations=annotations, owners=[Owner(kind=KIND, name="web", uid="web")]
    )
    after = world.run(1).generated[WEB]
    assert (after.owners, after.owner, after.spec, after.record) == ([], "web", before.spec, before.record)


@pytest.mark.parametrize("start_seconds", [20, 10_000])
def test_a_held_step_is_seen_to_its_end_without_its_policy(start_seconds):
    world = World(a=[6], b=[0])
    world.deploy("web", 6, template=Template(1, 1, max_unavailable="0%"), propagateDeps=True)
    world.run(5).add_node("b", 16)
    world.change("web", start_seconds=start_seconds)
    assert world.run(15).generated[WEB].held == ["a"]
    world.delete_policy("web")
    assert min(len(world.run(5, every=5).running("web")) for _ in range(130)) == 6
    spec = world.apps["web"].spec
    assert world.generated == {} and spec["propagateDeps"] and "suspension" not in spec


def test_objects_stay_while_any_policy_of_the_namespace_has_pods_there():
    world = World(a=[8], b=[8], c=[8])
    world.deploy("db", 1, kind="StatefulSet", placement=only("a"))
    world.add_config()
    world.config_policy()
    world.run(5).taints = {name: [{"key": "drain", "effect": "NoExecute"}] for name in "ab"}
    assert having_objects(world.run(30)) == {"a", "c"}
    world.delete_policy("objects")
    world.config_policy("renamed", placement=only("c"))
    assert having_objects(world.run(30)) == {"a", "c"}
    del world.apps["db"], world.policies["db"]
    assert having_objects(world.run(10)) == {"c"}


def test_objects_are_not_sent_to_an_excluded_cluster_for_the_pods_of_another_policy():
    world = World(a=[8], b=[8])
    world.deploy("web", 1, placement=only("a"))
    world.add_config()
    world.config_policy(placement=only("b"))
    assert having_objects(world.run(10)) == {"b"}
