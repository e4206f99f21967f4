"""Forecasts, and the nodes' predicted use."""

import numpy as np
import pytest

from smartprop.cluster.usage.forecast import forecast
from smartprop.cluster.usage.hourly import Profile, Summed, Usage

WAVE = 100 + 50 * np.sin(np.arange(24) * 2 * np.pi / 24)


def test_a_daily_shape_is_learned_in_utc_hours_through_gaps():
    history = np.roll(np.tile(WAVE, 7), -5)
    history[30:37] = history[100:103] = np.nan
    assert forecast(history, first_hour=5) == pytest.approx(WAVE, rel=0.03)


def test_days_that_do_not_predict_each_other_give_a_nearly_flat_profile():
    history = np.random.default_rng(0).normal(100, 20, (200, 7 * 24))
    plain_average = history.reshape(200, 7, 24).mean(axis=1)
    assert forecast(history, 0).std(axis=1).mean() < 0.2 * plain_average.std(axis=1).mean()


def test_one_day_gives_a_level_and_less_gives_nothing():
    history = np.full((2, 72), np.nan)
    history[0, -24:], history[1, -23:] = WAVE, WAVE[1:]
    level, unknown = forecast(history, 0)
    assert np.ptp(level) == 0 and 100 <= level[0] <= 150 and np.isnan(unknown).all()


def test_the_level_follows_recent_days():
    assert forecast(np.repeat([100.0] * 5 + [200.0] * 2, 24), 0).min() > 160


def test_sparse_updates_equal_the_plain_sum_and_leave_earlier_states_alone():
    rng, nodes = np.random.default_rng(0), 60
    start = usage = Usage.of(np.ones((2, 1)), Summed(np.zeros((nodes, 4, 24), np.float32)), nodes)
    expected = np.zeros((nodes, 4, 24))
    for turn in range(80):
        hourly, per_node = (
            rng.random((4, 24), np.float32),
            rng.integers(-2, 3, nodes) * (rng.random(nodes) < 0.3),
        )
        request = rng.random((3, nodes if turn % 2 else 1))
        usage = usage.with_pods(Profile(hourly), request, per_node)
        expected += per_node[:, None, None] * hourly
        expected[:, :2] -= (per_node * request[:2]).T[..., None]
    np.testing.assert_allclose(usage.on(np.arange(nodes)), expected, atol=1e-4)
    assert not start.on(np.arange(nodes)).any()
