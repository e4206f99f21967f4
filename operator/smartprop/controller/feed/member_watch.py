"""Keeps one member's copy current, and knows when it is not."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable

from smartprop.api.errors import InputError
from smartprop.cluster.members import Member
from smartprop.controller.metrics.counters import ERRORS
from smartprop.kube.api_server import ApiError
from smartprop.kube.list_watch import SHORTEST_WATCH
from smartprop.sources.member.assembly import Assembly
from smartprop.sources.member.collection import Collection, collections, records_in
from smartprop.sources.member.routes import Route

log = logging.getLogger(__name__)
# Failing watches are resumed for this long before the copy is given up.
BLIP = 8.0
FIRST_RETRY, _LONGEST_RETRY = 1.0, 30.0
_GONE = 410


class _Stream:
    """One kind's watches, one after the other."""

    def __init__(self, collection: Collection, period: int, wake: Callable[[], None]) -> None:
        self.collection, self._period, self._wake = collection, period, wake
        self.opened = asyncio.Event()
        self.failing_since: float | None = None
        self._wanted_after = 0.0
        self._long_watch: asyncio.Timeout | None = None

    def confirm_after(self, moment: float) -> None:
        """Trades a long watch for a short one, whose bookmark comes at once."""
        if self.collection.current_at > moment or moment > time.time():
            return
        self._wanted_after = max(self._wanted_after, moment)
        if self._long_watch and not self._long_watch.expired():
            self._long_watch.reschedule(0)

    async def run(self) -> None:
        await self.collection.list()
        while True:
            try:
                await self._watch()
            except ApiError as error:
                self.failing_since = self.failing_since or time.monotonic()
                if not self.opened.is_set() or time.monotonic() - self.failing_since > BLIP:
                    raise
                await asyncio.sleep(error.retry_after * FIRST_RETRY)
                if error.status == _GONE:
                    await self.collection.list()

    async def _watch(self) -> None:
        urgent = bool(self.failing_since or self._wanted_after)
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(None) as cut:
                    self._long_watch = None if urgent else cut
                    seconds = SHORTEST_WATCH if urgent else self._period
                    await self.collection.watch(seconds, self.opened.set, self._confirmed)
        finally:
            self._long_watch = None

    def _confirmed(self) -> None:
        self.failing_since = None
        if 0 < self._wanted_after < self.collection.current_at:
            self._wanted_after = 0
            self._wake()


class MemberWatch:
    def __init__(
        self,
        name: str,
        route: Callable[[], Route | None],
        turns: asyncio.Semaphore,
        period: int,
        wake: Callable[[], None],
        with_devices: bool,
    ) -> None:
        self._name, self._route, self._turns, self._period, self._wake = name, route, turns, period, wake
        self._with_devices = with_devices
        self._streams: list[_Stream] = []
        self._assembly = Assembly()
        self._built: Member | None = None
        self._changed = True
        self._failure: Member | None = None
        # Every kind is listed and watched.
        self.live = False
        self.tried = False
        self.changed_at = 0.0

    @property
    def steady(self) -> bool:
        return self.live and not any(stream.failing_since for stream in self._streams)

    @property
    def observed_at(self) -> float:
        return min((stream.collection.current_at for stream in self._streams), default=0)

    @property
    def progress_at(self) -> float:
        return max((stream.collection.progress_at for stream in self._streams), default=time.monotonic())

    @property
    def node_names(self) -> set[str]:
        nodes = (stream.collection for stream in self._streams if stream.collection.kind.name == "Node")
        return {name for collection in nodes for _, name in collection.records}

    def confirm_after(self, moment: float) -> None:
        for stream in self._streams:
            stream.confirm_after(moment)

    async def picture(self) -> tuple[Member | None, float]:
        """The same Member until something in it changes, and the time up to which it is complete."""
        if not self.live:
            return self._failure, 0
        observed_at = self.observed_at
        if self._changed or not self._built:
            self._changed, self._built = False, None
            records = records_in(stream.collection for stream in self._streams)
            self._built = await asyncio.to_thread(self._assembly.member, records, observed_at, "memberApi")
        return self._built, observed_at

    async def run(self) -> None:
        pause = FIRST_RETRY
        while True:
            try:
                if route := self._route():
                    await self._follow(route)
            except* (ApiError, InputError) as failures:
                self._give_up(str(failures.exceptions[0]))
            except* Exception as failures:
                log.exception("%s: reading its API failed", self._name)
                self._give_up(f"reading its API failed with {type(failures.exceptions[0]).__name__}")
            pause = FIRST_RETRY if self.live else min(2 * pause, _LONGEST_RETRY)
            self.live, self.tried, self._streams, self._built = False, True, [], None
            self._assembly = Assembly()
            await asyncio.sleep(pause)

    async def _follow(self, route: Route) -> None:
        parts = collections(route, self._turns, self._note_change, self._with_devices)
        self._streams = [_Stream(part, self._period, self._wake) for part in parts]
        async with asyncio.TaskGroup() as group:
            # One by one, so that a member that refuses us is asked one question at each attempt.
            for stream in self._streams:
                group.create_task(stream.run())
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(stream.opened.wait(), stream.collection.patience)
            self.live, self.tried, self._failure = True, True, None
            log.info("%s: watching its API", self._name)
            self._note_change()

    def _note_change(self) -> None:
        self._changed = True
        if self.live:
            self.changed_at = time.time()
            self._wake()

    def _give_up(self, problem: str) -> None:
        if self.live:
            ERRORS.labels("member_api").inc()
        if self.live or not self._failure or problem != self._failure.problem:
            log.log(logging.WARNING if self.live else logging.INFO, "%s: %s", self._name, problem)
            self._failure = Member(problem=problem, source="memberApi")
            self._wake()
