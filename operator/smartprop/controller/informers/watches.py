"""Keeps a watch open on each kind that planning always reads."""

import asyncio
import math
import time
from collections.abc import Callable

from smartprop.api.errors import InputError
from smartprop.controller.informers.store import Store
from smartprop.kube.api_server import ApiError
from smartprop.kube.control_plane import ControlPlane
from smartprop.kube.kopf_watches import RECONNECT, PolicyWatches
from smartprop.kube.resources import POLICIES, WATCHED, Kind

_RETRY = 1


class Watches:
    """Kopf takes over a millisecond for each event, so it gets only the smart policies."""

    def __init__(self, api: ControlPlane, store: Store, on_gap: Callable[[Kind], None]) -> None:
        """After `on_gap` the kind must be listed."""
        self._api, self._store, self._on_gap = api, store, on_gap
        self._policies = PolicyWatches(api, store.apply, on_gap)
        self._open_until = {kind: -math.inf for kind in WATCHED if kind not in POLICIES}

    @property
    def healthy(self) -> bool:
        return self._policies.healthy and time.monotonic() - min(self._open_until.values()) < RECONNECT

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._policies.run())
            for kind in self._open_until:
                group.create_task(self._keep_open(kind))

    async def _keep_open(self, kind: Kind) -> None:
        while True:
            try:
                await self._watch(kind)
            except ApiError, InputError:  # The lister reports the cause.
                self._open_until[kind] = min(self._open_until[kind], time.monotonic())
                await asyncio.sleep(_RETRY)

    async def _watch(self, kind: Kind) -> None:
        revision = await self._api.revision(kind)

        def on_open() -> None:
            if self._open_until[kind] < math.inf:
                self._on_gap(kind)
            self._open_until[kind] = math.inf

        await self._api.follow(kind, revision, self._store.of(kind), on_open, self._store.apply)
