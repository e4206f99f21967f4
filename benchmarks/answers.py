"""What reading a large fleet from Prometheus costs: python -m benchmarks.answers

Another process, a mock, serves the answer for 100 clusters, 12,500 nodes and 5,000 workloads of 30 pods.
"""

import multiprocessing
import resource
import time

from aiohttp import web
from msgspec.json import encode

from benchmarks.mock_fleet import NAMESPACES, SHARE, SPREAD
from benchmarks.mock_objects import REVISION
from e2e.testbed import free_port, wait_for
from e2e.testbed.process import LOOPBACK, listening
from smartprop.cluster.clusters import ready_cluster
from smartprop.sources.prometheus import queries
from smartprop.sources.prometheus.endpoints import Endpoint
from smartprop.sources.prometheus.source import PrometheusSource

CLUSTERS, NODES, WORKLOADS = [f"member{number}" for number in range(100)], 125, 5000
AMOUNTS = {"cpu": 32, "memory": 2**37, "pods": 110, "ephemeral_storage": 2**36}


def nodes_of(cluster):
    return [f"{cluster}-node{number}" for number in range(NODES)]


def state(cluster):
    ages = (*queries.NODE_METRICS, *queries.POD_METRICS, queries.REQUESTS_METRIC, queries.REPLICA_SET_METRIC)
    yield from ((queries.SCRAPED + name, 1767225599, {}) for name in ages)
    nodes = nodes_of(cluster)
    for node in nodes:
        yield from (("allocatable", AMOUNTS[name], {"node": node, "resource": name}) for name in AMOUNTS)
        yield from (("requested", 4, {"node": node, "resource": name}) for name in ("cpu", "memory"))
        yield from (
            (part, value, {"node": node}) for part, value in (("ready", 1), ("cordoned", 0), ("pods", 12))
        )
        yield "labels", 1, {"node": node, "label_zone": "east", "label_pool": "general"}
    for number in range(WORKLOADS * SPREAD // len(CLUSTERS)):
        yield from workload(number, [nodes[(number * SHARE + pod) % NODES] for pod in range(SHARE)])


def workload(number, nodes):
    namespace, replica_set = f"team{number % NAMESPACES}", f"app{number}-{REVISION}"
    owner = {"namespace": namespace, "owner_kind": "ReplicaSet", "owner_name": replica_set}
    yield from (("bound", 1, owner | {"node": node}) for node in nodes)
    yield from (("size", 1, owner | {"resource": name}) for name in ("cpu", "memory"))
    yield "created", 1767225600, owner
    yield "deployment", 1, {"namespace": namespace, "replicaset": replica_set, "owner_name": f"app{number}"}


def usage(cluster):
    for node in nodes_of(cluster):
        yield from ((part, 3, {"instance": f"{node}:9100"}) for part in ("cpu", "memory"))
        yield "hostname", 1, {"instance": f"{node}:9100", "nodename": node}
        yield "address", 1, {"node": node, "internal_ip": "10.0.0.7"}


def answer(series_of):
    result = [
        {"metric": {"cluster": cluster, queries.PART: part, **labels}, "value": [1767225600.123, str(value)]}
        for cluster in CLUSTERS
        for part, value, labels in series_of(cluster)
    ]
    body = encode({"status": "success", "data": {"resultType": "vector", "result": result}})
    print(
        f"The answer for {series_of.__name__} has {len(result)} series in {len(body) / 2**20:.0f} MiB",
        flush=True,
    )
    return body


def serve(port):
    bodies = {True: answer(usage), False: answer(state)}

    async def respond(request):
        return web.Response(body=bodies["node_cpu_seconds_total" in await request.text()])

    application = web.Application()
    application.router.add_post("/api/v1/query", respond)
    web.run_app(application, host=LOOPBACK, port=port, print=None)


def peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(title, port, watched):
    source, before = PrometheusSource(Endpoint(url=f"http://{LOOPBACK}:{port}"), set()), peak_mib()
    clusters, started = {name: ready_cluster(name) for name in CLUSTERS}, time.process_time()
    readings = source.survey(clusters, (), watched, watched).values()
    print(
        f"{title}: {time.process_time() - started:.2f} s of CPU, peak memory up {peak_mib() - before:.0f} MiB"
    )
    assert all(len(each.usage.nodes) == NODES for each in readings)
    assert watched or all(len(each.prometheus.nodes) == NODES for each in readings)


def main():
    port = free_port()
    server = multiprocessing.Process(target=serve, args=(port,))
    server.start()
    try:
        wait_for(lambda: listening(port), 120)
        measure("Usage alone, with members watched", port, {name: set(nodes_of(name)) for name in CLUSTERS})
        measure("State and usage", port, {})
    finally:
        server.kill()


if __name__ == "__main__":
    main()
