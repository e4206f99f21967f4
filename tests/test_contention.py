import numpy as np
import pytest

from benchmarks.contention import finish_times, paces

TWO_NODES = np.full((2, 2), 10.0)


@pytest.mark.parametrize(
    ("wanted", "node", "expected"),
    [
        ([[10, 0], [0, 10]], [0, 0], [1, 1]),
        ([[10, 10], [0, 0]], [0, 0], [0.5, 0.5]),
        ([[10, 10], [0, 0]], [0, 1], [1, 1]),
        # A modest pod is not slowed by greedy ones.
        ([[8, 2, 16, 9], [0, 0, 0, 0]], [1, 1, 1, 0], [0.5, 1, 0.25, 1]),
        ([[10, 10], [40, 0]], [0, 0], [0.25, 0.5]),
    ],
)
def test_an_overloaded_resource_is_shared_fairly(wanted, node, expected):
    assert paces(np.array(wanted, float), np.array(node), TWO_NODES) == pytest.approx(expected)


def test_a_pod_speeds_up_when_its_rival_ends():
    wanted = np.array([[10.0, 10, 0], [0, 0, 10]])
    ends = finish_times(np.array([1.0, 3, 3]), wanted, np.zeros(3, int), TWO_NODES)
    assert ends == pytest.approx([2, 4, 3])
