"""A copy of one kind of a member's objects, kept by list and watch."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable, Iterable, Iterator

import msgspec

from smartprop.api.errors import InputError
from smartprop.cluster.members import Member
from smartprop.cluster.snapshot import Key
from smartprop.kube.api_server import ApiError
from smartprop.kube.list_watch import Bookmark, ListWatch, ObjectChange, metadata_of
from smartprop.sources.member.assembly import member_of
from smartprop.sources.member.complaints import WARNINGS
from smartprop.sources.member.objects import (
    DEVICE_KINDS,
    EVENT_KIND,
    MEMBER_KINDS,
    Denial,
    MemberKind,
    Record,
)
from smartprop.sources.member.routes import Route

# A page of these is megabytes before it is slimmed, so the whole fleet reads only a few such lists at once.
_LARGE_KINDS, LISTS_AT_ONCE = ("Node", "Pod"), 6
_SELECTORS = {"Pod": {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed"}, "Event": WARNINGS}
_GONE = 410


class Collection:
    # How long the member waits for the first list, if it can do without.
    patience: float | None = None

    def __init__(
        self, kind: MemberKind, route: Route, turns: asyncio.Semaphore, on_change: Callable[[], None]
    ) -> None:
        self.kind, self._route, self._turns, self._on_change = kind, route, turns, on_change
        self.records: dict[Key, Record] = {}
        # While the member refuses a kind that we can do without. That stands in for the records.
        self.denial: Denial | None = None
        self._current_at = 0.0
        self.progress_at = time.monotonic()
        self._revision, self._plural = "", kind.path.rpartition("/")[2]
        self._decode = msgspec.json.Decoder(kind.shape).decode
        path, selector = route.prefix + kind.path, _SELECTORS.get(kind.name, {})
        self._source = ListWatch(
            route.server, path, f"a member's {kind.name}", self._parse, selector, silence=20
        )

    @property
    def current_at(self) -> float:
        """Everything that happened in the member before this time is in the records."""
        return math.inf if self.denial else self._current_at

    async def list(self) -> None:
        with self._trying_to("list"):
            await self._list()

    async def watch(self, seconds: int, on_open: Callable[[], None], on_current: Callable[[], None]) -> None:
        def on_news(news: ObjectChange[Record] | Bookmark) -> None:
            self._revision = news.revision
            if isinstance(news, Bookmark):
                self._current_at = news.at
                on_current()
            else:
                self._put(news.key, news.item)

        def on_accepted() -> None:
            self._note_denial(None)
            on_open()

        if self.denial:
            on_open()
            on_current()
            await asyncio.sleep(seconds)
        with self._trying_to("watch"):
            if self.denial:
                await self._list()
            await self._source.watch(self._revision, seconds, on_accepted, on_news)

    async def _list(self) -> None:
        async with self._turns if self.kind.name in _LARGE_KINDS else contextlib.nullcontext():
            asked_at = time.time()
            self.records, self._revision = await self._source.list(self._note_progress)
        self._current_at = asked_at
        self._on_change()

    @contextlib.contextmanager
    def _trying_to(self, verb: str) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            explained = self._route.explained(error, f"{verb} {self._plural}")
            if self.kind in MEMBER_KINDS or error.status not in (403, 404):
                raise explained from None
            self._note_denial(self.denial or Denial(self.kind.name, str(explained)))

    def _note_denial(self, denial: Denial | None) -> None:
        if denial != self.denial:
            self.denial = denial
            self._on_change()

    def _note_progress(self) -> None:
        self.progress_at = time.monotonic()

    def _parse(self, content: msgspec.Raw | bytes) -> tuple[Key, Record | None]:
        item = self._decode(content)
        return metadata_of(item).key, self.kind.record(item)

    def _put(self, key: Key, record: Record | None) -> None:
        if record == self.records.get(key):
            return
        if record is None:
            del self.records[key]
        else:
            self.records[key] = record
        self._on_change()


class EventCollection(Collection):
    """They only explain. So no failure to read them costs the member, and nothing waits for them."""

    patience = 2
    # After an error, the wait before they are listed again. Those that we have stand meanwhile.
    _pause = 0

    @property
    def current_at(self) -> float:
        return math.inf

    async def watch(self, seconds: int, on_open: Callable[[], None], on_current: Callable[[], None]) -> None:
        on_open()
        while pause := self._pause:
            self._pause = 0
            await asyncio.sleep(min(pause, seconds))
            await self.list()
        await super().watch(seconds, on_open, on_current)

    @contextlib.contextmanager
    def _trying_to(self, verb: str) -> Iterator[None]:
        try:
            with super()._trying_to(verb):
                yield
        except ApiError as error:
            # Events get no bookmarks, so the revision of a quiet watch expires every few minutes.
            self._pause = 1 if error.status == _GONE else 30


def collections(
    route: Route, turns: asyncio.Semaphore, on_change: Callable[[], None], with_devices: bool
) -> list[Collection]:
    """The large kinds come last, so that a member that hangs or refuses us takes no turn."""
    kinds = sorted(MEMBER_KINDS + DEVICE_KINDS * with_devices, key=lambda kind: kind.name in _LARGE_KINDS)
    return [
        *(Collection(kind, route, turns, on_change) for kind in kinds),
        EventCollection(EVENT_KIND, route, turns, on_change),
    ]


def records_in(parts: Iterable[Collection]) -> list[Record]:
    return [*([part.denial] if part.denial else part.records.values()) for part in parts]


async def read_once(route: Route, turns: asyncio.Semaphore, with_devices: bool) -> Member:
    parts = collections(route, turns, lambda: None, with_devices)
    try:
        for part in parts:
            await part.list()
    except (ApiError, InputError) as error:
        return Member(problem=str(error), source="memberApi")
    return member_of(records_in(parts), min(part.current_at for part in parts), "memberApi")
