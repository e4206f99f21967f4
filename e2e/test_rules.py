"""A policy's rules about clusters."""

import json

from e2e.testbed import Node, deployment
from e2e.testbed.objects import CLUSTER
from e2e.user import cores
from smartprop.cluster.pools import ANNOTATION


def test_a_spread_rule_and_a_minimum_added_later_are_met(bed, user, start):
    for name, region in {"member1": "eu", "member2": "eu", "member3": "us"}.items():
        bed.api.patch(*CLUSTER, None, name, {"spec": {"region": region}})
    start(cores(32, 4, 1))
    rules = [{"spreadByField": "region", "minGroups": 2}, {"spreadByField": "cluster", "maxGroups": 2}]
    user.deploy({"member1": 5, "member3": 1}, placement={"spreadConstraints": rules})

    with user.keeping_ready(4):
        user.policy(placement={"minReplicasPerCluster": 1})
        user.wait_ready({"member1": 4, "member2": 1, "member3": 1})


def test_a_cluster_with_no_nodes_gets_what_does_not_fit_and_runs_it_once_it_has_grown(bed, user, start):
    pool = {"allocatable": {"cpu": 4, "memory": "64Gi"}, "maxNodes": 2}
    bed.api.patch(*CLUSTER, None, "member3", {"metadata": {"annotations": {ANNOTATION: json.dumps([pool])}}})
    start(cores(2, 1, 0))
    user.apply(deployment("web", 6, 1))
    user.policy()
    assert "member3=3" in user.wait_reason("WaitingForNodes")

    bed.members["member3"].set_nodes([Node(4, 64)])
    user.wait_ready({"member1": 2, "member2": 1, "member3": 3})
    user.wait_reason("Placed")
