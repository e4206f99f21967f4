"""Kopf, watching for us. It has its own thread, since it cancels every task of the loop that it ends in."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import kopf

from smartprop.controller.store import Store
from smartprop.sources.control_plane import CREDENTIALS_LIFETIME, authorization, load_configuration, readable
from smartprop.sources.kinds import WATCHED, Kind

log = logging.getLogger(__name__)
# A watch that is refused ends Kopf within this, so having lasted longer means that all are open.
_PROBATION = 10


class Watches:
    def __init__(self, kubeconfig: Path, store: Store, on_gap: Callable[[], None]) -> None:
        self._kubeconfig, self._store, self._on_gap = kubeconfig, store, on_gap
        self._loop = asyncio.get_running_loop()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._supervise, name="kopf", daemon=True)
        self._failed_at = self._logged_in_at = -float("inf")

    @property
    def healthy(self) -> bool:
        return self._thread.is_alive() and time.monotonic() - self._failed_at > _PROBATION

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join(5)

    def _supervise(self) -> None:
        while not self._stop.is_set():
            try:
                asyncio.run(self._operate())
            except Exception as error:
                log.warning("The watches ended with %s and are restarted", type(error).__name__)
            self._failed_at = time.monotonic()
            if not self._stop.wait(2):
                self._loop.call_soon_threadsafe(self._on_gap)

    async def _operate(self) -> None:
        registry, settings = kopf.OperatorRegistry(), kopf.OperatorSettings()
        settings.posting.enabled = False
        settings.scanning.disabled = True
        settings.networking.error_backoffs = (1, 1)
        settings.networking.connect_timeout = 10
        settings.watching.reconnect_backoff = 1
        settings.watching.chunk_size = 500
        # Never added, but Kopf would strip its default one from other operators' objects.
        settings.persistence.finalizer = "smartprop.io/unused"
        kopf.on.login(registry=registry)(self._login)
        for kind in WATCHED:
            kopf.on.event(kind.api_version, kind.plural, id=kind.plural, param=kind, registry=registry)(
                self._event
            )
        await kopf.operator(
            registry=registry, settings=settings, standalone=True, clusterwide=True, stop_flag=self._stop
        )

    async def _login(self, **_: Any) -> kopf.ConnectionInfo:
        """Kopf's own login prefers the pod's service account, which is the host cluster's."""
        await asyncio.sleep(self._logged_in_at + 1 - time.monotonic())
        self._logged_in_at = time.monotonic()
        configuration = await load_configuration(self._kubeconfig)
        scheme, _space, token = authorization(configuration).partition(" ")
        return kopf.ConnectionInfo(
            server=configuration.host,
            ca_path=configuration.ssl_ca_cert,
            insecure=not configuration.verify_ssl,
            certificate_path=configuration.cert_file,
            private_key_path=configuration.key_file,
            proxy_url=configuration.proxy,
            scheme=scheme or None,
            token=token or None,
            # Also makes each login differ from the last, or a 401 would be fatal.
            expiration=datetime.now(UTC) + timedelta(seconds=CREDENTIALS_LIFETIME),
        )

    async def _event(self, *, event: kopf.RawEvent, param: Any = None, **_: Any) -> None:
        kind: Kind = param
        item = readable(kind, dict(event["object"]))
        if item and event["type"] == "DELETED":
            self._loop.call_soon_threadsafe(self._store.remove, kind, item.key, int(item.resource_version))
        elif item:
            self._loop.call_soon_threadsafe(self._store.put, kind, item)
        if event["type"] is None:
            # Kopf is listing again, and will not tell us what was deleted meanwhile.
            self._loop.call_soon_threadsafe(self._on_gap)
