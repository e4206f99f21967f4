"""Moves that start their replacements first, judged by the members' pods after each act of Karmada's."""

import json
import math

import pytest

from smartprop.api.propagation import Division, is_duplicated
from smartprop.api.record import ANNOTATION
from smartprop.kube.resources import PROPAGATION
from smartprop.planner.output import render
from smartprop.scheduling.model.division import counts_under
from tests.world import World
from tests.world.member import Template

START = 10
DRAIN = [{"key": "drain", "effect": "NoExecute"}]
# The split before `a` is drained, and the one cluster that is open.
SEQUENCES = {
    "alone": ({"a": 1}, "b"),
    "in steps": ({"a": 4, "b": 2}, "b"),
    "into the only other": ({"a": 1, "b": 2}, "b"),
    "on loan": ({"a": 1, "c": 5}, "b"),
    "with no lender": ({"a": 1, "c": 1}, "b"),
}


class Watched(World):
    fewest = math.inf

    def take_turn(self, actor):
        super().take_turn(actor)
        self.fewest = min(self.fewest, len(self.running("web")))

    def in_transit(self):
        spec = self.apps["web"].spec
        return "suspension" in spec or is_duplicated(spec["placement"])


def draining(sequence, template=None, **spec):
    split, destination = SEQUENCES[sequence]
    world = Watched(**{name: [split.get(name, 0)] for name in "abc"})
    world.deploy(
        "web", sum(split.values()), template=template or Template(1, START, max_unavailable="0%"), **spec
    )
    assert world.run(START + 5).ready("web") == split
    world.add_node(destination, 32)
    world.add_node("a", 8)
    world.taints["a"], world.fewest = DRAIN, math.inf
    world.writes.clear()
    return world


def written(world):
    replicas, policies = world.apps["web"].replicas, (PROPAGATION.parse(write.body) for write in world.writes)
    return [(counts_under(each.division, replicas, "web"), "".join(each.held)) for each in policies]


@pytest.mark.parametrize(
    ("sequence", "writes"),
    [
        ("alone", [({"a": 1, "b": 1}, ""), ({"b": 1}, "")]),
        ("into the only other", [({"a": 3, "b": 3}, "a"), ({"b": 3}, "a"), ({"b": 3}, "")]),
        ("on loan", [({"a": 1, "b": 1, "c": 4}, "c"), ({"b": 1, "c": 5}, "c"), ({"b": 1, "c": 5}, "")]),
        (
            "with no lender",
            [({"a": 2, "b": 2, "c": 2}, "ac"), ({"b": 1, "c": 1}, "ac"), ({"b": 1, "c": 1}, "")],
        ),
    ],
)
def test_the_writes_of_each_sequence(sequence, writes):
    assert written(draining(sequence).run(30)) == writes


@pytest.mark.parametrize("sequence", SEQUENCES)
def test_a_drain_has_no_dip_even_with_a_new_leader_each_cycle(sequence):
    world = draining(sequence)
    for _ in range(60):
        world.run(1).state = None
    assert (world.fewest, world.members["a"].pods, world.in_transit()) == (
        world.apps["web"].replicas,
        [],
        False,
    )
    assert world.condition("web").status == "True"


@pytest.mark.parametrize(("max_surge", "most"), [("25%", 10), (1, 9), ("50%", 12)])
def test_max_surge_sets_the_step(max_surge, most):
    world = Watched(a=[8], b=[0])
    world.deploy("web", 8, moves={"maxSurge": max_surge})
    world.run(5).add_node("b", 16)
    world.taints["a"], ref = DRAIN, world.apps["web"].ref
    assert max(sum(len(each.live(ref)) for each in world.run(1).members.values()) for _ in range(60)) == most
    assert world.ready("web") == {"b": 8}


def test_the_extra_pods_take_capacity_from_the_next_workload():
    world = draining("in steps")
    world.members["b"].cores["b-1"] = 3
    world.run(1).deploy("api", 2, placement={"clusterAffinity": {"clusterNames": ["b"]}})
    assert world.run(1).plan.statuses["shop", "api"].placed == "1/2"


@pytest.mark.parametrize(
    ("trouble", "value", "cause"),
    [
        ("crashing", True, "were not ready in b within 20 s"),
        ("rejects", {"web"}, "got no node in b"),
        ("refuses", {"web"}, "were refused by b (an admission rule denied the request)"),
    ],
)
@pytest.mark.parametrize("sequence", ["alone", "on loan", "with no lender"])
def test_a_step_that_fails_never_touches_the_old_pods_and_says_why(sequence, trouble, value, cause):
    world = draining(sequence, moves={"readyTimeoutSeconds": 20})
    running = world.running("web")
    setattr(world.members["b"], trouble, value)
    assert (world.run(40).running("web"), world.members["b"].pods, world.in_transit()) == (running, [], False)
    assert [write.failure for write in world.writes if write.failure] == [f"the new replicas {cause}"]
    assert cause in world.condition("web").message


@pytest.mark.parametrize("replicas", [1, 4])
def test_what_must_not_run_twice_is_never_surged(replicas):
    world = Watched(a=[4], b=[0])
    world.deploy("web", replicas, template=Template(1, 5, strategy="Recreate"))
    world.run(10).add_node("b", 8)
    world.taints["a"], ref = DRAIN, world.apps["web"].ref
    assert (
        max(sum(len(each.live(ref)) for each in world.run(1).members.values()) for _ in range(60)) == replicas
    )
    assert world.ready("web") == ({"a": 1} if replicas == 1 else {"b": 4})


