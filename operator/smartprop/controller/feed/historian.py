"""Keeps the learned profiles current, off the planning loop."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection

from smartprop.cluster.usage.hourly import Learned
from smartprop.sources.prometheus.endpoints import Endpoint
from smartprop.sources.prometheus.history import UsageHistory

log = logging.getLogger(__name__)
# A look sends no query until another hour has ended. Failures are retried ever more slowly.
_LOOK_EVERY, _LONGEST_RETRY = 30, 900


class Historian:
    def __init__(self, endpoints: list[Endpoint], days: int, clusters: Callable[[], Collection[str]]) -> None:
        self._history, self._clusters = UsageHistory(endpoints, days), clusters

    @property
    def learned(self) -> Learned:
        return self._history.learned

    async def run(self) -> None:
        pause = _LOOK_EVERY
        try:
            while True:
                try:
                    await self._refresh()
                except Exception:
                    log.exception("Learning profiles failed; the last ones stay in use")
                await asyncio.sleep(pause)
                pause = min(2 * pause, _LONGEST_RETRY) if self._history.problems else _LOOK_EVERY
        finally:
            self._history.stop()

    async def _refresh(self) -> None:
        known, reported = len(self.learned.profiles), self._history.problems
        await asyncio.to_thread(self._history.refresh, time.time(), clusters=self._clusters())
        for problem in sorted(set(self._history.problems) - set(reported)):
            log.warning("Profiles are not updated: %s", problem)
        if len(self.learned.profiles) != known:
            log.info("Workloads with a learned profile: %d", len(self.learned.profiles))
