"""Karmada's API server."""

import logging
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

import aiohttp
from msgspec import Raw
from pydantic import ValidationError

from smartprop.api.errors import describe
from smartprop.api.policy import Object
from smartprop.api.propagation import MANAGER
from smartprop.api.schema import Json
from smartprop.cluster.snapshot import Key
from smartprop.kube.api_server import ApiError as ApiError
from smartprop.kube.api_server import ApiServer, decoded
from smartprop.kube.list_watch import Page, metadata_in, pages
from smartprop.kube.resources import Kind

log = logging.getLogger(__name__)
_LIST_TIMEOUT = aiohttp.ClientTimeout(60)


class ControlPlane(ApiServer):
    def __init__(self, kubeconfig: Path) -> None:
        super().__init__(kubeconfig, title="Karmada's API server")

    async def get(self, kind: Kind, namespace: str, name: str) -> Json | None:
        try:
            return await self.request("GET", kind.path(namespace, name))
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def list(self, kind: Kind, known: Mapping[Key, Object] = {}) -> tuple[list[Object], int]:
        """Every object of a kind, and the revision at which that was so. Known ones are not parsed again."""
        objects: list[Object] = []
        async for page in self._pages(kind):
            objects += filter(None, (_recalled(kind, item, known) for item in page.items or ()))
        return objects, int(page.metadata.resource_version)

    async def check(self, kind: Kind) -> None:
        """Raises what `list` would, for the price of one object."""
        await anext(self._pages(kind, limit="1"))

    async def _pages(self, kind: Kind, **query: str) -> AsyncIterator[Page]:
        try:
            async for page in pages(self, kind.path(), _LIST_TIMEOUT, **query):
                yield page
        except ApiError as error:
            hint = "; is its CRD installed, and is this Karmada's API server?" * (error.status == 404)
            raise ApiError(error.status, f"cannot list {kind.plural}: {error}{hint}") from None

    async def apply(self, path: str, body: Json, current: Object | None) -> Json:
        """Server-side apply that fails with 409 unless the object is still `current`, or still absent."""
        # No object has revision 1, and an apply that creates ignores the revision.
        fence = (
            {"resourceVersion": current.resource_version, "uid": current.uid}
            if current
            else {"resourceVersion": "1"}
        )
        fenced = body | {"metadata": body["metadata"] | fence}
        path = f"{path}?fieldManager={MANAGER}&force=true"
        return await self.request("PATCH", path, fenced, "application/apply-patch+yaml")


def _recalled(kind: Kind, content: Raw, known: Mapping[Key, Object]) -> Object | None:
    if known:
        metadata = metadata_in(content)
        if (item := known.get(metadata.key)) and item.resource_version == metadata.resource_version:
            return item
    return readable(kind, decoded(content))


def readable(kind: Kind, raw: Json) -> Object | None:
    """One object that we cannot read must not hide the others."""
    try:
        return kind.parse_live(raw)
    except Exception as error:
        metadata = raw["metadata"]
        cause = describe(error) if isinstance(error, ValidationError) else type(error).__name__
        log.warning("Ignoring %s %s/%s: %s", kind.name, metadata.get("namespace"), metadata["name"], cause)
        return None
