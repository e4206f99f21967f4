"""Keeps what is known of the selected kinds current, off the planning loop."""

import asyncio
import contextlib

from smartprop.api.errors import InputError
from smartprop.controller.informers.store import Store
from smartprop.kube.api_server import ApiError, ApiServer
from smartprop.kube.discovery import Discovered, discover
from smartprop.workloads.registry import KindName

# A CRD that is installed or removed is noticed within this.
_PERIOD = 15
# The longest that a cycle waits for an answer.
_PATIENCE = 1


class Discovery:
    def __init__(self, api: ApiServer, store: Store) -> None:
        self._api, self._store = api, store
        self._found = Discovered()
        self._names: set[KindName] = set()
        self._asked, self._answered = asyncio.Event(), asyncio.Event()

    async def about(self, names: set[KindName]) -> Discovered:
        """Waits for a new kind, so that a policy with a misspelt one is not Ready for a moment."""
        known, self._names = self._names, names
        if names - known - self._found.plurals.keys():
            self._answered.clear()
            self._asked.set()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), _PATIENCE)
        return self._found

    async def run(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), _PERIOD)
            self._asked.clear()
            # The lister reports an API server that is in trouble.
            with contextlib.suppress(ApiError, InputError):
                found = await discover(self._api, {version for version, _ in self._names})
                if found != self._found:
                    self._found = found
                    self._store.changed.set()
            if not self._asked.is_set():
                self._answered.set()
