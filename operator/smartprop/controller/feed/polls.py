"""Polls each Prometheus on its own thread, so that a slow one holds up no other."""

import asyncio
import logging
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from smartprop.controller.feed.member_watch import MemberWatch
from smartprop.controller.informers.store import Store
from smartprop.controller.metrics.counters import ERRORS
from smartprop.sources.prometheus.endpoints import Endpoint
from smartprop.sources.prometheus.source import PrometheusSource, slowdown, sources_for
from smartprop.sources.readings import Readings

log = logging.getLogger(__name__)
# The last good answer outlives failures for this long: it is better than the summaries.
_BLIP = 10
# Once there is something to plan from, the first plan waits only this long for the rest.
_STRAGGLERS = 2


class Polls:
    def __init__(
        self, endpoints: list[Endpoint], store: Store, watches: Mapping[str, MemberWatch], interval: float
    ) -> None:
        self._sources = sources_for(endpoints, usage_every=5 * interval)
        self._store, self._watches, self._interval = store, watches, interval
        self._good_at: dict[str, float] = {}
        self._answered: set[PrometheusSource] = set()
        self._waiting_since: float | None = None
        self.by_cluster: dict[str, Readings] = {}
        # Counts the answers that had some cluster's state in them.
        self.answers = 0

    @property
    def primed(self) -> bool:
        if self._answered or any(watch.live for watch in self._watches.values()):
            self._waiting_since = self._waiting_since or time.monotonic()
        waited = time.monotonic() - (self._waiting_since or time.monotonic())
        return len(self._answered) == len(self._sources) or waited > _STRAGGLERS

    async def run(self) -> None:
        threads = ThreadPoolExecutor(len(self._sources) or 1, "prometheus")
        try:
            await asyncio.gather(*(self._poll(source, threads) for source in self._sources))
        finally:
            threads.shutdown(wait=False)

    async def _poll(self, source: PrometheusSource, threads: ThreadPoolExecutor) -> None:
        while True:
            started = time.monotonic()
            await self._ask(source, threads)
            self._answered.add(source)
            # A query that is slow because it is large is asked less often.
            interval = self._interval * slowdown(self._store.clusters().values())
            await asyncio.sleep(max(interval, min(time.monotonic() - started, 10)))

    async def _ask(self, source: PrometheusSource, threads: ThreadPoolExecutor) -> None:
        """State is asked for from a watch's first failure, so that it is at hand if the watch is given up."""
        watches = {name: watch for name, watch in self._watches.items() if source.serves(name)}
        nodes = {name: watch.node_names for name, watch in watches.items() if watch.live}
        steady = {name for name, watch in watches.items() if watch.steady}
        question = self._store.clusters(), self._store.bindings(), nodes, steady
        answer = await asyncio.get_running_loop().run_in_executor(threads, source.survey, *question)
        for name in [name for name in self.by_cluster if source.serves(name) and name not in answer]:
            del self.by_cluster[name]
        for name, readings in answer.items():
            self._accept(name, readings)
        self.answers += any(readings.prometheus for readings in answer.values())

    def _accept(self, name: str, readings: Readings) -> None:
        last = self.by_cluster.get(name, Readings())
        problem, last_problem = (
            item.prometheus.problem if item.prometheus else "" for item in (readings, last)
        )
        if not problem:
            self._good_at[name] = time.monotonic()
        elif last.prometheus and time.monotonic() - self._good_at.get(name, -_BLIP) < _BLIP:
            self.by_cluster[name] = replace(last, usage=readings.usage or last.usage)
            return
        if problem != last_problem and readings.prometheus:
            ERRORS.labels("prometheus").inc(bool(problem))
            log.info("%s: %s", name, problem or "its metrics are complete")
        self.by_cluster[name] = readings
