"""Polls each Prometheus on its own thread, so that a slow one holds up no other."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor

from smartprop.controller.store import Store
from smartprop.fleet.members import Member
from smartprop.sources.prometheus.endpoints import Endpoint
from smartprop.sources.prometheus.source import PrometheusSource, sources_for

log = logging.getLogger(__name__)
# The last good answer outlives failures for this long: it is better than the summaries.
_BLIP = 10
# Once one endpoint has answered, the first plan waits only this long for the rest.
_STRAGGLERS = 2


class Feed:
    def __init__(self, endpoints: list[Endpoint], store: Store, interval: float) -> None:
        self._sources = sources_for(endpoints, usage_every=5 * interval)
        self._store, self._interval = store, interval
        self._good_at: dict[str, float] = {}
        self._answered: dict[PrometheusSource, float] = {}
        self.members: dict[str, Member] = {}
        self.readings = 0

    @property
    def primed(self) -> bool:
        first = min(self._answered.values(), default=float("inf"))
        return len(self._answered) == len(self._sources) or time.monotonic() - first > _STRAGGLERS

    async def run(self) -> None:
        threads = ThreadPoolExecutor(len(self._sources) or 1, "prometheus")
        try:
            await asyncio.gather(*(self._poll(source, threads) for source in self._sources))
        finally:
            threads.shutdown(wait=False)

    async def _poll(self, source: PrometheusSource, threads: ThreadPoolExecutor) -> None:
        while True:
            started = time.monotonic()
            known = self._store.clusters(), self._store.bindings()
            members = await asyncio.get_running_loop().run_in_executor(threads, source.read, *known)
            for name, member in members.items():
                self._accept(name, member)
            self._answered.setdefault(source, time.monotonic())
            self.readings += 1
            # A query that is slow because it is large is asked less often.
            await asyncio.sleep(max(self._interval, min(time.monotonic() - started, 10)))

    def _accept(self, name: str, member: Member) -> None:
        if not member.problem:
            self._good_at[name] = time.monotonic()
        elif time.monotonic() - self._good_at.get(name, -_BLIP) < _BLIP:
            return
        if member.problem != self.members.get(name, Member()).problem:
            log.info("%s: %s", name, member.problem or "its metrics are complete")
        self.members[name] = member
