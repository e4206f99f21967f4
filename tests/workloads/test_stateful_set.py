import pytest

from smartprop.workloads.kinds.stateful_set import StatefulSet


@pytest.mark.parametrize(
    ("rolling", "unavailable"),
    [
        ({}, 1),
        ({"maxUnavailable": 3}, 3),
        ({"maxUnavailable": "25%"}, 2),
        ({"maxUnavailable": "1%"}, 1),
        ({"maxUnavailable": 20}, 10),
    ],
)
def test_a_rollout_stops_as_many_pods_as_max_unavailable_allows(rolling, unavailable):
    spec = {"template": {"spec": {"containers": [{}]}}, "updateStrategy": {"rollingUpdate": rolling}}
    workload = StatefulSet.model_validate({"metadata": {"name": "db"}, "spec": spec}, by_name=False)
    assert workload.rollout_unavailable(10) == unavailable
