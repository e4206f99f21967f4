"""A few new workloads go before another namespace's crowd."""

from dataclasses import replace

import pytest

from smartprop.api.policy import Policy
from smartprop.planner.plan import plan
from smartprop.scheduling import burst
from smartprop.workloads.kinds.deployment import Deployment
from tests.planner.output.test_rest import flooded


def arrive(world, name, priority=0):
    """In another namespace. Returns the workloads that this cycle would write."""
    metadata = {"name": name, "namespace": "other", "uid": name}
    selectors = [{"apiVersion": "apps/v1", "kind": "Deployment", "name": name}]
    spec = {"replicas": 1, "template": {"spec": {"containers": [{"name": "app"}]}}}
    world.extras = [
        Deployment.model_validate({"metadata": metadata, "spec": spec}),
        Policy(**metadata, spec={"resourceSelectors": selectors, "priority": priority}),
    ]
    return written(world)


def written(world):
    world.advance()
    result = plan(
        replace(world.snapshot, now=world.now).including(world.extras),
        world.table,
        world.settings,
        world.state,
    )
    world.state = result.state
    return {each.ref.name for each in result.writes if each.needed and each.ref}


@pytest.fixture
def world():
    return flooded(80, max_new_workloads=16).run(1)


def test_a_crowd_sits_out_the_cycle_of_a_newcomer(world):
    assert arrive(world, "lone") == {"lone"}
    assert len(written(world) - {"lone"}) == 16


def test_a_stream_of_newcomers_leaves_the_crowd_every_other_cycle(world):
    lone = [f"lone{number}" for number in range(4)]
    assert [len(arrive(world, name).difference(lone)) for name in lone] == [0, 16, 0, 16]


def test_a_crowd_of_a_higher_priority_does_not_give_way(world):
    assert len(arrive(world, "lone", priority=-1) - {"lone"}) == 16


@pytest.mark.parametrize(("count", "searched"), [(4, True), (5, False)])
def test_a_flood_gets_no_search_beyond_the_first_draft(monkeypatch, count, searched):
    tried = []
    monkeypatch.setattr(burst, "_neighbour", lambda draft, *_: tried.append(draft) or draft)
    assert len(flooded(count, max_new_workloads=4).run(1).generated) == 4
    assert bool(tried) == searched
