"""Jobs that wait for a quota or for another Job's pods, while the nodes have room."""

import numpy as np
import pytest

from smartprop.scheduling.queue.capacity import nodes_of
from smartprop.scheduling.queue.dispatch import dispatch
from smartprop.scheduling.queue.jobs import Running, Start, Wait, Waiting
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.table import Table
from tests.cluster.test_filters import apart, fleet_of, place, pod, quota
from tests.combinations import HOST

HOUR = 3600
# Three pods of the first Job leave no place for the second.
CLASHES = pytest.mark.parametrize(
    ("first", "second", "objects"),
    [
        (pod("first"), pod("second"), [quota({"requests.cpu": 3})]),
        (pod("first", port=80), pod("second", port=80), []),
        (pod("first"), pod("second", affinity=apart("first", HOST)), []),
        (pod("first", affinity=apart("second", HOST)), pod("second"), []),
    ],
    ids=["quota", "host port", "its own anti-affinity", "the other's anti-affinity"],
)


def verdicts(fleet, waiting, running=()):
    return dispatch(fleet.nodes, waiting, running, 0, Table.empty(), np.ones(1))


@CLASHES
def test_a_job_reserves_what_a_running_job_will_give_back(first, second, objects):
    fleet = fleet_of(first, second, objects=objects)
    running = Running(fleet.requirements[0], nodes_of(place(fleet, 0, 3)), 0, HOUR)
    (hold,) = verdicts(fleet, [Waiting("second", PlacementRequest(fleet.requirements[1], 3), 0)], [running])
    assert (hold.reason, hold.reserves) == (Wait.NO_ROOM, 0)


@CLASHES
def test_a_job_reserves_what_a_job_of_the_same_pass_has_taken(first, second, objects):
    fleet = fleet_of(pod("huge"), first, second, objects=objects)
    waiting = [
        Waiting(str(turn), PlacementRequest(replica, pods, priority=-turn), 0)
        for turn, (replica, pods) in enumerate(zip(fleet.requirements, (64, 3, 3), strict=True))
    ]
    huge, start, hold = verdicts(fleet, waiting)
    assert huge.reason == Wait.NEVER_FITS and isinstance(start, Start)
    assert (hold.reason, hold.reserves) == (Wait.NO_ROOM, 0)


@pytest.mark.parametrize(("seconds", "starts"), [(60, True), (2 * HOUR, False)])
def test_only_a_job_that_ends_in_time_may_use_reserved_quota(seconds, starts):
    fleet = fleet_of(pod("old"), pod("head"), pod("small"), objects=[quota({"requests.cpu": 3})])
    old, head, small = fleet.requirements
    running = Running(old, nodes_of(place(fleet, 0, 1)), 0, HOUR)
    waiting = [
        Waiting("head", PlacementRequest(head, 3, priority=1), 0),
        Waiting("small", PlacementRequest(small, 1), 0, seconds),
    ]
    assert isinstance(verdicts(fleet, waiting, [running])[1], Start) == starts
