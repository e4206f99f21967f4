"""Turns a profile as people write it into arrays, and back."""

import math
from functools import lru_cache

import numpy as np
from pydantic import TypeAdapter

from smartprop.api.quantity import Amounts, Quantities
from smartprop.api.spec.profile import HOURS, DeclaredProfile, ProfileOrigin, ProfileStatus
from smartprop.cluster.usage.hourly import USES, Hourly, Profile

# Memory is held, not spent, so one daily shape describes the other three.
_SHAPED = np.array([name != "memory" for name in USES])
# A status stands until a figure is out by this share plus a little, or an hour by this many points.
_TOLERANCE, _HOUR_TOLERANCE = 0.2, 20
_LITTLE = np.array([10, 16 * 2**20, 1e5, 1e5])
# Each cycle asks the same of every workload, until a policy changes or an hour ends.
_REMEMBERED = 10_000

parse_amounts = TypeAdapter[Amounts](Quantities).validate_python


@lru_cache(maxsize=_REMEMBERED)
def from_declared(
    declared: DeclaredProfile, learned: Profile | None, cpu_request: float, most: tuple[float, ...]
) -> Profile:
    """Each declared figure replaces the learned one. A shape alone applies to the learned or the request.

    No figure counts for more than `most`, or one tenant's slip would steer every other's replicas.
    """
    hourly = learned.hourly.copy() if learned else np.full((len(USES), HOURS), np.nan, np.float32)
    peaks = np.minimum(_peaks(declared), most)
    given = ~np.isnan(peaks)
    hourly[given] = peaks[given, None] * _shapes(hourly[given])
    if declared.hourly_percent:
        if np.isnan(hourly[0, 0]):
            hourly[0] = cpu_request
        hourly[_SHAPED] = hourly[_SHAPED].max(axis=1, keepdims=True) * np.array(declared.hourly_percent) / 100
    return Profile(hourly)


@lru_cache(maxsize=_REMEMBERED)
def as_status(profile: Profile, origin: ProfileOrigin) -> ProfileStatus:
    """The shape shown is that of the first resource in use, which is CPU unless that is unknown or idle."""
    peaks = profile.hourly.max(axis=1)
    figures = {
        name: _spelled(name, peak) for name, peak in zip(USES, peaks.tolist(), strict=True) if peak >= 0
    }
    shapes = np.round(100 * _shapes(profile.hourly[_SHAPED & (peaks > 0)][:1])).astype(int)
    percent = shapes[0].tolist() if (shapes < 100).any() else None
    return ProfileStatus.model_validate({"origin": origin, "hourly_percent": percent, **figures})


@lru_cache(maxsize=_REMEMBERED)
def still_describes(shown: ProfileStatus, current: ProfileStatus) -> bool:
    was, now = _peaks(shown), _peaks(current)
    shapes = [status.hourly_percent or (100,) * HOURS for status in (shown, current)]
    return bool(
        shown.origin == current.origin
        and np.allclose(now, was, rtol=_TOLERANCE, atol=_LITTLE, equal_nan=True)
        # The shape of next to nothing is noise.
        and (now[0] <= _LITTLE[0] or np.abs(np.subtract(shapes[0], shapes[1])).max() <= _HOUR_TOLERANCE)
    )


def _peaks(declared: DeclaredProfile) -> Hourly:
    amounts = parse_amounts(declared.model_dump(include=set(USES), exclude_none=True))
    return np.array([amounts.get(name, np.nan) for name in USES], np.float32)


def _shapes(hourly: Hourly) -> Hourly:
    """Each row as a share of its peak, and flat where it has none."""
    peaks = hourly.max(axis=1, keepdims=True)
    return np.asarray(np.divide(hourly, peaks, out=np.ones_like(hourly), where=peaks > 0))


def _spelled(use: str, amount: float) -> str:
    amount = min(amount, 1e15)
    if use == "cpu":
        return f"{round(min(amount, 1e12))}m"
    if use == "memory":
        return f"{math.ceil(amount / 2**20)}Mi"
    return f"{round(amount / 1e6)}M" if amount >= 1e7 else f"{round(amount / 1e3)}k"
