"""With node labels hidden, the operator learns where pods start."""

from e2e.testbed import Node, deployment, wait_for

SSD = {"disk": "ssd"}


def test_the_second_workload_goes_straight_to_the_cluster_that_suited_the_first(bed, user, start):
    start({"member1": [Node(16, 32)], "member2": [Node(16, 32, labels=SSD)], "member3": [Node(16, 32)]})
    for name in ("first", "second"):
        user.apply(deployment(name, 6, 1, nodeSelector=SSD))
        user.policy(name)
        user.wait_ready({"member2": 6}, name)

    def splits(name):
        return [note for reason, note in user.events() if reason == "SplitWritten" and name in note]

    assert any("member1" in note for note in splits("first"))
    wait_for(lambda: splits("second"), equals=["Deployment/second: member2=6"])
