"""Keeps what is known of the selected kinds current, off the planning loop."""

import asyncio
import contextlib

from smartprop.api.errors import InputError
from smartprop.api.kinds import BUILT_IN, Served
from smartprop.controller.store import Store
from smartprop.kube.api_server import ApiError, ApiServer
from smartprop.kube.discovery import discover, selected_versions
from smartprop.kube.resources import POLICY

# A CRD that is installed or removed is noticed within this.
_PERIOD = 15
# The longest that a cycle waits for an answer.
_PATIENCE = 1


class Discovery:
    def __init__(self, api: ApiServer, store: Store) -> None:
        self._api, self._store = api, store
        self._served = BUILT_IN
        self._versions: set[str] = set()
        self._asked, self._answered = asyncio.Event(), asyncio.Event()

    async def served(self) -> Served:
        """Waits for a new apiVersion, so that a policy with a misspelt one is not Ready for a moment."""
        known, self._versions = self._versions, selected_versions(self._store.of(POLICY).values())
        if self._versions - known - self._served.keys():
            self._answered.clear()
            self._asked.set()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), _PATIENCE)
        return self._served

    async def run(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), _PERIOD)
            self._asked.clear()
            # The lister reports an API server that is in trouble.
            with contextlib.suppress(ApiError, InputError):
                served = {**BUILT_IN, **await discover(self._api, self._versions)}
                if served != self._served:
                    self._served = served
                    self._store.changed.set()
            if not self._asked.is_set():
                self._answered.set()
