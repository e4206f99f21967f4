"""Starts the operator's parts, serves their health and metrics, and stops them on a signal."""

import asyncio
import gc
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import REGISTRY, disable_created_metrics
from prometheus_client.aiohttp import make_aiohttp_handler

from smartprop.api.errors import InputError
from smartprop.controller.background.trainer import Trainer
from smartprop.controller.feed.feed import Feed
from smartprop.controller.informers.lister import Lister
from smartprop.controller.informers.selected_kinds import SelectedKinds
from smartprop.controller.informers.store import Store
from smartprop.controller.informers.watches import Watches
from smartprop.controller.lease import Leadership
from smartprop.controller.loop import Loop
from smartprop.controller.metrics.gauges import Gauges
from smartprop.controller.writer import Writer
from smartprop.kube.control_plane import ControlPlane
from smartprop.planner.observe.cycle import Settings
from smartprop.sources.live import Sources

# Longer than any request or any plan.
_HUNG_AFTER = 180
# At the default of 700, the collector walks the whole fleet again and again during a list or a plan.
_YOUNG_OBJECTS = 50_000
# While a thread plans, the event loop waits this long for the GIL after every read of a socket.
# At the default of 5 ms, a hundred members' watches hold it up for seconds, and probes time out.
_SWITCH_SECONDS = 0.0003


@dataclass(frozen=True)
class OperatorOptions:
    sources: Sources
    listen: tuple[str, int]
    lease_namespace: str
    poll_interval: float
    settings: Settings


class Operator:
    def __init__(self, options: OperatorOptions) -> None:
        self._options = options
        self._api, store = ControlPlane(options.sources.kubeconfig), Store()
        self._lister = Lister(self._api, store)
        self._watches = Watches(self._api, store, on_gap=self._lister.request)
        self._feed = Feed(options.sources, store, options.poll_interval, options.settings.max_data_age)
        self._leadership = Leadership(
            self._api, options.lease_namespace, self._lister.request, lambda: self._loop.is_warm
        )
        self._trainer = Trainer(options.settings)
        writer, self._kinds = Writer(self._api, store), SelectedKinds(self._api, store)
        self._loop: Loop = Loop(
            store,
            self._lister,
            self._feed,
            self._leadership,
            self._trainer,
            writer,
            self._kinds,
            options.settings,
        )

    async def run(self) -> None:
        """Returns on SIGTERM or SIGINT. If a part dies, the others are stopped and its error is raised."""
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        await self._api.connect()
        self._register_gauges()
        server = await self._serve_health()
        try:
            async with asyncio.TaskGroup() as group:
                parts = self._lister.run(), self._once_permitted(), self._loop.run(), self._trainer.run()
                tasks = [
                    group.create_task(part)
                    for part in (*parts, self._loop.optimiser.run(), self._kinds.run())
                ]
                await stop.wait()
                for task in tasks:
                    task.cancel()
        finally:
            await self._leadership.release()
            await server.cleanup()
            await self._api.close()

    async def _once_permitted(self) -> None:
        """A Lease won before the first list saves a second."""
        await self._lister.permitted.wait()
        async with asyncio.TaskGroup() as group:
            group.create_task(self._watches.run())
            group.create_task(self._leadership.run())
            await self._lister.synced.wait()
            group.create_task(self._feed.run())

    def _why_dead(self) -> str:
        return "the planning loop hangs" if time.monotonic() - self._loop.heartbeat > _HUNG_AFTER else ""

    def _why_unready(self) -> str:
        watches = "" if self._watches.healthy else "the watches are not running"
        return (
            self._why_dead()
            or self._lister.problem
            or self._leadership.problem
            or watches
            or self._loop.problem
        )

    def _register_gauges(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        gauges = Gauges(
            ready=lambda: not self._why_unready(),
            leading=lambda: self._leadership.term is not None,
            last_plan=lambda: self._loop.last_plan,
        )
        REGISTRY.register(gauges)

    async def _serve_health(self) -> web.AppRunner:
        application = web.Application()
        application.router.add_get("/healthz", _probe(self._why_dead))
        application.router.add_get("/readyz", _probe(self._why_unready))
        application.router.add_get("/metrics", make_aiohttp_handler(REGISTRY))
        server = web.AppRunner(application, access_log=None)
        await server.setup()
        host, port = self._options.listen
        try:
            await web.TCPSite(server, host, port).start()
        except OSError as error:
            raise InputError(f"--listen {host}:{port}: {error.strerror}") from None
        return server


def _probe(problem: Callable[[], str]) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def respond(_: web.Request) -> web.Response:
        cause = problem()
        return web.Response(status=503 if cause else 200, text=f"{cause or 'ok'}\n")

    return respond


async def operate(options: OperatorOptions) -> None:
    gc.set_threshold(_YOUNG_OBJECTS)
    sys.setswitchinterval(_SWITCH_SECONDS)
    await Operator(options).run()
