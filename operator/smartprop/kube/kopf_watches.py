"""Kopf, which keeps the watches on smart policies open. This is the one module that knows its ways.

It only carries events: `ListWatch` lists, and reads each one. tests/kube/test_kopf.py checks what we assume.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import aiohttp
import kopf
import msgspec
from kubernetes.aio.client.rest import RESTClientObject

from smartprop.api.policy import Object
from smartprop.kube.api_server import CREDENTIALS_LIFETIME, authorization, load_configuration
from smartprop.kube.control_plane import ControlPlane
from smartprop.kube.list_watch import ObjectChange
from smartprop.kube.resources import POLICIES, Kind

log = logging.getLogger(__name__)
# A watch reconnects within the first. Kopf is started afresh after the second.
RECONNECT, _GIVE_UP = 5, 20
_BY_PLURAL = {kind.plural: kind for kind in POLICIES}
# No object can have this name.
_NOTHING = {"fieldSelector": "metadata.name=-"}


class _NoDiffBase(kopf.AnnotationsDiffBaseStorage):
    """We handle raw events, so Kopf need not copy each object to see what changed."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}


class PolicyWatches:
    def __init__(
        self,
        api: ControlPlane,
        on_change: Callable[[Kind, ObjectChange[Object]], None],
        on_gap: Callable[[Kind], None],
    ) -> None:
        """After `on_gap` the kind must be listed. Both are called on the present event loop."""
        self._api, self._on_change, self._on_gap = api, on_change, on_gap
        self._stop = threading.Event()
        self._loop = asyncio.get_running_loop()
        self._streams: dict[str, aiohttp.ClientResponse] = {}
        self._all_open_at = self._logged_in_at = -float("inf")

    @property
    def healthy(self) -> bool:
        return time.monotonic() - self._all_open_at < RECONNECT

    async def run(self) -> None:
        """Every kind must be installed by now, since Kopf skips one that is not."""
        # Its messages can quote requests and credentials.
        logging.getLogger("kopf").setLevel(logging.CRITICAL + 1)
        # It cancels every task of the loop that it ends in, and holds nothing that needs an orderly end.
        threading.Thread(target=self._supervise, name="kopf", daemon=True).start()
        try:
            await asyncio.Future()
        finally:
            self._stop.set()

    def _supervise(self) -> None:
        while not self._stop.is_set():
            try:
                asyncio.run(self._operate_while_watching())
            except Exception as error:
                if not self._stop.is_set():
                    log.warning("The watches ended with %s and are restarted", type(error).__name__)
            self._stop.wait(2)

    async def _operate_while_watching(self) -> None:
        """Kopf retries a lost connection for ever and skips a kind that discovery missed, both silently."""
        # When discovery fails it abandons tasks, and asyncio would log their requests.
        asyncio.get_running_loop().set_exception_handler(lambda _loop, _context: None)
        async with asyncio.timeout(_GIVE_UP) as deadline:
            ticker = asyncio.create_task(self._extend_while_open(deadline))
            await asyncio.sleep(0)  # Kopf spares the tasks that were there before it.
            try:
                await self._operate()
            finally:
                ticker.cancel()

    async def _extend_while_open(self, deadline: asyncio.Timeout) -> None:
        """Kopf's own stop flag would leave a thread waiting, and the loop could then never be closed."""
        while not deadline.expired():
            if self._stop.is_set():
                deadline.reschedule(0)
            elif sum(not stream.closed for stream in self._streams.values()) == len(POLICIES):
                self._all_open_at = time.monotonic()
                deadline.reschedule(asyncio.get_running_loop().time() + _GIVE_UP)
            await asyncio.sleep(0.5)

    async def _operate(self) -> None:
        registry, settings = kopf.OperatorRegistry(), kopf.OperatorSettings()
        settings.posting.enabled = False
        settings.scanning.disabled = True
        settings.networking.error_backoffs = (1, 1)
        settings.networking.connect_timeout = 10
        settings.watching.reconnect_backoff = 1
        # Never added, but Kopf would strip its default one from other operators' objects.
        settings.persistence.finalizer = "smartprop.io/unused"
        settings.persistence.diffbase_storage = _NoDiffBase()
        kopf.on.login(registry=registry)(self._login)
        for kind in POLICIES:
            kopf.on.event(kind.api_version, kind.plural, id=kind.plural, param=kind, registry=registry)(
                self._event
            )
        await kopf.operator(registry=registry, settings=settings, standalone=True, clusterwide=True)

    async def _login(self, **_: Any) -> kopf.AiohttpSession:
        """Kopf's own login prefers the pod's service account, which is the host cluster's."""
        await asyncio.sleep(self._logged_in_at + 1 - time.monotonic())
        self._logged_in_at = time.monotonic()
        configuration = await load_configuration(self._api.kubeconfig)
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=RESTClientObject(configuration).ssl_context),
            headers=authorization(configuration),
            proxy=configuration.proxy,
            middlewares=[self._send],
        )
        expiration = datetime.now(UTC) + timedelta(seconds=CREDENTIALS_LIFETIME)
        return kopf.AiohttpSession(server=configuration.host, aiohttp_session=session, expiration=expiration)

    async def _send(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Kopf's lists are slow and hide what a gap deleted. It gets just the revision, and ours follows."""
        kind, watching = _BY_PLURAL.get(request.url.name), "watch" in request.url.query
        if kind and not watching:
            request.url = request.url.update_query(_NOTHING)
        response = await send(request)
        if kind and response.ok and watching:
            self._streams[kind.plural] = response
        elif kind and response.ok:
            self._loop.call_soon_threadsafe(self._on_gap, kind)
        return response

    async def _event(self, *, event: kopf.RawEvent, param: Any = None, **_: Any) -> None:
        kind: Kind = param
        change = self._api.source(kind).change(event["type"] or "ADDED", msgspec.json.encode(event["object"]))
        self._loop.call_soon_threadsafe(self._on_change, kind, change)
