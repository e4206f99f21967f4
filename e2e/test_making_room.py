"""The optimiser in the running operator."""

from collections import Counter

from e2e.testbed import Node, deployment, holds_for
from e2e.user import only


def test_the_fewest_pods_move_to_make_room_and_the_replica_set_deletes_those_predicted(user, start):
    start({"member1": [Node(8, 64), Node(2, 64)], "member2": [Node(2, 64)] * 3, "member3": []})
    user.deploy({"member1": 7}, "small", placement=only("member1"))
    assert sorted(Counter(pod.node for pod in user.pods("small")).values()) == [2, 5]
    user.policy("small", rebalance={"enabled": True})
    with user.keeping_ready(7, "small"):
        user.apply(deployment("big", 1, 6))
        user.policy("big")
        user.wait_ready({"member1": 1}, "big")
    user.wait_ready({"member1": 4, "member2": 3}, "small")
    for name in ("big", "small"):
        user.wait_reason("Settled", name, "Moving")
    assert any("make room for another workload" in note for _, note in user.events())
    holds_for(lambda: user.ready("small"), 2, equals={"member1": 4, "member2": 3})
