"""One API server, in plain dicts: the typed clients cost 80 MB and parse five times slower."""

import asyncio
import contextlib
import time
from asyncio.sslproto import SSLProtocol
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
from kubernetes.aio import client, config

from smartprop.api.errors import InputError
from smartprop.api.propagation import MANAGER
from smartprop.api.schema import Json

# Credentials from a token file or an exec plugin rotate, and the client reads them only once.
CREDENTIALS_LIFETIME = 300
# Longer than any request, so that those under way on a replaced client can finish.
_RETIREMENT = 90
# asyncio gives each TLS connection a buffer of 256 kB, and a large fleet has hundreds of watches.
SSLProtocol.max_size = 2**15


class ApiError(Exception):
    """`status` is 0 when there was no answer, and then a write may or may not have happened."""

    def __init__(self, status: int, message: str, retry_after: float = 1) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


async def load_configuration(kubeconfig: Path, context: str | None = None) -> Any:
    configuration = client.Configuration()
    try:
        await config.load_kube_config(str(kubeconfig), context, configuration, persist_config=False)
    except Exception:
        # A parser's message may quote the file, and so a credential.
        which = f"context {context}" if context else "current-context"
        cause = f"check its syntax, its {which} and the files that it names"
        raise unusable(kubeconfig, cause) from None
    server = urlsplit(configuration.host)
    if not (configuration.proxy or proxy_bypass(server.netloc) or proxy_bypass(server.hostname or "")):
        configuration.proxy = getproxies().get(server.scheme)
    return configuration


def unusable(kubeconfig: Path, cause: str) -> InputError:
    return InputError(
        f"{kubeconfig} is not a usable kubeconfig: {cause if kubeconfig.is_file() else 'no such file'}"
    )


def authorization(configuration: Any) -> dict[str, str]:
    token = configuration.api_key.get("BearerToken")
    return {"Authorization": token.strip()} if token else {}


class ApiServer:
    def __init__(self, kubeconfig: Path, context: str | None = None, title: str = "its API server") -> None:
        self.kubeconfig, self._context, self._title = kubeconfig, context, title
        self._client: Any = None
        self._retired: dict[Any, float] = {}
        self._connecting = asyncio.Lock()
        self._expires = 0.0

    async def connect(self) -> None:
        """Reads the kubeconfig, unless the credentials in use are recent."""
        async with self._connecting:
            if time.monotonic() < self._expires:
                return
            fresh = await self._new_client()
            if self._client:
                self._retired[self._client] = time.monotonic()
            self._client, self._expires = fresh, time.monotonic() + CREDENTIALS_LIFETIME
            for stale in [old for old, at in self._retired.items() if time.monotonic() - at > _RETIREMENT]:
                del self._retired[stale]
                await stale.close()

    async def close(self) -> None:
        for opened in filter(None, (*self._retired, self._client)):
            await opened.close()

    async def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        content_type: str = "application/json",
        timeout: float = 15,
        accept: str = "application/json",
    ) -> Json:
        async with self.open(
            method, path, aiohttp.ClientTimeout(timeout), body, content_type, accept
        ) as response:
            return decoded(await response.read())

    @contextlib.asynccontextmanager
    async def open(
        self,
        method: str,
        path: str,
        timeout: aiohttp.ClientTimeout,
        body: Any = None,
        content_type: str = "application/json",
        accept: str = "application/json",
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A successful response, with its body still to be read."""
        await self.connect()
        configuration = self._client.configuration
        url = configuration.host.rstrip("/") + path
        headers = self._headers(configuration) | {"Content-Type": content_type, "Accept": accept}
        try:
            sent = await self._client.rest_client.request(method, url, headers, body, None, timeout)
            async with sent.response as response:
                if not response.ok:
                    raise await self._refusal(response)
                yield response
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise ApiError(0, f"{self._title} cannot be reached ({type(error).__name__})") from None

    def _headers(self, configuration: Any) -> dict[str, str]:
        return {"User-Agent": MANAGER} | authorization(configuration)

    async def _new_client(self) -> Any:
        configuration = await load_configuration(self.kubeconfig, self._context)
        # Each watch holds a connection, and a full buffer for each would add up over a fleet.
        configuration.connection_pool_maxsize = 0
        # With trust_env, aiohttp would read the environment and ~/.netrc in a thread for every request.
        configuration.client_session_kwargs = {"read_bufsize": 2**16, "trust_env": False}
        try:
            return client.ApiClient(configuration)
        except OSError:
            raise InputError(f"{self.kubeconfig}: its certificates or key cannot be loaded") from None

    async def _refusal(self, response: aiohttp.ClientResponse) -> ApiError:
        if response.status == 401 and self._expires - time.monotonic() < CREDENTIALS_LIFETIME - 1:
            self._expires = 0
        message, wait = "", response.headers.get("Retry-After", "")
        with contextlib.suppress(ApiError):
            message = str(decoded(await response.read()).get("message") or "")[:1000]
        retry_after = min(int(wait), 30) if wait.isdecimal() else 1
        return ApiError(response.status, message or f"HTTP {response.status}", retry_after)


def decoded_as[T](shape: type[T], content: bytes | msgspec.Raw, what: str = "an API server's") -> T:
    try:
        return msgspec.json.decode(content, type=shape)
    except ValueError:
        raise ApiError(0, f"the answer is not {what}") from None


def decoded(content: bytes | msgspec.Raw) -> Json:
    return decoded_as(Json, content)
