from dataclasses import replace

import pytest
from prometheus_client import REGISTRY

from smartprop.cluster.clusters import ready_cluster
from smartprop.cluster.members import Member
from smartprop.cluster.snapshot import Snapshot
from smartprop.controller.metrics.counters import PREDICTIONS
from smartprop.controller.metrics.predictions import Predictions
from smartprop.planner.observe.cycle import Settings, start_cycle
from smartprop.planner.observe.owners.ownership import settle_ownership
from smartprop.scheduling.scoring.table import Table
from tests.controller.fake_member import node, pod
from tests.fitting import member, workload

NODES = [node(name, cpu) | {"kind": "Node"} for name, cpu in (("large", 16), ("twin", 16), ("small", 4))]


@pytest.fixture(autouse=True)
def uncounted():
    PREDICTIONS.clear()


def cycle(*nodes_of_pods, clusters=("a",), seen=None):
    pods = [pod(f"db-{number}", 2) | {"kind": "Pod"} for number in range(len(nodes_of_pods))]
    for each, name in zip(pods, nodes_of_pods, strict=True):
        each["spec"]["nodeName"] = name
        each["metadata"]["ownerReferences"] = [{"kind": "StatefulSet", "name": "db"}]
    template = pod("db", 2)
    del template["spec"]["nodeName"]
    snapshot = Snapshot(0, {"a": seen or member(NODES + pods)})
    snapshot.including([workload(template, "StatefulSet"), *map(ready_cluster, clusters)])
    return start_cycle(snapshot, settle_ownership(snapshot), Table.empty(), Settings())


def counted(*cycles):
    predictions = Predictions()
    for each in cycles:
        predictions.count(each)
    labels = ({"cluster": "a", "outcome": outcome} for outcome in ("right", "wrong"))
    return [REGISTRY.get_sample_value("smartprop_node_predictions_total", each) for each in labels]


@pytest.mark.parametrize(
    ("before", "new", "outcome"),
    [
        ([], ["large"], [1, 0]),
        ([], ["twin"], [1, 0]),
        ([], ["small"], [0, 1]),
        (["large"], ["twin", "large"], [1, 1]),
        (["small"], [], [0, 0]),
    ],
)
def test_only_new_pods_are_judged_and_ties_are_right(before, new, outcome):
    assert counted(cycle(*before), cycle(*before, *new)) == outcome


def test_pods_that_a_returning_source_shows_are_not_new():
    assert counted(cycle(seen=Member(problem="down")), cycle("small")) == [0, 0]
    assert counted(cycle(seen=replace(member(NODES), source="prometheus")), cycle("small")) == [0, 0]


def test_a_cluster_that_leaves_takes_its_series():
    assert counted(cycle(), cycle(clusters=())) == [None, None]
