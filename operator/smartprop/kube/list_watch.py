"""List-and-watch, for Karmada and for members alike.

Objects stay undecoded until a reader wants them, so that it pays only for what it uses.
"""

import logging
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlencode

import aiohttp
import msgspec
from msgspec import Raw, Struct
from pydantic import ValidationError

from smartprop.api.errors import describe
from smartprop.cluster.snapshot import Key
from smartprop.kube.api_server import ApiError, ApiServer, decoded, decoded_as

log = logging.getLogger(__name__)
_PAGE = 500
# The server sends a bookmark two seconds before a watch ends, give or take one.
SHORTEST_WATCH = 3
_PATIENCE = 5
# Far above the largest object that etcd stores.
_LONGEST_EVENT = 2**26


class Metadata(Struct, rename="camel", gc=False):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return sys.intern(self.namespace), self.name


class _Identified(Struct, gc=False):
    metadata: Metadata


class _Position(Struct, rename="camel"):
    resource_version: str
    next_token: str = msgspec.field(default="", name="continue")


class _Page(Struct):
    items: list[Raw] | None
    metadata: _Position


class _WatchEvent(Struct):
    type: str
    object: Raw


def metadata_in(content: Raw | bytes) -> Metadata:
    return decoded_as(_Identified, content).metadata


def metadata_of(item: Any) -> Metadata:
    """Of a decoded object, in any shape."""
    return msgspec.convert(item, _Identified, from_attributes=True).metadata


class Listing[Item](NamedTuple):
    items: dict[Key, Item]
    revision: str


class ObjectChange[Item](NamedTuple):
    key: Key
    # None if it was deleted, cannot be read, or does not matter.
    item: Item | None
    revision: str
    deleted: bool


class Bookmark(NamedTuple):
    """Everything that happened before this time has been delivered."""

    at: float
    revision: str


@dataclass(frozen=True)
class ListWatch[Item]:
    server: ApiServer
    path: str
    # What one object is called in the log.
    title: str
    parse: Callable[[Raw | bytes], tuple[Key, Item | None]]
    selector: Mapping[str, str] = frozendict()
    # How long a list may send nothing.
    silence: float = 60

    async def list(self, on_page: Callable[[], None] = lambda: None) -> Listing[Item]:
        items: dict[Key, Item] = {}
        page = await self.page()
        while True:
            on_page()
            items.update({key: item for key, item in map(self.read, page.items or ()) if item})
            if not page.metadata.next_token:
                return Listing(items, page.metadata.resource_version)
            page = await self.page(token=page.metadata.next_token)

    async def page(self, size: int = _PAGE, token: str = "") -> _Page:
        query = urlencode({"limit": size, "continue": token, **self.selector})
        timeout = aiohttp.ClientTimeout(80, sock_connect=_PATIENCE, sock_read=self.silence)
        async with self.server.open("GET", f"{self.path}?{query}", timeout) as response:
            return decoded_as(_Page, await response.content.read(), "a list")

    def read(self, content: Raw | bytes) -> tuple[Key, Item | None]:
        """One object that we cannot read must not hide the others."""
        try:
            return self.parse(content)
        except Exception as error:
            key = metadata_in(content).key
            cause = describe(error) if isinstance(error, ValidationError) else type(error).__name__
            log.warning("Ignoring %s %s/%s: %s", self.title, *key, cause)
            return key, None

    def change(self, action: str, content: Raw | bytes) -> ObjectChange[Item]:
        """From a watch event's type and object."""
        if action == "ERROR":
            code = decoded(content).get("code")
            raise ApiError(code if isinstance(code, int) else 0, "the watch failed")
        metadata = metadata_in(content)
        if not metadata.resource_version:
            raise ApiError(0, "the answer is not a watch")
        item = None if action in ("DELETED", "BOOKMARK") else self.read(content)[1]
        return ObjectChange(metadata.key, item, metadata.resource_version, action == "DELETED")

    async def watch(
        self,
        revision: str,
        seconds: int,
        on_open: Callable[[], None],
        on_news: Callable[[ObjectChange[Item] | Bookmark], None],
    ) -> None:
        """One watch, which the server ends after `seconds`. A silent connection fails soon after that.

        An event proves nothing about the present, since others may be queued behind it. A bookmark comes
        after all that preceded it. With nothing new the server sends none, and just ends the watch on time.
        """
        query = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": revision}
        path = f"{self.path}?{urlencode({**query, 'timeoutSeconds': seconds, **self.selector})}"
        timeout = aiohttp.ClientTimeout(sock_connect=_PATIENCE, sock_read=seconds + _PATIENCE)
        asked_at, bookmarked = time.time(), False
        due = asked_at + (seconds - SHORTEST_WATCH)
        async with self.server.open("GET", path, timeout) as response:
            on_open()
            overdue = time.time() + seconds + SHORTEST_WATCH * 2 / 3
            while line := await response.content.readline(max_line_length=_LONGEST_EVENT):
                event = decoded_as(_WatchEvent, line, "a watch")
                change, is_mark = self.change(event.type, event.object), event.type == "BOOKMARK"
                revision, bookmarked = change.revision, bookmarked or is_mark
                on_news(Bookmark(due if due <= time.time() else asked_at, revision) if is_mark else change)
        if not bookmarked:
            if not asked_at + 0.9 * seconds <= time.time() <= overdue:
                raise ApiError(0, "the watch stalled or was cut short")
            on_news(Bookmark(due, revision))
