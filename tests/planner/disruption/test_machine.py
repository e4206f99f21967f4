"""Every stage of a move against every event."""

from collections import Counter

import pytest

from smartprop.api.policy import Moves
from smartprop.api.record import PlacementRecord, Step
from smartprop.planner.disruption.machine import (
    Aimed,
    Applied,
    Arrived,
    Confirmed,
    Ended,
    Failed,
    Move,
    MoveEvent,
    Overtaken,
    Stage,
    Started,
    Vacated,
    advance,
)

NOW, RULES = 1000, Moves(cooldown_seconds=60)
BEFORE, AFTER = Counter(a=4), Counter(a=3, b=1)
STOP = Step(kind="stop", before=BEFORE, after=AFTER, awaits={"b": 1})
SURGE, GUARD = STOP.changed(kind="surge", held=["a"]), STOP.changed(kind="guard")
VACATE = STOP.changed(vacating=True)
MOVES = {
    Stage.IDLE: Move(BEFORE, PlacementRecord()),
    Stage.SURGING: Move(AFTER, PlacementRecord(step=SURGE), frozenset("a")),
    Stage.VACATING: Move(AFTER, PlacementRecord(step=VACATE), frozenset("b")),
    Stage.STOPPING: Move(AFTER, PlacementRecord(step=STOP)),
    Stage.GUARDING: Move(AFTER, PlacementRecord(step=GUARD)),
    Stage.RELEASING: Move(AFTER, PlacementRecord(), frozenset("a")),
    Stage.BACKING_OFF: Move(BEFORE, PlacementRecord(retry_after=NOW + 1)),
}
EVENTS = {
    "surge": Started(SURGE),
    "stop": Started(VACATE),
    "vacate": Vacated(),
    "guard": Started(GUARD),
    "apply": Applied(["a"]),
    "arrive": Arrived(),
    "overtake": Overtaken(BEFORE),
    "fail": Failed(BEFORE, "they crashed"),
    "confirm": Confirmed(),
    "aim": Aimed({"b": 4}),
    "end": Ended(begun=True),
}
# The next stage, the split and the held clusters. What is not listed leaves all three as they are.
TRANSITIONS = {
    (Stage.IDLE, "surge"): (Stage.SURGING, AFTER, "a"),
    (Stage.IDLE, "stop"): (Stage.VACATING, AFTER, "b"),
    (Stage.IDLE, "guard"): (Stage.GUARDING, AFTER, ""),
    (Stage.SURGING, "arrive"): (Stage.RELEASING, AFTER, "a"),
    (Stage.SURGING, "overtake"): (Stage.RELEASING, BEFORE, "a"),
    (Stage.SURGING, "fail"): (Stage.RELEASING, BEFORE, "a"),
    (Stage.VACATING, "vacate"): (Stage.STOPPING, AFTER, "b"),
    (Stage.VACATING, "arrive"): (Stage.RELEASING, AFTER, "b"),
    (Stage.VACATING, "overtake"): (Stage.RELEASING, BEFORE, "b"),
    (Stage.VACATING, "fail"): (Stage.RELEASING, BEFORE, "b"),
    (Stage.VACATING, "confirm"): (Stage.VACATING, AFTER, "b"),
    (Stage.STOPPING, "arrive"): (Stage.IDLE, AFTER, ""),
    (Stage.STOPPING, "overtake"): (Stage.IDLE, BEFORE, ""),
    (Stage.STOPPING, "fail"): (Stage.BACKING_OFF, BEFORE, ""),
    (Stage.GUARDING, "apply"): (Stage.GUARDING, AFTER, "a"),
    (Stage.GUARDING, "arrive"): (Stage.IDLE, AFTER, ""),
    (Stage.GUARDING, "overtake"): (Stage.IDLE, BEFORE, ""),
    (Stage.RELEASING, "guard"): (Stage.GUARDING, AFTER, "a"),
    (Stage.RELEASING, "overtake"): (Stage.RELEASING, BEFORE, "a"),
    (Stage.RELEASING, "confirm"): (Stage.IDLE, AFTER, ""),
    (Stage.BACKING_OFF, "guard"): (Stage.GUARDING, AFTER, ""),
}


def outline(move):
    return move.stage(NOW), move.split, "".join(move.holds)


def test_the_table_has_every_stage_and_event():
    assert [move.stage(NOW) for move in MOVES.values()] == list(Stage)
    assert set(map(type, EVENTS.values())) == set(MoveEvent.__value__.__args__)


@pytest.mark.parametrize("event", EVENTS)
@pytest.mark.parametrize("stage", Stage)
def test_each_transition(stage, event):
    move = MOVES[stage]
    assert outline(advance(move, EVENTS[event], NOW, RULES)) == TRANSITIONS.get((stage, event), outline(move))


def test_a_failure_pauses_the_workload_and_for_longer_its_destination():
    aimed = advance(MOVES[Stage.STOPPING], EVENTS["aim"], NOW, RULES)
    failed = advance(aimed, EVENTS["fail"], NOW, RULES)
    assert (failed.record.avoid, failed.record.target) == ({"b": NOW + 120}, None)
    assert [failed.stage(NOW + seconds) for seconds in (59, 60)] == [Stage.BACKING_OFF, Stage.IDLE]


@pytest.mark.parametrize(("begun", "cooldown_until"), [(True, NOW + 60), (False, 0)])
def test_only_a_rebalance_that_began_earns_a_cooldown(begun, cooldown_until):
    aimed = advance(MOVES[Stage.IDLE], EVENTS["aim"], NOW, RULES)
    record = advance(aimed, Ended(begun), NOW, RULES).record
    assert (aimed.record.target, record.target, record.rebalance_after) == ({"b": 4}, None, cooldown_until)
