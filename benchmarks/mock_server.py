"""A mock of Karmada's API server and cluster proxy, for fleets too large for real ones on one machine.

It stores, pages, compresses and watches. Only with a `MockKarmada` behind it is a new policy carried out.
"""

import asyncio
import contextlib
import gzip
import itertools
import time
from collections import Counter, defaultdict

from aiohttp import web
from msgspec.json import decode, encode

from benchmarks import mock_fleet
from smartprop.kube.resources import WATCHED, Kind

# How often Karmada sums up a cluster, and a kubelet with no news reports its node.
SUMMARY_SECONDS, HEARTBEAT_SECONDS = 10, 300
_PAGE, _COMPRESSED_FROM = 500, 2**17
# Kopf waits until it has found namespaces and events.
_DISCOVERED = (*WATCHED, Kind("v1", "Event", "events"))
_PLURALS = {kind.name: kind.plural for kind in WATCHED}


class MockServer:
    def __init__(self, fleet):
        self._revision, self._nodes = 2, fleet.nodes
        self._objects, self._history = defaultdict(dict), defaultdict(list)
        self._watchers = defaultdict(set)
        for item in fleet.objects:
            self._objects[_PLURALS[item["kind"]]][_key(item)] = encode(item)
        self._member_pages = {
            (cluster, plural): [_page(items, start, 2) for start in range(0, len(items), _PAGE)]
            for cluster in fleet.nodes
            for plural, items in fleet.member_objects(cluster).items()
        }
        self.writes = Counter()
        self.policy_written_at = {}
        self.on_policy = lambda policy: None

    def application(self):
        application = web.Application()
        application.router.add_get("/api", self._groups)
        application.router.add_get("/api/v1", self._resources)
        application.router.add_get("/apis", self._groups)
        application.router.add_get("/apis/{group}/{version}", self._resources)
        application.router.add_get("/apis/{group}/{version}/clusters/{cluster}/proxy/{path:.*}", self._member)
        application.router.add_get("/apis/{group}/{version}/{plural}", self._collection)
        application.router.add_get("/api/v1/{plural}", self._collection)
        namespaced = "/apis/{group}/{version}/namespaces/{namespace}/{plural}"
        application.router.add_post(namespaced, self._event)
        application.router.add_get(namespaced + "/{name}", self._get)
        application.router.add_patch(namespaced + "/{name}{status:(/status)?}", self._apply)
        application.router.add_delete(namespaced + "/{name}", self._delete)
        return application

    def put(self, plural, item):
        self._revision += 1
        item["metadata"]["resourceVersion"] = str(self._revision)
        action = b"MODIFIED" if _key(item) in self._objects[plural] else b"ADDED"
        content = self._objects[plural][_key(item)] = encode(item)
        self._history[plural].append((self._revision, _line(action, content)))
        self._tell(plural, _line(action, content))

    def get(self, plural, namespace, name):
        content = self._objects[plural].get((namespace, name))
        return content and decode(content)

    def tell_member(self, cluster, action, pod):
        self._revision += 1
        pod["metadata"]["resourceVersion"] = str(self._revision)
        line = _line(action, encode(pod))
        self._history[cluster, "pods"].append((self._revision, line))
        self._tell((cluster, "pods"), line)

    async def hum(self):
        """What a fleet says when nothing happens."""
        await asyncio.gather(self._summaries(), self._heartbeats())

    async def _summaries(self):
        for key in itertools.cycle(list(self._objects["clusters"])):
            item = decode(self._objects["clusters"][key])
            item["status"]["resourceSummary"]["allocated"]["cpu"] = f"{self._revision}m"
            self.put("clusters", item)
            await asyncio.sleep(SUMMARY_SECONDS / len(self._nodes))

    async def _heartbeats(self):
        nodes = [
            pair
            for row in zip(*self._nodes.values(), strict=True)
            for pair in zip(self._nodes, row, strict=True)
        ]
        for cluster, name in itertools.cycle(nodes):
            self._tell((cluster, "nodes"), _line(b"MODIFIED", mock_fleet.node(name)))
            await asyncio.sleep(HEARTBEAT_SECONDS / len(nodes))

    def _tell(self, topic, line):
        for queue in self._watchers[topic]:
            queue.put_nowait(line)

    async def _groups(self, _):
        names = (name.split("/") for name in {kind.api_version for kind in WATCHED if kind.group})
        versions = ((group, {"version": version}) for group, version in names)
        groups = [{"name": name, "versions": [only], "preferredVersion": only} for name, only in versions]
        return _json({"groups": groups, "versions": ["v1"]})

    async def _resources(self, request):
        common = {"singularName": "", "verbs": ["get", "list", "watch", "patch"]}
        kinds = (kind for kind in _DISCOVERED if request.path.split("/", 2)[2] == kind.api_version)
        found = [common | {"name": k.plural, "kind": k.name, "namespaced": k.namespaced} for k in kinds]
        return _json({"resources": found})

    async def _member(self, request):
        topic = request.match_info["cluster"], request.url.name
        if "watch" in request.query:
            return await self._watch(request, topic)
        pages = self._member_pages.get(topic) or [_page([], 0, 2)]
        return web.Response(**pages[int(request.query.get("continue") or 0) // _PAGE])

    async def _collection(self, request):
        plural, query = request.match_info["plural"], request.query
        if "watch" in query:
            return await self._watch(request, plural)
        name = query.get("fieldSelector", "").removeprefix("metadata.name=")
        items = [item for key, item in self._objects[plural].items() if name in ("", key[1])]
        start, limit = int(query.get("continue") or 0), int(query.get("limit", len(items)))
        return web.Response(**await asyncio.to_thread(_page, items, start, self._revision, limit))

    async def _watch(self, request, topic):
        queue, response = asyncio.Queue(), web.StreamResponse()
        for revision, line in self._history[topic]:
            if revision > int(request.query["resourceVersion"]):
                queue.put_nowait(line)
        self._watchers[topic].add(queue)
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(int(request.query.get("timeoutSeconds", 3600)) - 2):
                    while True:
                        await response.write(await queue.get())
            while not queue.empty():
                await response.write(queue.get_nowait())
            await response.write(
                _line(b"BOOKMARK", encode({"metadata": {"resourceVersion": str(self._revision)}}))
            )
            await asyncio.sleep(2)
        self._watchers[topic].discard(queue)
        return response

    async def _event(self, _):
        self.writes["events"] += 1
        return _json({})

    def _find(self, request):
        place = request.match_info
        return self.get(place["plural"], place["namespace"], place["name"])

    async def _get(self, request):
        item = self._find(request)
        return _json(item or {}, 200 if item else 404)

    async def _delete(self, request):
        plural, item = request.match_info["plural"], self._find(request)
        if item:
            self._revision += 1
            item["metadata"]["resourceVersion"] = str(self._revision)
            del self._objects[plural][_key(item)]
            self._tell(plural, _line(b"DELETED", encode(item)))
        return _json({}, 200 if item else 404)

    async def _apply(self, request):
        body, place = decode(await request.read()), request.match_info
        current = self._find(request)
        if current and current["metadata"]["resourceVersion"] != body["metadata"]["resourceVersion"]:
            return _json({}, 409)
        item = current | {"status": body["status"]} if place["status"] else body
        item["metadata"] |= {
            "namespace": place["namespace"],
            "uid": item["metadata"].get("uid", place["name"]),
        }
        self.put(place["plural"], item)
        self.writes[place["plural"]] += place["plural"] != "leases"
        if place["plural"] == "propagationpolicies" and place["name"].startswith("smartprop-deployment"):
            self.policy_written_at.setdefault(item["spec"]["resourceSelectors"][0]["name"], time.monotonic())
            self.on_policy(item)
        return _json(item)


def _key(item):
    return item["metadata"].get("namespace", ""), item["metadata"]["name"]


def _json(value, status=200):
    return web.Response(body=encode(value), status=status, content_type="application/json")


def _line(action, content):
    return b'{"type":"%s","object":%s}\n' % (action, content)


def _page(items, start, revision, limit=_PAGE):
    following = str(start + limit) * (start + limit < len(items))
    metadata = encode({"resourceVersion": str(revision), "continue": following})
    body = b'{"metadata":%s,"items":[%s]}' % (metadata, b",".join(items[start : start + limit]))
    headers = {"Content-Type": "application/json"}
    if len(body) < _COMPRESSED_FROM:
        return {"body": body, "headers": headers}
    return {"body": gzip.compress(body, 1), "headers": headers | {"Content-Encoding": "gzip"}}
