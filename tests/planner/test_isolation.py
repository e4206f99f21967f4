"""An error in planning one workload or policy, wherever it is raised."""

import pytest

from smartprop.planner import plan
from smartprop.planner.output.handover import workload_of
from smartprop.planner.output.reports import status
from smartprop.planner.place import placing
from tests.planner.test_extremes import crowd
from tests.world import World


def strike(monkeypatch, module, function, name):
    """The function fails whenever its arguments mention the name."""
    real = getattr(module, function)

    def faulty(first, *rest):
        subjects = [each.decision for each in first] if isinstance(first, dict) else [first, *rest]
        if any(name in getattr(getattr(each, "workload", each), "name", "") for each in subjects):
            raise OverflowError("a secret of another namespace")
        return real(first, *rest)

    monkeypatch.setattr(module, function, faulty)


@pytest.fixture
def world():
    world = World(a=[200], b=[200])
    world.expects_failures = True
    return world


@pytest.mark.parametrize(
    "place", [(plan, "constrain"), (placing, "_plan_together"), (status, "_workload_status")]
)
def test_only_the_culprit_is_frozen_and_it_is_tried_again(world, monkeypatch, place):
    crowd(world, 6)
    strike(monkeypatch, *place, "app1-3")
    world.run(3)
    assert [name for name in world.apps if not world.ready(name)] == ["app1-3"]
    ready = world.condition("all")
    assert (
        ready.reason == "PlanningFailed"
        and "Deployment/app1-3" in ready.message
        and "secret" not in ready.message
    )
    assert (world.plan.statuses["shop", "all"].placed, world.listed("app1-3", "all").reason) == (
        "5/6",
        "PlanningFailed",
    )
    writes = len(world.writes)
    assert len(world.run(70, every=10).writes) == writes
    monkeypatch.undo()
    assert world.run(40, every=10).ready("app1-3") and world.condition("all").reason == "Placed"


def test_a_frozen_workload_keeps_its_policy_its_pods_and_its_objects(world, monkeypatch):
    world.deploy("web", 4)
    world.add_config()
    world.config_policy()
    generated, running = dict(world.run(5).generated), world.running("web")
    strike(monkeypatch, plan, "constrain", "web")
    world.taints["a"] = [{"key": "drain", "effect": "NoExecute"}]
    assert (world.run(900, every=30).generated, world.running("web")) == (generated, running)


def test_a_policy_that_fails_leaves_the_others_planned(world, monkeypatch):
    world.deploy("web", 2)
    world.deploy("api", 2)
    world.run(3).deploy("new", 2)
    monkeypatch.setattr(
        "smartprop.planner.output.reports.reporter.selector_findings",
        lambda policy, _: [][: 1 // (policy.name != "api")],
    )
    world.change("api")
    world.run(400, every=20)
    assert [world.condition(name).reason for name in ("web", "api", "new")] == [
        "Placed",
        "PlanningFailed",
        "Placed",
    ]
    assert {workload_of(item).name for item in world.generated.values()} == {"web", "api", "new"}


def test_many_culprits_take_a_bounded_number_of_plans(world, monkeypatch):
    crowd(world, 300)
    strike(monkeypatch, plan, "constrain", "app")
    cycles, real = [], plan.start_cycle
    monkeypatch.setattr(plan, "start_cycle", lambda *arguments: cycles.append(1) or real(*arguments))
    assert len(world.run(1).plan.state.failures) == 300 and len(cycles) < 100


def test_an_error_that_is_nobodys_fails_the_cycle(world, monkeypatch):
    world.deploy("web", 2)
    monkeypatch.setattr(plan, "observe", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        world.run(1)
