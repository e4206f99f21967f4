"""Karmada's API server, as plain dicts: the typed clients cost 80 MB and parse five times slower."""

import json
import logging
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import aiohttp
from kubernetes.aio import client, config
from pydantic import ValidationError

from smartprop.api.errors import InputError, describe
from smartprop.api.policy import Object
from smartprop.api.propagation import MANAGER
from smartprop.api.schema import Json
from smartprop.sources.kinds import Kind

log = logging.getLogger(__name__)
_PAGE = 500
# Credentials from a token file or an exec plugin rotate, and the client reads them only once.
CREDENTIALS_LIFETIME = 300


class ApiError(Exception):
    """`status` is 0 when there was no answer, and then a write may or may not have happened."""

    def __init__(self, status: int, message: str, retry_after: float = 1) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


async def load_configuration(kubeconfig: Path) -> Any:
    configuration = client.Configuration()
    try:
        await config.load_kube_config(
            str(kubeconfig), client_configuration=configuration, persist_config=False
        )
    except Exception:
        # A parser's message may quote the file, and so a credential.
        cause = (
            "check its syntax, its current-context and the files that it names"
            if kubeconfig.is_file()
            else "no such file"
        )
        raise InputError(f"{kubeconfig} is not a usable kubeconfig: {cause}") from None
    return configuration


def authorization(configuration: Any) -> dict[str, str]:
    token = configuration.api_key.get("BearerToken")
    return {"Authorization": token.strip()} if token else {}


class ControlPlane:
    def __init__(self, kubeconfig: Path) -> None:
        self._kubeconfig = kubeconfig
        self._client: Any = None
        self._retired: Any = None
        self._expires = 0.0

    async def connect(self) -> None:
        configuration = await load_configuration(self._kubeconfig)
        try:
            fresh = client.ApiClient(configuration)
        except OSError:
            raise InputError(f"{self._kubeconfig}: its certificates or key cannot be loaded") from None
        # The previous client may still have requests under way, so the one before it is closed.
        stale, self._retired, self._client = self._retired, self._client, fresh
        self._expires = time.monotonic() + CREDENTIALS_LIFETIME
        if stale:
            await stale.close()

    async def close(self) -> None:
        for opened in filter(None, (self._retired, self._client)):
            await opened.close()

    async def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        content_type: str = "application/json",
        timeout: float = 15,
    ) -> Json:
        if time.monotonic() >= self._expires:
            self._expires = time.monotonic() + 1
            await self.connect()
        configuration = self._client.configuration
        headers = {"Accept": "application/json", "Content-Type": content_type, "User-Agent": MANAGER}
        headers |= authorization(configuration)
        try:
            response = await self._client.rest_client.request(
                method,
                configuration.host.rstrip("/") + path,
                headers,
                body,
                None,
                aiohttp.ClientTimeout(timeout),
            )
            content = await response.read()
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise ApiError(0, f"Karmada's API server cannot be reached ({type(error).__name__})") from None
        if response.status == 401:
            self._expires = 0
        return _decoded(response, content)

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
        query = {"limit": str(_PAGE), "continue": ""}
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


def _decoded(response: Any, content: bytes) -> Json:
    try:
        decoded: Json = json.loads(content)
    except ValueError:
        raise ApiError(response.status * (response.status >= 400), f"HTTP {response.status}") from None
    if response.status >= 400:
        wait = response.headers.get("Retry-After", "")
        message = str(decoded.get("message") or f"HTTP {response.status}")[:1000]
        raise ApiError(response.status, message, min(int(wait), 30) if wait.isdecimal() else 1)
    return decoded
