"""What adopt checks before it lets go of a claim. The end-to-end tests cover the rest."""

import pytest

from smartprop.offline.adopt.checks import NO_STANDBY, Adoption
from tests.planner.output.test_claims import WEB, add_app
from tests.world import World


@pytest.fixture
def world():
    world = World(a=[8], b=[8])
    world.catch_all("a", priority=7)
    add_app(world, "web", 4)
    world.run(3).policy("web")
    return world.run(3)


def obstacles(world):
    found = Adoption(world._snapshot(), "shop", duplicated=False).candidates()
    return {each.ref.name: each.obstacle for each in found}


def test_a_standby_at_the_running_split_wins_over_the_holder_and_keeps_every_pod(world):
    running = world.running("web")
    assert obstacles(world) == {"web": ""}
    world.apps["web"].claimed_by = ""
    assert (world.run(10).apps["web"].claimed_by, world.running("web")) == (WEB, running)


def test_a_standby_that_is_behind_or_missing_is_refused(world):
    world.catch_all("b", priority=7)
    world.advance()
    assert obstacles(world) == {"web": "its standby policy has a=4, and b=4 runs"}
    del world.generated[WEB]
    assert obstacles(world) == {"web": NO_STANDBY}


def test_a_hold_of_the_holder_is_not_lifted_unasked(world):
    suspension = {"dispatchingOnClusters": {"clusterNames": ["a"]}}
    holder = world.hand_written["catch-all"]
    world.hand_written["catch-all"] = holder.changed(spec=holder.spec | {"suspension": suspension})
    assert "suspension would be lifted" in obstacles(world.run(2))["web"]
    world.policy("web", suspension=suspension)
    assert obstacles(world.run(2)) == {"web": ""}


def test_an_object_is_not_taken_out_of_a_cluster(world):
    world.add_config()
    world.run(2).config_policy(placement={"clusterAffinity": {"clusterNames": ["b"]}}, priority=9)
    world.delete_policy("web")
    assert "deleted from a" in obstacles(world.run(3))["settings"]
    world.config_policy("anywhere", priority=9)
    assert "deleted from a" in obstacles(world.run(3))["settings"]
