"""Karmada's API server."""

import logging
from pathlib import Path
from urllib.parse import urlencode

from pydantic import ValidationError

from smartprop.api.errors import describe
from smartprop.api.policy import Object
from smartprop.api.propagation import MANAGER
from smartprop.api.schema import Json
from smartprop.sources.api_server import ApiError as ApiError
from smartprop.sources.api_server import ApiServer, page_query
from smartprop.sources.kinds import Kind

log = logging.getLogger(__name__)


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

    async def list(self, kind: Kind) -> tuple[list[Object], int]:
        """Every object of a kind, and the revision at which that was so."""
        objects: list[Object] = []
        query = page_query("")
        while True:
            try:
                page = await self.request("GET", f"{kind.path()}?{urlencode(query)}", timeout=60)
            except ApiError as error:
                hint = "; is its CRD installed, and is this Karmada's API server?" * (error.status == 404)
                raise ApiError(error.status, f"cannot list {kind.plural}: {error}{hint}") from None
            objects += filter(None, (readable(kind, raw) for raw in page["items"] or ()))
            query["continue"] = page["metadata"].get("continue", "")
            if not query["continue"]:
                return objects, int(page["metadata"]["resourceVersion"])

    async def apply(self, path: str, body: Json, current: Object | None, timeout: float = 15) -> Json:
        """Server-side apply that fails with 409 unless the object is still `current`, or still absent."""
        # No object has revision 1, and an apply that creates ignores the revision.
        fence = (
            {"resourceVersion": current.resource_version, "uid": current.uid}
            if current
            else {"resourceVersion": "1"}
        )
        fenced = body | {"metadata": body["metadata"] | fence}
        path = f"{path}?fieldManager={MANAGER}&force=true"
        return await self.request("PATCH", path, fenced, "application/apply-patch+yaml", timeout)


def readable(kind: Kind, raw: Json) -> Object | None:
    """One object that we cannot read must not hide the others."""
    try:
        return kind.parse_live(raw)
    except ValidationError as error:
        metadata = raw["metadata"]
        log.warning(
            "Ignoring %s %s/%s: %s", kind.name, metadata.get("namespace"), metadata["name"], describe(error)
        )
        return None
