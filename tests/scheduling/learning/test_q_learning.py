"""A problem small enough for value iteration.

Cluster `scarce` has four slots. A large pod fits only there. A small pod fits anywhere, and takes a whole
slot if it goes there. Either arrives with equal chance, and before each arrival a slot may free.
"""

from dataclasses import replace

import numpy as np
import pytest

from smartprop.scheduling.choice import choose
from smartprop.scheduling.learning import q_learning as learning
from smartprop.scheduling.learning.q_learning import DISCOUNT, SHORT_WORKLOAD, Learner
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.balance import balance
from smartprop.scheduling.scoring.scarcity import scarcity
from smartprop.scheduling.scoring.table import Table
from tests.scheduling.builders import fleet, pod

SLOTS, FREEING = 4, 0.6
SMALL, LARGE = pod(1000, 1), pod(1000, 1000)
# Far too light to outweigh a price, but until there is one it sends small pods to the scarce slots.
COSTS = {scarcity: 1, balance: 1e-6}


def state(free_slots):
    taken = (SLOTS - free_slots) * 1000
    clusters = {"scarce": [(SLOTS * 1000, 64000)], "roomy": [(10**6, 999)]}
    return fleet(clusters, {"scarce": [(taken, 0, 0)], "roomy": [(900_000, 800, 0)]})


def value_iteration(small_may_leave):
    """The discounted shortfall after a decision that leaves 0 to SLOTS free."""
    free, values = np.arange(SLOTS + 1), np.zeros(SLOTS + 1)
    for _ in range(500):
        taking_one = DISCOUNT * values[np.maximum(free - 1, 0)]
        large = (1 + SHORT_WORKLOAD) * (free == 0) + taking_one
        small = np.minimum(DISCOUNT * values, taking_one) if small_may_leave else taking_one
        arrival = (large + small) / 2
        values = FREEING * arrival[np.minimum(free + 1, SLOTS)] + (1 - FREEING) * arrival
    return values


def learn(cap, rounds=20):
    """Returns the table, and its row for large pods. Each round meets every case at its exact frequency."""
    learner = Learner(state(SLOTS), np.hstack([SMALL.size, LARGE.size]), np.array([1, 1]), COSTS)
    rng, states = np.random.default_rng(0), [state(free) for free in range(SLOTS + 1)]
    for _ in range(rounds):
        for free in range(SLOTS + 1):
            for freed in (1, 1, 1, 0, 0):
                for replica in (SMALL, LARGE):
                    learner.start_from(states[free])
                    learner.act(states[min(free + freed, SLOTS)], PlacementRequest(replica, 1, cap), rng)
        learner.replay()
    return learner.table, learner.table.values[learner.table.requests[1].argmax(), : SLOTS + 1]


def test_the_table_converges_to_value_iteration_and_the_policy_to_the_best():
    table, values = learn(cap=None)
    assert values == pytest.approx(value_iteration(small_may_leave=True), rel=0.05)
    assert choose(state(3), PlacementRequest(SMALL, 1), Table.empty(), COSTS).tolist() == [1, 0]
    assert choose(state(3), PlacementRequest(SMALL, 1), table, COSTS).tolist() == [0, 1]


def test_a_masked_action_never_enters_the_maximum():
    masked = value_iteration(small_may_leave=False)
    assert (masked > 2 * value_iteration(small_may_leave=True)).all()
    assert learn(cap=np.array([1, 0]))[1] == pytest.approx(masked, rel=0.05)


def test_the_update_follows_the_best_split_whatever_exploration_takes(monkeypatch):
    greedy = learn(cap=None, rounds=3)[1]
    monkeypatch.setattr(learning, "EXPLORATION", 1)
    assert learn(cap=None, rounds=3)[1] == pytest.approx(greedy)


def test_exploration_is_varied_and_keeps_to_the_mask(monkeypatch):
    monkeypatch.setattr(learning, "EXPLORATION", 1)
    nodes, rng = state(2), np.random.default_rng(0)
    learner = Learner(nodes, SMALL.size, np.array([4]))
    request = PlacementRequest(SMALL, 4)
    assert {tuple(learner.act(nodes, request, rng)) for _ in range(60)} == {(0, 4), (1, 3), (2, 2)}
    capped = replace(request, cap=np.array([4, 3]))
    assert {tuple(learner.act(nodes, capped, rng)) for _ in range(60)} == {(1, 3), (2, 2)}
