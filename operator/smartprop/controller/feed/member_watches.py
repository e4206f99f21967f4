"""One watch for each Ready cluster, started and stopped as they come and go."""

import asyncio
import functools
import time
from collections.abc import Callable

from smartprop.controller.feed.member_watch import MemberWatch
from smartprop.controller.informers.store import Store
from smartprop.kube.list_watch import SHORTEST_WATCH
from smartprop.sources.member.collection import LISTS_AT_ONCE
from smartprop.sources.member.routes import Routes

_LONGEST_WATCH = 30
# The first plan waits while any list makes progress, and this much longer for the rest.
_STRAGGLERS = 4


class MemberWatches:
    def __init__(self, routes: Routes, store: Store, max_data_age: float, wake: Callable[[], None]) -> None:
        self._routes, self._store, self._wake = routes, store, wake
        # A watch proves that it is current once a period, well before its data would count as old.
        self._period = max(SHORTEST_WATCH, min(_LONGEST_WATCH, int(max_data_age / 4)))
        self._turns = asyncio.Semaphore(LISTS_AT_ONCE)
        self._tasks: dict[tuple[str, str, bool], asyncio.Task[None]] = {}
        self._started = False
        self.by_cluster: dict[str, MemberWatch] = {}

    @property
    def primed(self) -> bool:
        watches = self.by_cluster.values()
        progress = (watch.progress_at for watch in watches if watch.live or not watch.tried)
        stalled = all(time.monotonic() - at > _STRAGGLERS for at in progress)
        return self._started and (stalled or all(watch.tried for watch in watches))

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                while True:
                    self._store.clusters_changed.clear()
                    self._follow_clusters(group)
                    self._started = True
                    await self._store.clusters_changed.wait()
        finally:
            await self._routes.close()

    def _follow_clusters(self, group: asyncio.TaskGroup) -> None:
        """Another cluster may join under the name of one that left, and an upgrade may bring devices."""
        clusters = self._store.clusters().items()
        ready = {(name, each.uid, each.may_serve_devices) for name, each in clusters if each.ready}
        for name, uid, devices in self._tasks.keys() - ready:
            self._tasks.pop((name, uid, devices)).cancel()
            del self.by_cluster[name]
        for name, uid, devices in ready - self._tasks.keys():
            route = functools.partial(self._routes.to, name)
            watch = MemberWatch(name, route, self._turns, self._period, self._wake, devices)
            self.by_cluster[name], self._tasks[name, uid, devices] = watch, group.create_task(watch.run())
