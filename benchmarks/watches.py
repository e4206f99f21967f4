"""What watching members costs: python -m benchmarks.watches [CLUSTERS]

A generated fleet is served over TLS by another process. Each cluster has 125 nodes and 1,500 pods.
"""

import asyncio
import contextlib
import json
import multiprocessing
import resource
import ssl
import sys
import tempfile
import time
from pathlib import Path

from aiohttp import web

from e2e.testbed import free_port, wait_for
from e2e.testbed.credentials import Credentials
from e2e.testbed.process import LOOPBACK, listening
from smartprop.controller.feed import Feed
from smartprop.controller.store import Store
from smartprop.fleet.clusters import ready_cluster
from smartprop.sources.kinds import CLUSTER
from smartprop.sources.live import Sources
from smartprop.sources.member_routes import MemberAccess

NODES, PODS, REPLICAS, QUIET_SECONDS = 125, 1500, 10, 60
# Replaced by the cluster's name, so that no two clusters share a workload.
HERE = "@cluster@"


def node(number):
    labels = {f"example.com/label-{index}": "value" for index in range(12)}
    metadata = {"name": f"{HERE}-{number}", "labels": labels | {"kubernetes.io/hostname": f"{HERE}-{number}"}}
    return {"metadata": metadata, "status": {"allocatable": {"cpu": "32", "memory": "128Gi", "pods": "110"}}}


def pod(number):
    """About 6 kB, as a Deployment's pods are."""
    app = f"{HERE}-app{number // REPLICAS}"
    unused = {f"f:field{index}": {".": {}, "f:name": {}, "f:value": {}} for index in range(80)}
    metadata = {
        "name": f"{app}-5d9c7b-{number}",
        "namespace": f"team{number // 100}",
        "creationTimestamp": "2026-01-01T00:00:00Z",
        "labels": {"app": app, "pod-template-hash": "5d9c7b"},
        "ownerReferences": [
            {
                "apiVersion": "apps/v1",
                "kind": "ReplicaSet",
                "name": f"{app}-5d9c7b",
                "uid": app,
                "controller": True,
            }
        ],
        "managedFields": [{"manager": "kubelet", "fieldsV1": unused}],
    }
    container = {
        "name": "main",
        "env": [{"name": f"SETTING_{index}", "value": "x" * 30} for index in range(20)],
        "resources": {"requests": {"cpu": f"{100 + number // REPLICAS}m", "memory": "256Mi"}},
    }
    spec = {"nodeName": f"{HERE}-{number % NODES}", "containers": [container]}
    return {"metadata": metadata, "spec": spec, "status": {"phase": "Running"}}


def pages(items):
    def page(start):
        metadata = {"resourceVersion": "1", "continue": str(start + 500) * (start + 500 < len(items))}
        return json.dumps({"metadata": metadata, "items": items[start : start + 500]})

    return {str(start or ""): page(start) for start in range(0, len(items) or 1, 500)}


def serve(port, credentials):
    lists = {"nodes": pages([*map(node, range(NODES))]), "pods": pages([*map(pod, range(PODS))])}

    async def answer(request):
        if "watch" not in request.query:
            page = lists.get(request.url.name, pages([]))[request.query["continue"]]
            return web.Response(text=page.replace(HERE, request.path.split("/")[5]))
        response = web.StreamResponse()
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            await asyncio.sleep(int(request.query["timeoutSeconds"]) - 2)
            await response.write(b'{"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "1"}}}\n')
        await asyncio.sleep(2)
        return response

    application, tls = web.Application(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    application.router.add_get("/{path:.*}", answer)
    tls.load_cert_chain(credentials.cert, credentials.key)
    web.run_app(application, host=LOOPBACK, port=port, ssl_context=tls, print=None)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


async def measure(kubeconfig, clusters):
    store = Store()
    for number in range(clusters):
        store.put(CLUSTER, ready_cluster(f"member{number}").model_copy(update={"resource_version": "1"}))
    before, started = peak_megabytes(), time.process_time()
    feed = Feed(Sources(kubeconfig, MemberAccess(), []), store, 2, 120)
    running = asyncio.create_task(feed.run())
    while any(member.problem for member in (await feed.members()).values()):
        await asyncio.sleep(1)
    print(f"{clusters * PODS} pods read in {time.process_time() - started:.1f} s of CPU")
    started = time.process_time()
    for _ in range(QUIET_SECONDS // 2):
        await asyncio.sleep(2)
        assert not any(member.problem for member in (await feed.members()).values())
    print(f"Quiet: {(time.process_time() - started) / QUIET_SECONDS:.1%} of a core")
    print(f"Peak memory: {peak_megabytes():.0f} MB, of which {before:.0f} MB before the first list")
    running.cancel()
    await asyncio.wait([running])


def main():
    with tempfile.TemporaryDirectory() as folder:
        credentials, port = Credentials(Path(folder) / "credentials"), free_port()
        server = multiprocessing.Process(target=serve, args=(port, credentials))
        server.start()
        try:
            wait_for(lambda: listening(port))
            kubeconfig = credentials.kubeconfig("fleet", f"https://{LOOPBACK}:{port}", {"token": "none"})
            asyncio.run(measure(kubeconfig, int(sys.argv[1]) if sys.argv[1:] else 100))
        finally:
            server.kill()


if __name__ == "__main__":
    main()
