"""Stands between the operator and one of the bed's API servers, to make it fail on demand."""

import asyncio
import contextlib
import ssl
import threading

import aiohttp
from aiohttp import web

from e2e.testbed import free_port


class FaultyProxy:
    """`fault(request)` may return a status to answer with. While `deaf`, watch events are lost."""

    def __init__(self, bed, upstream=None):
        self._bed, self._upstream, self._port = bed, upstream or bed.api.url, free_port()
        self.url = f"https://127.0.0.1:{self._port}"
        self.fault, self.deaf, self.injected = lambda request: None, False, 0
        self._watches = set()
        self._loop = asyncio.new_event_loop()

    def __enter__(self):
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    def expire_watches(self):
        """Ends each open watch with 410, as the server does to a client that has fallen too far behind."""

        async def expire():
            self.deaf = False
            for response in list(self._watches):
                await response.write_eof(b'{"type": "ERROR", "object": {"kind": "Status", "code": 410}}\n')

        asyncio.run_coroutine_threadsafe(expire(), self._loop).result()

    async def _start(self):
        credentials = self._bed.credentials
        trust = ssl.create_default_context(cafile=credentials.ca)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=trust), timeout=aiohttp.ClientTimeout()
        )
        serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        serving.load_cert_chain(credentials.cert, credentials.key)
        self._runner = web.ServerRunner(
            web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.1
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, ssl_context=serving).start()

    async def _stop(self):
        await self._session.close()
        await self._runner.cleanup()

    async def _handle(self, request):
        if status := self.fault(request):
            self.injected += 1
            body = {"kind": "Status", "code": status, "message": f"injected {status}"}
            return web.json_response(body, status=status, headers={"Retry-After": "1"})
        headers = {
            name: request.headers[name]
            for name in ("Authorization", "Content-Type")
            if name in request.headers
        }
        url = self._upstream + request.path_qs
        async with self._session.request(
            request.method, url, headers=headers, data=await request.read() or None
        ) as upstream:
            if "watch" not in request.query or upstream.status != 200:
                return web.Response(
                    status=upstream.status, body=await upstream.read(), content_type="application/json"
                )
            return await self._relay(request, upstream)

    async def _relay(self, request, upstream):
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        # This handler outlives an expired watch, so a request that reused the connection would wait for it.
        response.force_close()
        await response.prepare(request)
        self._watches.add(response)
        try:
            with contextlib.suppress(aiohttp.ClientError, RuntimeError):
                async for line in upstream.content:
                    if not self.deaf:
                        await response.write(line)
        finally:
            self._watches.discard(response)
        return response
