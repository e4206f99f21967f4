"""Karmada's API server in memory: discovery, lists, watches and fenced writes. No controller is behind it."""

import asyncio
import functools
import json
from collections import defaultdict

from aiohttp import web
from aiohttp.test_utils import TestServer

from smartprop.kube.control_plane import ControlPlane
from smartprop.kube.resources import WATCHED, Kind

# Kopf waits until it has found the last two.
_KINDS = (*WATCHED, Kind("v1", "Namespace", "namespaces"), Kind("v1", "Event", "events"))


class FakeKarmada:
    """`refuse(request)` may return a status. With `deaf`, a write happens and its answer is lost."""

    def __init__(self, folder):
        self.objects, self.requests, self.refuse, self.deaf = defaultdict(dict), [], lambda _: None, False
        self.revision, self.kubeconfig, self._watchers = 1, folder / "kubeconfig", defaultdict(set)
        application = web.Application()
        application.router.add_route("*", "/{path:.*}", self._handle)
        self.server = TestServer(application)

    def put(self, kind, item, *, tell=True):
        return self._store(kind.plural, item, tell)

    def delete(self, kind, key, *, tell=True):
        self.revision += 1
        item = self.objects[kind.plural].pop(key)
        item["metadata"]["resourceVersion"] = str(self.revision)
        if tell:
            self.tell(kind.plural, "DELETED", item)

    def tell(self, plural, action, item):
        for queue in self._watchers[plural]:
            queue.put_nowait({"type": action, "object": item})

    def sent(self, method, plural):
        return [each for each in self.requests if each.method == method and f"/{plural}" in each.path]

    def _store(self, plural, item, tell=True):
        self.revision += 1
        metadata = item["metadata"]
        metadata.update(resourceVersion=str(self.revision), uid=metadata.get("uid", metadata["name"]))
        self.objects[plural][metadata.get("namespace", ""), metadata["name"]] = item
        if tell:
            self.tell(plural, "MODIFIED", item)
        return item

    async def _handle(self, request):
        self.requests.append(request)
        if status := self.refuse(request):
            return web.json_response({"message": "not today"}, status=status)
        match request.path.split("/")[1:]:
            case ["api" | "apis"]:
                versions = (name.split("/") for name in {kind.api_version for kind in WATCHED if kind.group})
                groups = (
                    (name, {"version": only, "groupVersion": f"{name}/{only}"}) for name, only in versions
                )
                listed = [
                    {"name": name, "versions": [only], "preferredVersion": only} for name, only in groups
                ]
                return web.json_response({"groups": listed, "versions": ["v1"]})
            case ["api", _] | ["apis", _, _]:
                served = (kind for kind in _KINDS if request.path.split("/", 2)[2] == kind.api_version)
                common = {"singularName": "", "verbs": ["get", "list", "watch", "patch"]}
                found = [
                    common | {"name": k.plural, "kind": k.name, "namespaced": k.namespaced} for k in served
                ]
                return web.json_response({"resources": found})
            case ["apis", _, _, plural] | ["api", _, plural]:
                return await (self._watch if "watch" in request.query else self._list)(request, plural)
            case ["apis", _, _, "namespaces", namespace, plural, name, *status]:
                return await self._one(request, plural, (namespace, name), status)
        return web.json_response({})

    async def _list(self, request, plural):
        name = request.query.get("fieldSelector", "").removeprefix("metadata.name=")
        items = [item for key, item in self.objects[plural].items() if name in ("", key[1])]
        return web.json_response({"metadata": {"resourceVersion": str(self.revision)}, "items": items})

    async def _watch(self, request, plural):
        queue, response = asyncio.Queue(), web.StreamResponse()
        self._watchers[plural].add(queue)
        await response.prepare(request)
        try:
            while True:
                await response.write(json.dumps(await queue.get()).encode() + b"\n")
        finally:
            self._watchers[plural].discard(queue)

    async def _one(self, request, plural, key, status):
        current = self.objects[plural].get(key)
        if request.method == "GET":
            return web.json_response(current or {}, status=200 if current else 404)
        body = json.loads(await request.read())
        fence = body.get("preconditions") or body["metadata"]
        if current and fence["resourceVersion"] != current["metadata"]["resourceVersion"]:
            return web.json_response({}, status=409)
        if request.method == "DELETE":
            return web.json_response(self.objects[plural].pop(key))
        body["metadata"]["namespace"] = key[0]
        stored = self._store(plural, current | {"status": body["status"]} if status else body)
        return web.Response(text="cut off") if self.deaf else web.json_response(stored)


def served(test):
    """Runs an async test with the fixture `karmada` listening, its client as `api`, and `start` for tasks."""

    @functools.wraps(test)
    def run(karmada, **fixtures):
        async def serve():
            async with karmada.server, asyncio.timeout(60):
                cluster = {"name": "it", "cluster": {"server": str(karmada.server.make_url(""))}}
                context = {"name": "it", "context": {"cluster": "it", "user": "it"}}
                config = {"clusters": [cluster], "users": [{"name": "it", "user": {}}], "contexts": [context]}
                karmada.kubeconfig.write_text(json.dumps(config | {"current-context": "it"}))
                karmada.api, tasks = ControlPlane(karmada.kubeconfig), []
                karmada.start = lambda work: tasks.append(asyncio.create_task(work))
                try:
                    await test(karmada, **fixtures)
                finally:
                    for task in tasks:
                        task.cancel()
                    await asyncio.gather(*tasks, return_exceptions=True)
                    await karmada.api.close()

        asyncio.run(serve())

    return run


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)


def deployment(name="web", replicas=2):
    pod = {"containers": [{"resources": {"requests": {"cpu": "1"}}}]}
    return {
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {"replicas": replicas, "template": {"spec": pod}},
    }


def smart_policy(name="web"):
    selector = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    return {"metadata": {"name": name, "namespace": "shop"}, "spec": {"resourceSelectors": [selector]}}


def ready_cluster(name="edge"):
    summary = {"allocatable": {"cpu": "8", "memory": "8Gi", "pods": "110"}}
    conditions = [{"type": "Ready", "status": "True"}]
    return {"metadata": {"name": name}, "status": {"conditions": conditions, "resourceSummary": summary}}
