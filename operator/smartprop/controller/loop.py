"""The one planning loop."""

import asyncio
import contextlib
import logging
import time

from smartprop.api.errors import InputError
from smartprop.controller.feed import Feed
from smartprop.controller.lease import Leadership
from smartprop.controller.lister import Lister
from smartprop.controller.store import Store
from smartprop.controller.trainer import Trainer
from smartprop.controller.writer import Writer
from smartprop.fleet.snapshot import Snapshot
from smartprop.planner.cycle import Settings
from smartprop.planner.plan import plan
from smartprop.planner.timers import Starts
from smartprop.sources.control_plane import ApiError

log = logging.getLogger(__name__)
_TICK = 0.5
# Waits that have run out are noticed within this, even if nothing else happens.
_LONGEST_PAUSE = 2
# A lone workload waits the first of these for company; a burst is gathered while it keeps coming.
_FIRST_GAP, _BURST_GAP, _LONGEST_GATHERING = 0.05, 0.3, 3


class Loop:
    def __init__(
        self,
        store: Store,
        lister: Lister,
        feed: Feed,
        leadership: Leadership,
        trainer: Trainer,
        writer: Writer,
        settings: Settings,
    ) -> None:
        self._store, self._lister, self._feed, self._leadership = store, lister, feed, leadership
        self._trainer, self._writer, self._settings = trainer, writer, settings
        self._timers: Starts = {}
        self._term: int | None = None
        self._arrivals = self._readings = 0
        self.heartbeat = time.monotonic()
        self.problem = ""

    async def run(self) -> None:
        while True:
            await self._until_due()
            try:
                await self._cycle()
                self.problem = ""
            except (ApiError, InputError) as error:
                if str(error) != self.problem:
                    log.warning("The cycle is retried: %s", error)
                self.problem = str(error)
                await asyncio.sleep(error.retry_after if isinstance(error, ApiError) else 1)
            except Exception as error:
                log.exception("The cycle failed")
                self.problem = f"planning failed with {type(error).__name__}"
                await asyncio.sleep(5)

    async def _until_due(self) -> None:
        deadline = time.monotonic() + _LONGEST_PAUSE
        while not await self._changed_within(_TICK):
            if self._feed.readings != self._readings or time.monotonic() >= deadline:
                break
        await self._gather_burst()
        self._store.changed.clear()
        self._readings, self.heartbeat = self._feed.readings, time.monotonic()

    async def _changed_within(self, seconds: float) -> bool:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._store.changed.wait(), seconds)
        return self._store.changed.is_set()

    async def _gather_burst(self) -> None:
        deadline = time.monotonic() + _LONGEST_GATHERING
        gap = _FIRST_GAP if self._store.arrivals == self._arrivals + 1 else _BURST_GAP
        while self._store.arrivals != self._arrivals and time.monotonic() < deadline:
            self._arrivals = self._store.arrivals
            await asyncio.sleep(gap)
            gap = _BURST_GAP

    async def _cycle(self) -> None:
        term = self._leadership.term
        if term is None or not self._lister.synced.is_set() or not self._feed.primed:
            return
        if term != self._term:
            # The last leader's promises must all be in view, and our waits may span a time we did not watch.
            await self._lister.list_all()
            self._term, self._timers = term, {}
        await self._writer.settle()
        snapshot = Snapshot(time.time(), dict(self._feed.members), dict(self._writer.refusals))
        snapshot.including(self._store)
        self._trainer.offer(snapshot)
        decided = await asyncio.to_thread(plan, snapshot, self._trainer.table, self._settings, self._timers)
        self._timers = decided.timers
        await self._writer.carry_out(decided, snapshot, lambda: self._beat() == term)

    def _beat(self) -> int | None:
        self.heartbeat = time.monotonic()
        return self._leadership.term
