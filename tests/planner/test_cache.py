from collections import Counter
from dataclasses import replace

from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.descendants import FleetPods
from smartprop.planner.output.cache import CacheEntries
from smartprop.planner.output.reporter import StatusReports
from smartprop.planner.plan import plan
from tests.world import World
from tests.world.chaos import Chaos, JudgedWorld
from tests.world.stories import search


def forgetful(state):
    """Keeps how long everything has waited, and nothing that would spare any work."""
    history = replace(
        state.history, infos=Indexer(state.history.infos), pods=FleetPods(), clusters=frozenset()
    )
    return replace(state, cache=CacheEntries(), ownership=None, reports=StatusReports(), history=history)


def splits(result):
    return {each.ref: (+each.split, each.unplaced, each.record.step) for each in result.decisions}


class Comparing:
    """Plans each cycle a second time, with nothing cached."""

    def decide(self):
        state = self.state and forgetful(self.state)
        needed = super().decide()
        awake = plan(self.snapshot, self.table, self.settings, state)
        assert not any(decision.cached for decision in awake.decisions)
        assert [write.body for write in needed] == [write.body for write in awake.writes if write.needed]
        assert (self.plan.statuses, self.plan.outdated) == (awake.statuses, awake.outdated)
        assert self.plan.findings == awake.findings
        assert splits(self.plan) == splits(awake)
        return needed


class ComparingWorld(Comparing, JudgedWorld):
    def decide(self):
        needed = super().decide()
        self.judge.tally.update(rested=len(self.plan.settled))
        return needed


def test_resting_changes_no_write_and_no_status():
    tally = Counter()
    search(lambda story: tally.update(Chaos(ComparingWorld).play(story)), start=7, examples=15)
    assert tally["rested"] > 100


def test_a_change_to_one_workload_wakes_only_that_one():
    world = World(a=[16], b=[16])
    for name in ("api", "web"):
        world.deploy(name, 4)
    world.run(10).change("web", replicas=6)
    assert {decision.workload.name: decision.cached for decision in world.run(1).plan.decisions} == {
        "api": True,
        "web": False,
    }
