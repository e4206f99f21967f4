"""A copy of one kind of a member's objects, kept by list and watch."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterable
from urllib.parse import urlencode

import aiohttp
import msgspec

from smartprop.api.errors import InputError
from smartprop.cluster.members import Member
from smartprop.cluster.snapshot import Key
from smartprop.kube.api_server import ApiError, decoded, decoded_as
from smartprop.kube.list_watch import Event, metadata_in, metadata_of, pages
from smartprop.sources.member.objects import MEMBER_KINDS, MemberKind, Record, member_of
from smartprop.sources.member.routes import Route

log = logging.getLogger(__name__)
# A page of these is megabytes before it is slimmed, so the whole fleet reads only a few such lists at once.
_LARGE_KINDS, LISTS_AT_ONCE = ("Node", "Pod"), 6
# The server sends a bookmark two seconds before a watch ends, give or take one.
SHORTEST_WATCH = 3
_PATIENCE = 5
_UNFINISHED = {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed"}
_LIST_TIMEOUT = aiohttp.ClientTimeout(80, sock_connect=_PATIENCE, sock_read=20)


class Collection:
    def __init__(
        self, kind: MemberKind, route: Route, turns: asyncio.Semaphore, on_change: Callable[[], None]
    ) -> None:
        self.kind, self._route, self._turns, self._on_change = kind, route, turns, on_change
        self.records: dict[Key, Record] = {}
        # Everything that happened in the member before this time is in the records.
        self.current_at = 0.0
        self.progress_at = time.monotonic()
        self._revision, self._plural = "", kind.path.rpartition("/")[2]
        self._path, self._selector = route.prefix + kind.path, _UNFINISHED if kind.name == "Pod" else {}
        self._decode = msgspec.json.Decoder(kind.shape).decode

    async def list(self) -> None:
        try:
            async with self._turns if self.kind.name in _LARGE_KINDS else contextlib.nullcontext():
                asked_at, records = time.time(), {}
                async for page in pages(self._route.server, self._path, _LIST_TIMEOUT, **self._selector):
                    self.progress_at = time.monotonic()
                    records.update(
                        {key: record for key, record in map(self._read, page.items or ()) if record}
                    )
        except ApiError as error:
            raise self._route.explained(error, f"list {self._plural}") from None
        self.records, self._revision, self.current_at = records, page.metadata.resource_version, asked_at
        self._on_change()

    async def watch(self, seconds: int, on_open: Callable[[], None], on_current: Callable[[], None]) -> None:
        """One watch, which the server ends after `seconds`. A silent connection fails soon after that.

        An event proves nothing about the present, since others may be queued behind it. A bookmark comes
        after all that preceded it. With nothing new the server sends none, and just ends the watch on time.
        """
        query = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": self._revision}
        query |= {"timeoutSeconds": str(seconds)} | self._selector
        path, asked_at = f"{self._path}?{urlencode(query)}", time.time()
        timeout = aiohttp.ClientTimeout(sock_connect=_PATIENCE, sock_read=seconds + _PATIENCE)
        due = asked_at + (seconds - SHORTEST_WATCH)
        try:
            async with self._route.server.open("GET", path, timeout) as response:
                on_open()
                overdue = time.time() + seconds + SHORTEST_WATCH * 2 / 3
                async for line in _lines(response):
                    if self._apply(decoded_as(Event, line, "a watch")) == "BOOKMARK":
                        self.current_at = due if due <= time.time() else asked_at
                        on_current()
            if self.current_at < asked_at:
                if not asked_at + 0.9 * seconds <= time.time() <= overdue:
                    raise ApiError(0, "the watch stalled or was cut short")
                self.current_at = due
                on_current()
        except ApiError as error:
            raise self._route.explained(error, f"watch {self._plural}") from None

    def _apply(self, event: Event) -> str:
        if event.type == "ERROR":
            code = decoded(event.object).get("code")
            raise ApiError(code if isinstance(code, int) else 0, "the watch failed")
        metadata = metadata_in(event.object)
        if not metadata.resource_version:
            raise ApiError(0, "the answer is not a watch")
        if event.type != "BOOKMARK":
            self._put(*((metadata.key, None) if event.type == "DELETED" else self._read(event.object)))
        self._revision = metadata.resource_version
        return event.type

    def _read(self, content: msgspec.Raw) -> tuple[Key, Record | None]:
        """One object that we cannot read must not hide the others."""
        try:
            item = self._decode(content)
            return metadata_of(item).key, self.kind.record(item)
        except ValueError, KeyError:
            key = metadata_in(content).key
            log.warning("Ignoring a member's %s %s/%s, which cannot be read", self.kind.name, *key)
            return key, None

    def _put(self, key: Key, record: Record | None) -> None:
        if record == self.records.get(key):
            return
        if record is None:
            del self.records[key]
        else:
            self.records[key] = record
        self._on_change()


async def _lines(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """aiohttp's own reader refuses a line that is longer than its buffer."""
    rest = b""
    async for chunk in response.content.iter_any():
        *lines, rest = (rest + chunk).split(b"\n")
        for line in filter(None, lines):
            yield line


def collections(route: Route, turns: asyncio.Semaphore, on_change: Callable[[], None]) -> list[Collection]:
    """The large kinds come last, so that a member that hangs or refuses us takes no turn."""
    kinds = sorted(MEMBER_KINDS, key=lambda kind: kind.name in _LARGE_KINDS)
    return [Collection(kind, route, turns, on_change) for kind in kinds]


def records_in(parts: Iterable[Collection]) -> list[Record]:
    return [record for part in parts for record in part.records.values()]


async def read_once(route: Route, turns: asyncio.Semaphore) -> Member:
    parts = collections(route, turns, lambda: None)
    try:
        for part in parts:
            await part.list()
    except (ApiError, InputError) as error:
        return Member(problem=str(error), source="memberApi")
    return member_of(records_in(parts), min(part.current_at for part in parts), "memberApi")
