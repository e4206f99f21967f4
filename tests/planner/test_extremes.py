import json

import pytest

from smartprop.api.schema import MAX_REPLICAS
from smartprop.planner.observe.cycle import Settings
from smartprop.planner.observe.owners import selection
from smartprop.workloads.workload import Ref
from tests.shared import ROOT
from tests.world import World
from tests.world.member import Template
from tests.world.resources import NAMESPACE, App

EVERYTHING = {"resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment"}]}


def crowd(world, count, cpu=1):
    for name in (f"app{cpu}-{number}" for number in range(count)):
        world.apps[name] = App(Ref(NAMESPACE, "Deployment", name), 1, Template(cpu))
    world.policy("all", **EVERYTHING)


def decide_once(world):
    world.advance()
    world.propagate = lambda: None  # No member could hold the pods.
    return {write.ref.name for write in world.decide() if write.ref}


def test_the_most_replicas_do_not_keep_another_policy_from_its_write():
    world = World(a=[8], b=[8])
    world.deploy("huge", 100_000)
    world.deploy("web", 2, priority=1)
    assert decide_once(world) == {"huge", "web"}
    assert world.plan.statuses[NAMESPACE, "huge"].placed == "14/100000"


@pytest.mark.parametrize("running", [0, 2])
def test_one_replica_more_gets_no_weights_and_takes_no_room(running):
    world = World(a=[8], b=[8])
    if running:
        world.deploy("huge", running)
        world.run(3).change("huge", 100_001)
    else:
        world.deploy("huge", 100_001)
    world.deploy("web", 14)
    world.propagate = lambda: None
    assert decide_once(world) == {"web"}
    assert world.condition("huge").reason == "TooManyReplicas"
    assert world.plan.statuses[NAMESPACE, "web"].placed == "14/14"


def test_the_admission_rule_has_the_planners_limit():
    assert f"<= {MAX_REPLICAS} " in (ROOT / "manifests/karmada/admission.yaml").read_text()


def test_a_selector_that_matches_everything_is_taken_on_in_parts_and_its_status_stays_small():
    world = World(a=[2000] * 4)
    world.settings = Settings(max_new_workloads=3)
    crowd(world, 450)
    world.deploy("web", 2, priority=1)
    written = decide_once(world)
    assert len(written) == world.settings.max_new_workloads and "web" in written
    assert len(json.dumps(world.plan.statuses[NAMESPACE, "all"].to_json())) < 30_000


def test_workloads_that_can_never_start_do_not_use_up_every_part():
    world = World(a=[10])
    world.settings = Settings(max_new_workloads=2)
    crowd(world, 3, cpu=10)
    crowd(world, 3)
    world.policy("all", **EVERYTHING, placement={"headroomPercent": 10})
    assert all(world.run(15).ready(f"app1-{number}") for number in range(3))


def test_a_policy_that_comes_to_select_too_much_is_refused_and_keeps_its_generated_policies(monkeypatch):
    monkeypatch.setattr(selection, "MOST_SELECTED", 3)
    world = World(a=[10])
    crowd(world, 3)
    writes = len(world.run(5).writes)
    crowd(world, 4)
    assert len(world.run(5).writes) == writes and len(world.generated) == 3
    assert world.condition("all").reason == "InvalidSpec"
