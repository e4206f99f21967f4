"""One leader among the operator's replicas. Kopf's peering is no lock, and the client's elector can hang."""

import asyncio
import contextlib
import logging
import socket
import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime

from pydantic import AliasPath, Field

from smartprop.api.errors import InputError
from smartprop.api.policy import Object
from smartprop.controller.metrics.counters import ERRORS
from smartprop.controller.own_loop import on_own_loop
from smartprop.kube.api_server import ApiError
from smartprop.kube.control_plane import ControlPlane
from smartprop.kube.resources import Kind

log = logging.getLogger(__name__)
NAME = "smartprop"
_DURATION = 12
# The leader stops writing this long before anyone may replace it.
_MARGIN = 4
_PERIOD = 2
# A replica that could not plan yet leaves a free Lease to others for this many of their tries.
_HEAD_START = 2


class _Lease(Object):
    holder: str = Field("", validation_alias=AliasPath("spec", "holderIdentity"))


LEASES = Kind("coordination.k8s.io/v1", "Lease", "leases", _Lease)


class Leadership:
    """`is_warm` is called from another thread."""

    def __init__(
        self, api: ControlPlane, namespace: str, on_contact: Callable[[], None], is_warm: Callable[[], bool]
    ) -> None:
        self._api, self._namespace, self._on_contact, self._is_warm = api, namespace, on_contact, is_warm
        self._identity = f"{socket.gethostname()}-{uuid.uuid4().hex[:8]}"
        self._held_until = 0.0
        # Expiry is timed by our own clock, from when we saw the Lease change.
        self._seen: _Lease | None = None
        self._seen_at = 0.0
        # Counts unbroken spells as leader. A plan belongs to the spell in which it was made.
        self._terms = 0
        self.since = 0.0
        self.problem = ""

    @property
    def term(self) -> int | None:
        return self._terms if time.monotonic() < self._held_until else None

    async def run(self) -> None:
        """A renewal must not queue behind the members' news, so it has its own loop and connection."""
        await on_own_loop(self._run_apart(asyncio.get_running_loop()))

    async def _run_apart(self, home: asyncio.AbstractEventLoop) -> None:
        api = ControlPlane(self._api.kubeconfig)
        try:
            await self._keep_contending(api, home)
        finally:
            await api.close()

    async def _keep_contending(self, api: ControlPlane, home: asyncio.AbstractEventLoop) -> None:
        while True:
            try:
                await asyncio.wait_for(self._contend(api), _MARGIN)
                if self.problem:
                    home.call_soon_threadsafe(self._on_contact)
                self.problem = ""
            except (ApiError, InputError, TimeoutError) as error:
                ERRORS.labels("lease").inc()
                problem = f"cannot keep the Lease {self._namespace}/{NAME}: {str(error) or 'no answer'}"
                if problem != self.problem:
                    log.warning("%s", problem)
                self.problem = problem
            await asyncio.sleep(_PERIOD)

    async def release(self) -> None:
        if self.term is not None:
            self._held_until = 0
            with contextlib.suppress(ApiError, InputError, TimeoutError):
                await asyncio.wait_for(self._vacate(), _MARGIN)

    async def _vacate(self) -> None:
        lease = await self._read(self._api)
        if lease and lease.holder == self._identity:
            await self._write(self._api, "", lease)

    async def _contend(self, api: ControlPlane) -> None:
        lease, started = await self._read(api), time.monotonic()
        if lease and lease.holder != self._identity and started - self._seen_at < self._wait_for(lease):
            self._held_until = 0
            return
        try:
            await self._write(api, self._identity, lease)
        except ApiError as error:
            if error.status == 409:
                return
            raise
        if self.term is None:
            self._terms, self.since = self._terms + 1, time.monotonic()
            log.info("Leading as %s", self._identity)
        self._held_until = started + _DURATION - _MARGIN

    def _wait_for(self, lease: _Lease) -> float:
        return _DURATION * bool(lease.holder) + (0 if self._is_warm() else _HEAD_START * _PERIOD)

    async def _read(self, api: ControlPlane) -> _Lease | None:
        raw = await api.get(LEASES, self._namespace, NAME)
        lease = _Lease.model_validate(raw) if raw else None
        if lease != self._seen:
            self._seen, self._seen_at = lease, time.monotonic()
        return lease

    async def _write(self, api: ControlPlane, holder: str, current: _Lease | None) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        body = {
            "apiVersion": LEASES.api_version,
            "kind": LEASES.name,
            "metadata": {"name": NAME},
            "spec": {"holderIdentity": holder, "leaseDurationSeconds": _DURATION, "renewTime": now},
        }
        await api.apply(LEASES.path(self._namespace, NAME), body, current)
