"""Karmada's API server."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NoReturn

from msgspec import Raw

from smartprop.api.policy import Object
from smartprop.api.propagation import MANAGER
from smartprop.api.schema import Json
from smartprop.cluster.snapshot import Key
from smartprop.kube.api_server import ApiError, ApiServer, decoded
from smartprop.kube.list_watch import Bookmark, ListWatch, ObjectChange, metadata_in
from smartprop.kube.resources import Kind

_WATCH_SECONDS = 60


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

    def source(self, kind: Kind, known: Mapping[Key, Object] = frozendict()) -> ListWatch[Object]:
        """`known` objects are not parsed again."""

        def parse(content: Raw | bytes) -> tuple[Key, Object]:
            if known:
                metadata = metadata_in(content)
                if (item := known.get(metadata.key)) and item.resource_version == metadata.resource_version:
                    return item.key, item
            item = kind.parse_live(decoded(content))
            return item.key, item

        return ListWatch(self, kind.path(), kind.name, parse)

    async def list(self, kind: Kind, known: Mapping[Key, Object] = frozendict()) -> tuple[list[Object], int]:
        """Every object of a kind, and the revision at which that was so."""
        with _listing(kind):
            items, revision = await self.source(kind, known).list()
        return [*items.values()], int(revision)

    async def revision(self, kind: Kind) -> int:
        """The present one. It raises what `list` would, for the price of one object."""
        with _listing(kind):
            return int((await self.source(kind).page(size=1)).metadata.resource_version)

    async def follow(
        self,
        kind: Kind,
        revision: int,
        known: Mapping[Key, Object],
        on_open: Callable[[], None],
        on_change: Callable[[Kind, ObjectChange[Object]], None],
    ) -> NoReturn:
        """One watch after the other, until one fails."""
        source, latest = self.source(kind, known), str(revision)

        def on_news(news: ObjectChange[Object] | Bookmark) -> None:
            nonlocal latest
            latest = news.revision
            if isinstance(news, ObjectChange):
                on_change(kind, news)

        while True:
            await source.watch(latest, _WATCH_SECONDS, on_open, on_news)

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


@contextlib.contextmanager
def _listing(kind: Kind) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        hint = "; is its CRD installed, and is this Karmada's API server?" * (error.status == 404)
        raise ApiError(error.status, f"cannot list {kind.plural}: {error}{hint}") from None
