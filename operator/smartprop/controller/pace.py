"""When the next cycle is due."""

import asyncio
import time
from collections import Counter

from smartprop.controller.feed.feed import Feed
from smartprop.controller.informers.store import Store

_TICK = 0.25
# Waits that have run out are noticed within the first, or within the second in a very large fleet.
_PAUSE, _LONGEST_PAUSE = 2, 60
# The share of a core that planning may take for members' news, and when there is nothing to do.
_BUSY_DUTY, _IDLE_DUTY = 0.25, 0.005
# A lone workload waits the first of these for company; a burst is gathered while it keeps coming.
_FIRST_GAP, _BURST_GAP, _LONGEST_GATHERING = 0.01, 0.3, 3


class Pace:
    def __init__(self, store: Store, feed: Feed) -> None:
        self._store, self._feed = store, feed
        self._samples_seen = 0
        self._rest = self._idle_rest = 0.0
        self._pause = _TICK

    def planned(self, cpu_seconds: float, *, settled: bool, in_turns: bool) -> None:
        self._rest = min(cpu_seconds / _BUSY_DUTY - cpu_seconds, _LONGEST_PAUSE)
        self._idle_rest = min(cpu_seconds / _IDLE_DUTY, _LONGEST_PAUSE) if settled else self._rest
        self._pause = max(_TICK if in_turns else _PAUSE, self._idle_rest)

    def skipped(self) -> None:
        self._rest, self._idle_rest, self._pause = _TICK, 0, _TICK

    async def until_due(self) -> None:
        """A change on the control plane never waits, unless it is only to a cluster's totals."""
        ended, store = time.monotonic(), self._store
        await _any_within(self._rest, store.changed)
        while not self._is_due(time.monotonic() - ended):
            await _any_within(_TICK, store.changed, self._feed.changed)
        await self._gather_burst()
        store.changed.clear()
        self._feed.changed.clear()
        self._samples_seen = self._samples

    @property
    def _samples(self) -> int:
        """Counts the readings that come by the clock, whether or not anything has happened."""
        return self._feed.answers + self._store.summaries

    def _is_due(self, waited: float) -> bool:
        polled = self._samples != self._samples_seen and waited >= self._idle_rest
        return self._store.changed.is_set() or self._feed.changed.is_set() or polled or waited >= self._pause

    async def _gather_burst(self) -> None:
        """Ends once any namespace's new workloads have stopped coming."""
        deadline, arrivals = time.monotonic() + _LONGEST_GATHERING, self._store.arrivals
        gap, seen = _FIRST_GAP if arrivals.total() == 1 else _BURST_GAP, Counter[str]()
        while (
            arrivals
            and all(count != seen[name] for name, count in arrivals.items())
            and time.monotonic() < deadline
        ):
            seen = arrivals.copy()
            await asyncio.sleep(gap)
            gap = _BURST_GAP
        arrivals.clear()


async def _any_within(seconds: float, *events: asyncio.Event) -> None:
    waits = [asyncio.create_task(event.wait()) for event in events]
    try:
        await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()
