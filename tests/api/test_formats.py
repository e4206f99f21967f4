"""What we store on a generated policy, and the check before each write."""

import json

import pytest

from smartprop.api.names import generated_name
from smartprop.api.propagation import Propagation
from smartprop.api.record import ANNOTATION, PlacementRecord, read_record
from smartprop.controller.recheck import still_holds
from smartprop.kube.resources import BINDING
from tests.world import World

VERSION_1 = (
    '{"version":1,"uid":"u","stateful":true,"writtenAt":5.0,"turn":2,"avoid":{"a":9.0},'
    '"step":{"before":{"a":2},"awaits":{"b":1},"held":"a"},"target":{"b":2},"home":{"c":2},'
    '"rebalanceAfter":7.0,"retryAfter":8.0}'
)


def memory_in(annotation):
    return Propagation(name="any", spec={}, annotations={ANNOTATION: annotation}).record


def test_version_1_opens_whole():
    record = read_record(VERSION_1, {"a": 1, "b": 1})
    step = {"kind": "surge", "before": {"a": 2}, "after": {"a": 1, "b": 1}, "awaits": {"b": 1}, "held": ["a"]}
    assert json.loads(record.to_annotation()) == json.loads(VERSION_1) | {"version": 2, "step": step}
    assert read_record(record.to_annotation(), {}) == record


def test_without_a_step_it_stays_at_version_1():
    stored = {key: value for key, value in json.loads(VERSION_1).items() if key != "step"}
    assert json.loads(memory_in(json.dumps(stored)).to_annotation()) == stored


@pytest.mark.parametrize(
    "damaged",
    [
        "",
        "[]",
        "{",
        '{"version": 1, "avoid": 3}',
        '{"version": 1, "step": {"before": {"a": 1}, "awaits": {}, "held": "b"}}',
        f'{{"version": 1, "target": {{"a": {10**30}}}}}',
        '{"version": 1, "home": {"a": -1}}',
        '{"version": 1, "writtenAt": NaN}',
        '{"version": 1, "stayUntil": 1e999}',
        "[" * 100_000,
    ],
    ids=range(10),
)
def test_a_damaged_annotation_is_forgotten(damaged):
    assert memory_in(damaged) == PlacementRecord()


def test_a_later_releases_policy_is_left_alone():
    world = World(a=[1], b=[8])
    world.deploy("web", 1)
    name = generated_name("Deployment", "web")
    later = world.run(3).generated[name]
    world.generated[name] = Propagation(**dict(later) | {"annotations": {ANNOTATION: '{"version": 3}'}})
    world.policy("web", priority=3)
    assert len(world.run(3).writes) == 1
    assert world.condition("web").reason == "NewerFormat"


def test_long_names_stay_valid_and_distinct():
    first, second = (generated_name("StatefulSet", "x" * 252 + last) for last in "ab")
    assert first != second
    assert len(first) <= 253


def test_a_redirect_is_dropped_if_pods_became_ready_or_the_workload_scaled_since_the_plan():
    world = World(a=[2], b=[0])
    world.deploy("web", 4)
    world.run(5).add_node("b", 8)
    world.advance()
    before = world.apps["web"].binding()
    (write,) = world.decide()
    workload = world.snapshot.workloads[write.ref]
    assert still_holds(write, world.snapshot, workload, BINDING.parse(before))
    assert not still_holds(
        write, world.snapshot, workload.model_copy(update={"replicas": 2}), BINDING.parse(before)
    )
    before["status"]["aggregatedStatus"][0]["status"]["readyReplicas"] = 4
    assert not still_holds(write, world.snapshot, workload, BINDING.parse(before))
