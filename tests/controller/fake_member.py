"""A member's API in memory: paged lists, watches with bookmarks, and faults on demand."""

import asyncio
import json
from collections import defaultdict

from aiohttp import web
from aiohttp.test_utils import TestServer

from smartprop.kube import list_watch


def node(name, cpu=8, memory="64Gi"):
    status = {"allocatable": {"cpu": str(cpu), "memory": memory, "pods": "110"}}
    return {"metadata": {"name": name}, "status": status}


def pod(name, cpu=1, **status):
    container = {"name": "main", "resources": {"requests": {"cpu": str(cpu)}}}
    return {
        "metadata": {"name": name, "namespace": "shop", "creationTimestamp": "2026-01-01T00:00:00Z"},
        "spec": {"nodeName": "one", "containers": [container]},
        "status": {"phase": "Running", **status},
    }


class FakeMember:
    """Answers under any prefix, so it is its own cluster proxy. `refuse(request)` may return a status."""

    def __init__(self):
        self.requests, self.refuse = [], lambda request: None
        self.silent, self.bookmarks = False, True
        # The kinds whose lists get no answer.
        self.hanging = set()
        self._objects, self._events = defaultdict(dict), []
        self._compacted = 0
        application = web.Application()
        application.router.add_get("/{path:.*}", self._handle)
        self.server = TestServer(application)

    def put(self, plural, item):
        self._objects[plural][item["metadata"]["name"]] = item
        self._record(plural, "MODIFIED", item)

    def delete(self, plural, name):
        self._record(plural, "DELETED", self._objects[plural].pop(name))

    def compact(self):
        """Forgets the events that no watch has delivered yet."""
        self._compacted = len(self._events)

    def _record(self, plural, action, item):
        item["metadata"]["resourceVersion"] = str(len(self._events) + 1)
        self._events.append((plural, {"type": action, "object": item}))

    async def _handle(self, request):
        self.requests.append(request)
        if status := self.refuse(request):
            return web.json_response({"message": "refused at 10.0.0.7"}, status=status)
        plural = request.url.name
        if "watch" in request.query:
            return await self._watch(request, plural)
        while plural in self.hanging:
            await asyncio.sleep(0.01)
        start, items = int(request.query["continue"] or 0), list(self._objects[plural].values())
        end = start + int(request.query["limit"])
        metadata = {"resourceVersion": str(len(self._events)), "continue": str(end) * (end < len(items))}
        return web.json_response({"metadata": metadata, "items": items[start:end]})

    async def _watch(self, request, plural):
        response, clock = web.StreamResponse(), asyncio.get_running_loop().time
        await response.prepare(request)
        seen, end = int(request.query["resourceVersion"]), clock() + float(request.query["timeoutSeconds"])
        bookmark_at = end - list_watch.SHORTEST_WATCH * 2 / 3 if self.bookmarks else float("inf")
        while clock() < end or bookmark_at < end or self._has_news(plural, seen):
            while self.silent and not self.refuse(request):
                await asyncio.sleep(0.01)
            if seen < self._compacted or self.refuse(request):
                await _send(response, {"type": "ERROR", "object": {"code": self.refuse(request) or 410}})
                break
            news, seen = self._events[seen:], len(self._events)
            for event in (event for kind, event in news if kind == plural):
                await _send(response, event)
            if clock() >= bookmark_at:
                bookmark_at, mark = float("inf"), {"metadata": {"resourceVersion": str(seen)}}
                # As a real server does, it leaves out a bookmark that would say nothing new.
                if str(seen) != request.query["resourceVersion"]:
                    await _send(response, {"type": "BOOKMARK", "object": mark})
            await asyncio.sleep(0.01)
        return response

    def _has_news(self, plural, seen):
        return self.silent or any(kind == plural for kind, _ in self._events[seen:])


async def _send(response, event):
    await response.write(json.dumps(event).encode() + b"\n")
