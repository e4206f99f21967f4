"""Lists each kind: when its watch starts or has had a gap, and now and then to be sure."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable

from smartprop.api.errors import InputError
from smartprop.controller.informers.store import Store
from smartprop.controller.metrics.counters import ERRORS
from smartprop.kube.api_server import ApiError
from smartprop.kube.control_plane import ControlPlane
from smartprop.kube.resources import WATCHED, Kind

log = logging.getLogger(__name__)
_PERIOD, _RETRY = 60, 2
# On a large control plane the period grows by object, so that listing takes about 0.3% of the time.
_PERIOD_EACH = 0.025
_NOT_YET = "the first list is not complete"


class Lister:
    def __init__(self, api: ControlPlane, store: Store) -> None:
        self._api, self._store = api, store
        self._due: set[Kind] = set()
        self._requested, self._listing = asyncio.Event(), asyncio.Lock()
        # When the last complete list of each kind was asked for.
        self._listed_at = dict.fromkeys(WATCHED, -math.inf)
        # Every kind is installed, and we may list it.
        self.permitted = asyncio.Event()
        self.synced = asyncio.Event()
        self.problem = _NOT_YET

    def request(self, *kinds: Kind) -> None:
        self._due.update(kinds or WATCHED)
        self._requested.set()

    async def catch_up(self, moment: float) -> None:
        """Returns once the store holds all that happened before this monotonic time."""
        if behind := [kind for kind in WATCHED if self._listed_at[kind] <= moment]:
            await self._list(behind)

    async def run(self) -> None:
        await self._persist(self._try_kinds)
        self.permitted.set()
        async with asyncio.TaskGroup() as group:
            group.create_task(self._request_now_and_then())
            while True:
                await self._requested.wait()
                started, was_synced = time.monotonic(), self.synced.is_set()
                await self._persist(self._list_due)
                if was_synced:
                    await asyncio.sleep(max(time.monotonic() - started, _RETRY))

    async def _request_now_and_then(self) -> None:
        await self.synced.wait()
        while True:
            objects = sum(len(self._store.of(kind)) for kind in WATCHED)
            await asyncio.sleep(max(_PERIOD, objects * _PERIOD_EACH))
            self.request()

    async def _persist(self, attempt: Callable[[], Awaitable[None]]) -> None:
        while True:
            try:
                await attempt()
            except (ApiError, InputError) as error:
                ERRORS.labels("karmada").inc()
                if str(error) != self.problem:
                    log.warning("%s", error)
                self.problem = str(error)
                await asyncio.sleep(_RETRY)
            else:
                self.problem = "" if self.synced.is_set() else _NOT_YET
                return

    async def _try_kinds(self) -> None:
        for kind in WATCHED:
            await self._api.revision(kind)

    async def _list_due(self) -> None:
        due = [kind for kind in WATCHED if kind in self._due]
        self._due.clear()
        self._requested.clear()
        try:
            await self._list(due)
        except ApiError, InputError:
            self.request(*due)
            raise
        if min(self._listed_at.values()) > -math.inf:
            self.synced.set()

    async def _list(self, kinds: list[Kind]) -> None:
        """One at a time, or an older list could bring back what a newer one has removed."""
        async with self._listing:
            asked_at = time.monotonic()
            lists = [(kind, *await self._api.list(kind, self._store.of(kind))) for kind in kinds]
            for kind, items, revision in lists:
                self._store.replace(kind, items, revision)
                self._listed_at[kind] = asked_at
