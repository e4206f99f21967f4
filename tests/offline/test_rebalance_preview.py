"""`plan --rebalance` against what the operator's own cycles and searches then do."""

import pytest

from smartprop.offline.preview import preview
from smartprop.offline.rebalance_preview import outlook
from tests.offline.fleets import SEEDS, adopt, by_weights, opt_in, random_fleet
from tests.world import World

pytestmark = pytest.mark.usefixtures("untrained")


def previewed(world):
    snapshot = world._snapshot()
    plan = preview(snapshot, set(snapshot.policies)).plan
    return outlook(plan.decisions, plan.cycle)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_operator_makes_the_moves_that_were_shown_whenever_it_searches(seed):
    world = opt_in(adopt(random_fleet(seed, load=0.6)), stable_seconds=10)
    shown, made = previewed(world).shifts, ()
    world.advance(1234)
    for _ in range(8):
        command = world.run(3, 3).state.queue.command
        if made := command.shifts if command else ():
            break
    assert shown == made
    assert made or seed > 1


def test_a_move_under_way_is_shown_with_its_end():
    world = World(a=[16], b=[16])
    by_weights(world, "web", 8, 1, {"a": 100, "b": 1})
    opt_in(adopt(world), stable_seconds=0).run(2)
    assert world.generated["smartprop-deployment-web"].record.step.after == {"a": 6, "b": 2}
    result = previewed(world)
    assert [(each.before, each.after) for each in result.shifts] == [({"a": 8}, {"a": 4, "b": 4})]
    assert "under way" in result.summary


def test_a_fleet_too_large_for_one_search_says_so(monkeypatch):
    monkeypatch.setattr("smartprop.planner.disruption.voluntary.search._MOST_TENANTS", 1)
    world = World(a=[16], b=[16])
    for name in ("web", "api"):
        by_weights(world, name, 4, 1, {"a": 100, "b": 1})
    assert "a part at a time" in previewed(opt_in(adopt(world), stable_seconds=10)).summary
