"""What is kept from earlier decisions never changes an answer."""

import pickle
from dataclasses import replace

import numpy as np

from smartprop.cluster.scoring import Scoring
from smartprop.scheduling.model import fits
from smartprop.scheduling.model.kube_scheduler import bind, landings, node_slots
from tests.scheduling.builders import fleet, pod


def answers(nodes, replica, counts):
    slots = node_slots(nodes, replica)
    return slots.tolist(), landings(nodes, replica, slots, counts).node.tolist()


def test_a_fleet_with_a_past_answers_as_a_new_one(monkeypatch):
    monkeypatch.setattr(fits, "_MOST_SIZES", 3)
    rng = np.random.default_rng(0)
    states = [fleet({name: rng.integers(4000, 32000, (size, 2)) for name, size in enumerate([9, 0, 3, 20])})]
    pods = [pod(*rng.integers(100, 2000, 2)) for _ in range(5)]
    pods.append(replace(pods[0], size=pods[0].size * (1 + states[0].cluster_of)))
    for _ in range(400):
        nodes, replica = states[rng.integers(-min(len(states), 3), 0)], pods[rng.integers(len(pods))]
        counts = rng.integers(0, 6, 4)
        assert answers(nodes, replica, counts) == answers(replace(nodes, memo={}), replica, counts)
        after, lot = nodes.with_pods(replica, bind(nodes, replica, counts)), rng.random()
        if lot < 0.1:
            after = replace(after, requested=after.requested * rng.integers(0, 2, len(after.cluster_of)))
        elif lot < 0.13:
            after = replace(after, allocatable=after.allocatable + 500)
        elif lot < 0.16:
            after = replace(after, scoring=Scoring(*rng.random((2, 4)) < 0.5))
        states.append(after)


def test_slots_that_were_handed_out_stay_as_they_were():
    nodes, replica = fleet({"a": [(4000, 4000)]}), pod(1000, 1000)
    before = node_slots(nodes, replica)
    assert node_slots(nodes.with_pods(replica, np.array([3])), replica).tolist() == [1]
    assert before.tolist() == [4]


def test_nodes_that_have_taken_pods_can_be_sent_to_a_subprocess():
    nodes, replica = fleet({"a": [(4000, 4000)]}), pod(1000, 1000)
    sent = pickle.loads(pickle.dumps(nodes.with_pods(replica, bind(nodes, replica, np.array([3])))))
    assert not sent.memo
    assert node_slots(sent, replica).tolist() == [1]
