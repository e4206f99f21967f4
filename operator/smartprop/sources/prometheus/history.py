"""Workloads' past use. Each hour is asked for once, and kept until it is too old."""

import math
import threading
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

import numpy as np

from smartprop.api.schema import Json
from smartprop.api.spec.profile import HOURS
from smartprop.cluster.usage.forecast import forecast
from smartprop.cluster.usage.hourly import USES, Hourly, Learned, Profile
from smartprop.sources.prometheus.client import PARTIAL, Client, QueryError
from smartprop.sources.prometheus.endpoints import Endpoint
from smartprop.sources.prometheus.history_query import MOST_WORKLOADS, hourly_use
from smartprop.sources.prometheus.queries import PART
from smartprop.workloads.workload import Ref

DEFAULT_DAYS = 7
_HOUR = 3600
# Samples may reach a central store this long after they were taken.
_SETTLING = 120
# A query covers twice the hours of the last if that took less than this, and otherwise half.
_QUICK_SECONDS = 2
_MOST_POINTS = 100_000
_LEAST_TIMEOUT = 30
_ENDPOINTS_AT_ONCE, _FORECASTS_AT_ONCE = 4, 500
# Beyond any machine, and far within single precision.
_LARGEST = 1e15


class UsageHistory:
    """Hours are counted from the epoch."""

    def __init__(self, endpoints: list[Endpoint], days: int = DEFAULT_DAYS) -> None:
        self._readers = [_Reader(endpoint) for endpoint in endpoints] if days else []
        self._length = days * HOURS
        self._window = range(0)
        # [the sum of the endpoints' figures and their number, uses, hours of the window]
        self._seen: dict[Ref, Hourly] = {}
        self._lock = threading.Lock()
        self._changed = False
        self.learned = Learned(complete=not self._readers)

    @property
    def problems(self) -> list[str]:
        return [reader.problem for reader in self._readers if reader.problem]

    def refresh(self, now: float, seconds: float = math.inf, clusters: Collection[str] = ()) -> Learned:
        """Blocks, and begins no query after `seconds`. A failure leaves what is known, and a problem."""
        self._slide_to(int(now - _SETTLING) // _HOUR)
        deadline = time.monotonic() + seconds
        with ThreadPoolExecutor(_ENDPOINTS_AT_ONCE, "history") as threads:
            list(threads.map(lambda reader: self._catch_up(reader, clusters, deadline), self._readers))
        profiles = self._profiles() if self._changed else self.learned.profiles
        complete = not any(reader.next_hours(self._window) for reader in self._readers)
        # The planner rests for as long as it is given the same object.
        if profiles is not self.learned.profiles or complete != self.learned.complete:
            self.learned = Learned(profiles, complete)
        self._changed = False
        return self.learned

    def stop(self) -> None:
        """Ends a refresh in another thread after its current queries."""
        for reader in self._readers:
            reader.stopped = True

    def _slide_to(self, end: int) -> None:
        passed = min(end - self._window.stop, self._length)
        if passed <= 0:
            return
        self._window, self._changed = range(end - self._length, end), True
        for seen in self._seen.values():
            seen[...] = np.pad(seen[..., passed:], ((0, 0), (0, 0), (0, passed)))
        self._seen = {ref: seen for ref, seen in self._seen.items() if seen[1].any()}

    def _catch_up(self, reader: _Reader, clusters: Collection[str], deadline: float) -> None:
        while (hours := reader.next_hours(self._window)) and time.monotonic() < deadline:
            if (found := reader.read(hours, clusters)) is None:
                return
            with self._lock:
                self._add(hours, found)

    def _add(self, hours: range, found: list[tuple[Ref, int, Hourly]]) -> None:
        columns = slice(hours.start - self._window.start, hours.stop - self._window.start)
        for ref, use, values in found:
            if ref not in self._seen and len(self._seen) < MOST_WORKLOADS:
                self._seen[ref] = np.zeros((2, len(USES), self._length), np.float32)
            if ref in self._seen:
                self._seen[ref][:, use, columns] += np.nan_to_num(values), ~np.isnan(values)
        self._changed = True

    def _profiles(self) -> dict[Ref, Profile]:
        refs, profiles = list(self._seen), {}
        for start in range(0, len(refs), _FORECASTS_AT_ONCE):
            batch = refs[start : start + _FORECASTS_AT_ONCE]
            sums, counts = np.stack([self._seen[ref] for ref in batch], axis=1)
            history = sums / np.where(counts > 0, counts, np.nan)
            for ref, hourly in zip(batch, forecast(history, self._window.start % HOURS), strict=True):
                if not np.isnan(hourly).all():
                    profiles[ref] = Profile(hourly)
        return profiles


class _Reader:
    def __init__(self, endpoint: Endpoint) -> None:
        timeout = max(endpoint.timeout_seconds, _LEAST_TIMEOUT)
        self._client = Client(endpoint.model_copy(update={"timeout_seconds": timeout}))
        self._cluster_label = None if endpoint.cluster else endpoint.cluster_label
        self._whose = f"{endpoint.cluster}'s usage history" if endpoint.cluster else "usage history"
        self._read: set[int] = set()
        self._span = 1
        self.problem = ""
        self.stopped = False

    def next_hours(self, window: range) -> range:
        """The newest hours that are missing."""
        self._read &= set(window)
        newest = max(set(window) - self._read, default=None)
        if newest is None:
            return range(0)
        earlier = range(newest, max(newest - self._span, window.start - 1), -1)
        return range(min(takewhile(lambda hour: hour not in self._read, earlier)), newest + 1)

    def read(self, hours: range, clusters: Collection[str]) -> list[tuple[Ref, int, Hourly]] | None:
        if self.stopped:
            return None
        started = time.monotonic()
        try:
            found = self._ask(hourly_use(self._cluster_label, clusters), hours)
        except QueryError as error:
            self._span, self.problem = 1, f"{self._whose} is incomplete, since {error}"
            return None
        quick = time.monotonic() - started < _QUICK_SECONDS
        span = 2 * self._span if quick else self._span // 2
        self._span = max(min(span, HOURS, _MOST_POINTS // max(len(found), 1)), 1)
        self._read.update(hours)
        self.problem = ""
        return found

    def _ask(self, query: str, hours: range) -> list[tuple[Ref, int, Hourly]]:
        # A point describes the hour that ends at its time.
        answer = self._client.query_range(query, (hours.start + 1) * _HOUR, hours.stop * _HOUR, _HOUR)
        # Use is a mean over replicas, so it is right for those that a partial answer has.
        if answer.partial and not answer.series:
            raise QueryError(PARTIAL)
        try:
            return [_parsed(series, hours) for series in answer.series]
        except KeyError, ValueError, TypeError, OverflowError:
            raise QueryError("the series lack their usual labels or values") from None


def _parsed(series: Json, hours: range) -> tuple[Ref, int, Hourly]:
    labels = series["metric"]
    points = {round(at / _HOUR) - 1: float(value) for at, value in series["values"]}
    values = np.array([points.get(hour, np.nan) for hour in hours])
    values[(values < 0) | (values > _LARGEST)] = np.nan
    ref = Ref(labels["namespace"], labels["kind"], labels["workload"])
    return ref, USES.index(labels[PART]), values.astype(np.float32)
