"""Watches each kind of workload that is not always watched, for as long as a policy selects it.

Each has a task of its own, so a kind that is forbidden, slow or removed holds up nothing else.
"""

import asyncio
import contextlib
import logging
from functools import partial

from smartprop.api.errors import InputError
from smartprop.api.kinds import Served
from smartprop.controller.informers.discovery import Discovery
from smartprop.controller.informers.store import Store
from smartprop.kube.api_server import ApiError
from smartprop.kube.control_plane import ControlPlane
from smartprop.kube.discovery import why_unread
from smartprop.kube.resources import INTERPRETERS, Kind
from smartprop.workloads.custom.interpreters import Interpreter
from smartprop.workloads.registry import Adapters, KindName

log = logging.getLogger(__name__)
_RETRY = 3
# The longest that a cycle waits for a first list.
_PATIENCE = 0.5


class SelectedKinds:
    def __init__(self, api: ControlPlane, store: Store) -> None:
        self._api, self._store, self._discovery = api, store, Discovery(api, store)
        self._tasks: dict[Kind, asyncio.Task[None]] = {}
        # Why a kind's objects are not in the store. Empty until its first list is answered.
        self._unread: dict[Kind, str] = {}
        self._answered = asyncio.Event()

    async def run(self) -> None:
        try:
            await self._discovery.run()
        finally:
            self._follow(set())

    async def current(self, names: set[KindName]) -> tuple[Served, dict[KindName, str]]:
        """What is served, and those of the selected workload kinds whose objects the store lacks."""
        store = self._store
        found = await self._discovery.about(names)
        interpreters = (each for kind in INTERPRETERS for each in store.of(kind).values())
        adapters = Adapters(each for each in interpreters if isinstance(each, Interpreter))
        kinds = {name: found.kind_of(adapter) for name in names if (adapter := adapters.of(*name))}
        if self._follow({kind for kind in kinds.values() if kind}):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), _PATIENCE)
        return found.served, {
            name: self._unread[kind] if kind else found.why_unwatched(name)
            for name, kind in kinds.items()
            if not kind or kind in self._unread
        }

    def _follow(self, kinds: set[Kind]) -> bool:
        """True if any is new."""
        for kind in self._tasks.keys() - kinds:
            self._tasks.pop(kind).cancel()
            self._unread.pop(kind, None)
            self._store.forget(kind)
        new = kinds - self._tasks.keys()
        for kind in new:
            self._answered.clear()
            self._unread[kind], self._tasks[kind] = "", asyncio.create_task(self._watch(kind))
        return bool(new)

    async def _watch(self, kind: Kind) -> None:
        while True:
            try:
                await self._list_and_watch(kind)
            except ApiError as error:
                # An outage leaves the objects as they last were, as it does those of every other kind.
                if error.status in (403, 404) or kind in self._unread:
                    self._store.forget(kind)
                    self._note(kind, why_unread(kind, error))
            except InputError:
                pass  # The lister reports a kubeconfig that cannot be used.
            await asyncio.sleep(_RETRY)

    async def _list_and_watch(self, kind: Kind) -> None:
        items, listed = await self._api.list(kind, self._store.of(kind))
        self._store.replace(kind, items, listed)
        on_open = partial(self._note, kind, None)
        await self._api.follow(kind, listed, self._store.of(kind), on_open, self._store.apply)

    def _note(self, kind: Kind, problem: str | None) -> None:
        if problem == self._unread.get(kind):
            return
        if problem is None:
            del self._unread[kind]
        else:
            log.warning("%s", problem)
            self._unread[kind] = problem
        self._store.changed.set()
        if all(self._unread.values()):
            self._answered.set()
