"""Lists and watch events. Their objects stay undecoded, so that a reader pays only for what it uses."""

import sys
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import urlencode

import aiohttp
import msgspec
from msgspec import Raw, Struct

from smartprop.kube.api_server import ApiServer, decoded_as

_PAGE = 500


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


class Page(Struct):
    items: list[Raw] | None
    metadata: _Position


class Event(Struct):
    type: str
    object: Raw


def metadata_in(content: Raw) -> Metadata:
    return decoded_as(_Identified, content).metadata


def metadata_of(item: Any) -> Metadata:
    """Of a decoded object, in any shape."""
    return msgspec.convert(item, _Identified, from_attributes=True).metadata


async def pages(
    server: ApiServer, path: str, timeout: aiohttp.ClientTimeout, **query: str
) -> AsyncIterator[Page]:
    query = {"limit": str(_PAGE), "continue": ""} | query
    while True:
        async with server.open("GET", f"{path}?{urlencode(query)}", timeout) as response:
            page = decoded_as(Page, await response.content.read(), "a list")
        yield page
        query["continue"] = page.metadata.next_token
        if not query["continue"]:
            return