INTERRUPTIONS = {
    "scale up": lambda world: world.change("web", world.apps["web"].replicas + 3),
    "scale down": lambda world: world.change("web", max(world.apps["web"].replicas - 1, 1)),
    "scale to one": lambda world: world.change("web", 1),
    "new image": lambda world: world.change("web", start_seconds=START + 1),
    "edit": lambda world: world.policy("web", priority=1),
    "suspend": lambda world: world.policy("web", suspend=True),
    "delete": lambda world: world.delete_policy("web"),
    "lose the record": lambda world: world.generated.update(
        {name: each.changed(annotations={}) for name, each in world.generated.items()}
    ),
    "lose the policy": lambda world: world.generated.clear(),
}


@pytest.mark.parametrize("interruption", INTERRUPTIONS)
@pytest.mark.parametrize("sequence", SEQUENCES)
def test_an_interruption_at_any_moment_ends_the_hold_within_seconds_and_loses_no_pod(sequence, interruption):
    for seconds in (1, START, START + 1, START + 2):
        world = draining(sequence).run(seconds)
        replicas = world.apps["web"].replicas
        INTERRUPTIONS[interruption](world)
        assert not all(world.run(1).in_transit() for _ in range(4))
        assert not world.run(120, every=2).in_transit()
        assert world.fewest >= min(replicas, world.apps["web"].replicas)
        assert len(world.running("web")) == world.apps["web"].replicas


@pytest.mark.parametrize("sequence", SEQUENCES)
def test_a_lost_destination_undoes_the_step_and_a_lost_source_finishes_it(sequence):
    split = SEQUENCES[sequence][0]
    for lost in "ab":
        world = draining(sequence).run(2)
        world.set_up(lost, False)
        assert not world.run(3).in_transit()
        assert (world.split("web") == split) == (lost == "b")


@pytest.mark.parametrize("clusters", ["a", "abc"])
def test_a_rollout_in_full_clusters_finishes_with_no_dip(clusters):
    world = Watched(**{name: [1] for name in clusters}, roomy=[0])
    world.deploy("web", len(clusters), template=Template(1, START))
    world.run(START + 5).add_node("roomy", 8)
    world.fewest = math.inf
    world.change("web", start_seconds=START + 1)
    assert {pod.template for pod in world.run(90).running("web")} == {world.apps["web"].template}
    assert sum(world.ready("web").values()) == world.fewest == len(clusters)


def test_steps_of_different_workloads_run_side_by_side_up_to_the_cap():
    world = World(a=[60], b=[0])
    for number in range(60):
        world.deploy(f"app{number}", 1, template=Template(1, START))
    world.run(30, every=3).add_node("b", 100)
    world.taints["a"] = DRAIN
    assert len(world.run(1).members["b"].pods) == 50
    assert world.run(30, every=2).members["a"].pods == []


def test_a_step_of_the_last_release_is_finished():
    world = draining("in steps").run(1)
    policy = world.generated["smartprop-deployment-web"]
    step = {"before": {"a": 4, "b": 2}, "awaits": {"b": 4}, "held": "a"}
    stored = json.dumps({"version": 1, "uid": "web", "writtenAt": world.now, "step": step})
    body = render.divided(
        world.policies["web"],
        world.plan.decisions[0].workload,
        Division({"a": 2, "b": 4}),
        policy.record,
        held="a",
    )
    world.generated[policy.name] = policy.changed(
        spec=body["spec"], annotations=policy.annotations | {ANNOTATION: stored}
    )
    starting = set(world.members["b"].pods)
    assert (world.run(60).ready("web"), world.fewest) == ({"b": 6}, 6)
    assert starting <= world.running("web")


@pytest.mark.parametrize("held", ["a", "b", "c", "ab"])
@pytest.mark.parametrize("sequence", SEQUENCES)
def test_a_cluster_that_the_user_holds_in_mid_step_costs_no_ready_pod(sequence, held):
    world = draining(sequence).run(2)
    world.members["b"].crashing = True
    world.policy("web", suspension={"dispatchingOnClusters": {"clusterNames": list(held)}})
    assert world.run(30).fewest == world.apps["web"].replicas


@pytest.mark.parametrize("others", [3, 5, 7])
def test_a_new_image_under_a_copy_goes_back(others):
    world = Watched(a=[1], b=[others])
    world.deploy("web", others + 1, template=Template(1, START, max_unavailable="0%"))
    world.run(15).add_node("b", 32)
    world.taints["a"], world.fewest = DRAIN, math.inf
    world.run(2).change("web", start_seconds=START + 1)
    assert world.run(12).fewest == others + 1


@pytest.mark.parametrize("sequence", SEQUENCES)
def test_it_is_not_ready_until_the_cluster_is_empty(sequence):
    world = draining(sequence)
    while world.run(1).members["a"].pods and "a" in world.split("web") and len(world.writes) < 2:
        assert (world.condition("web").status, world.condition("web").reason) == ("False", "Moving")


def test_a_workload_that_is_ready_nowhere_is_drained():
    world = World(a=[4], b=[0])
    world.members["a"].crashing = world.members["b"].crashing = True
    world.deploy("web", 2, moves={"readyTimeoutSeconds": 20})
    world.run(10).add_node("b", 8)
    world.taints["a"] = DRAIN
    assert world.run(60).split("web") == {"b": 2}


def test_a_blocked_move_names_what_closes_the_destination():
    world = draining("alone", suspension={"dispatchingOnClusters": {"clusterNames": ["b", "c"]}})
    assert "b is held by spec.suspension; c is held" in world.run(5).condition("web").message


def test_a_paused_deployment_is_not_sent_where_it_would_start_nothing():
    world = draining("alone")
    world.change("web", 6, paused=True)
    assert (world.run(30).ready("web"), world.in_transit()) == ({"a": 6}, False)
    assert "a paused Deployment" in world.condition("web").message
    world.change("web", paused=False)
    assert world.run(90).ready("web") == {"b": 6}
