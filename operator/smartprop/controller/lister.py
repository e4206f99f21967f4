"""Lists everything: at the start, after a gap in the watches, and now and then to be sure."""

import asyncio
import contextlib
import logging
import time

from smartprop.api.errors import InputError
from smartprop.controller.counters import ERRORS
from smartprop.controller.store import Store
from smartprop.sources.api_server import ApiError
from smartprop.sources.control_plane import ControlPlane
from smartprop.sources.kinds import WATCHED

log = logging.getLogger(__name__)
_PERIOD = 60
# On a large control plane the period grows, so that listing takes at most this share of the time.
_DUTY = 0.01


class Lister:
    def __init__(self, api: ControlPlane, store: Store) -> None:
        self._api, self._store = api, store
        self._due = asyncio.Event()
        self.synced = asyncio.Event()
        self.problem = "the first list is not complete"

    def request(self) -> None:
        self._due.set()

    async def list_all(self) -> None:
        lists = [(kind, *await self._api.list(kind)) for kind in WATCHED]
        for kind, items, revision in lists:
            self._store.replace(kind, items, revision)

    async def run(self) -> None:
        while True:
            self._due.clear()
            started = time.monotonic()
            try:
                await self.list_all()
            except (ApiError, InputError) as error:
                ERRORS.labels("karmada").inc()
                if str(error) != self.problem:
                    log.warning("%s", error)
                self.problem = str(error)
                self._due.set()
            else:
                self.problem = ""
                self.synced.set()
            took = time.monotonic() - started
            await asyncio.sleep(max(took, 2))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._due.wait(), max(_PERIOD, took / _DUTY))
