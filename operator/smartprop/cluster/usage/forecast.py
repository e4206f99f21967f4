"""Learns a replica's profile from its history."""

import numpy as np

from smartprop.api.spec.profile import HOURS
from smartprop.cluster.usage.hourly import Hourly

# With fewer observed hours, a resource counts as requested.
LEAST_HOURS = 24
# A day's weight in the level, against the next day's.
_FADING = 0.6
# Standard deviations of what the profile does not explain, added as a margin.
_MARGIN = 0.5


def forecast(history: Hourly, first_hour: int) -> Hourly:
    """From [..., whole days of hours] with NaN for gaps, to [..., hours from 00:00 UTC].

    `first_hour` is the hour of the day at which the history starts.
    """
    days = history.reshape(*history.shape[:-1], -1, HOURS)
    seen = ~np.isnan(days)
    days = np.where(seen, days, 0)
    recency = _FADING ** np.arange(days.shape[-2])[::-1, None]
    shape = _trusted_shape(days, seen)
    level = _mean(days - shape, seen * recency, (-2, -1))
    spread = np.sqrt(_mean((days - shape - level) ** 2, seen * recency, (-2, -1)))
    expected = np.maximum(level + shape + _MARGIN * spread, 0)[..., 0, :]
    expected[seen.sum(axis=(-2, -1)) < LEAST_HOURS] = np.nan
    return np.asarray(np.roll(expected, first_hour, axis=-1), np.float32)


def _trusted_shape(days: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Each hour's usual offset from its day's mean, shrunk toward flat as far as days disagree.

    The factor is the least-squares slope with which the other days' shape predicts each day's.
    """
    offsets = (days - _mean(days, seen, -1)) * seen
    total, count = offsets.sum(axis=-2, keepdims=True), seen.sum(axis=-2, keepdims=True)
    others = (total - offsets) / np.maximum(count - 1, 1) * seen
    trust = _mean(offsets * others, seen, (-2, -1)) / np.maximum(_mean(others**2, seen, (-2, -1)), 1e-12)
    return np.asarray(np.clip(trust, 0, 1) * total / np.maximum(count, 1))


def _mean(values: np.ndarray, weights: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    total = weights.sum(axis=axis, keepdims=True)
    return np.asarray((values * weights).sum(axis=axis, keepdims=True) / np.maximum(total, 1e-12))
