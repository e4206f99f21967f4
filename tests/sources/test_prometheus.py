"""Answers and credentials that a real Prometheus on the test bed cannot be made to give or check."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from smartprop.api.errors import InputError
from smartprop.cluster.clusters import Cluster, ready_cluster
from smartprop.sources.prometheus.endpoints import Endpoint, endpoints_from
from smartprop.sources.prometheus.queries import NODE_METRICS, PART, POD_METRICS, SCRAPED
from smartprop.sources.prometheus.source import PrometheusSource, slowdown
from smartprop.workloads.binding import Binding
from tests.shared import members_in


def answer(cpu="4", **more):
    def series(part, value, **labels):
        return {"metric": {"cluster": "a", PART: part, **labels}, "value": [0, value]}

    result = [series(SCRAPED + name, "-1") for name in NODE_METRICS]
    result.append(series("allocatable", cpu, node="n", resource="cpu"))
    return json.dumps({"data": {"result": result}, **more})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.queries.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers))
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.body, server.seen = 200, answer(), []
        server.queries = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def source(server, **settings):
    return PrometheusSource(Endpoint(url=f"http://127.0.0.1:{server.server_port}", **settings), set())


def problems(source, *names):
    return [
        member.problem
        for member in members_in(source, {name: ready_cluster(name) for name in names}).values()
    ]


def test_a_rotated_token_and_the_tenant_are_sent_and_the_query_is_not_in_the_url(server, tmp_path):
    token = tmp_path / "token"
    token.write_text("first\n")
    reader = source(server, token_file=token, tenant="team-a")
    for expected in ("first", "second"):
        assert problems(reader, "a") == [""]
        path, headers = server.seen[-1]
        assert (path, headers["Authorization"], headers["X-Scope-OrgID"]) == (
            "/api/v1/query",
            f"Bearer {expected}",
            "team-a",
        )
        token.write_text("second\r\n", encoding="utf-8-sig")


def test_no_credential_reaches_a_problem(server, tmp_path):
    token = tmp_path / "token"
    token.write_text("hunter2")
    server.status, server.body = 403, "bad token hunter2"
    assert problems(source(server, token_file=token), "a") == [
        "Prometheus answered HTTP 403; check the credentials and the tenant"
    ]
    token.write_text("hunter2\nhunter2")
    assert problems(source(server, token_file=token), "a") == [
        "a credentials file for Prometheus is unreadable or malformed"
    ]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (answer("NaN"), "NaN"),
        (answer("+Inf"), "no amount"),
        (answer("-1"), "no amount"),
        (answer(warnings=["store down"]), "partial"),
        ("<html>Sign in</html>", "not Prometheus's"),
    ],
    ids=range(5),
)
def test_an_answer_that_cannot_be_trusted_is_named(server, body, cause):
    server.body = body
    assert cause in problems(source(server), "a")[0]


def counted(nodes, **allocated):
    return Cluster(name="a", node_summary={"totalNum": nodes}, allocated=allocated)


@pytest.mark.parametrize("sign", [{"warnings": ["an unrelated store is down"]}, {"isPartial": True}])
def test_a_partial_answer_counts_where_karmadas_summary_bears_it_out(server, sign):
    server.body = answer(**sign)
    assert members_in(source(server), {"a": counted(1)})["a"].problem == ""
    assert "1 of the 2 nodes" in members_in(source(server), {"a": counted(2)})["a"].problem
    assert "partial" in problems(source(server), "a")[0]


def test_too_few_nodes_are_doubted_once_a_scrape_has_had_time_to_show_them(server, monkeypatch):
    assert "1 of the 100 nodes" in members_in(source(server), {"a": counted(100)})["a"].problem
    reader = source(server)
    whole = members_in(reader, {"a": counted(1)})["a"]
    assert members_in(reader, {"a": counted(100)})["a"].observed_at == whole.observed_at
    monkeypatch.setattr(time, "time", lambda: whole.observed_at + 70)
    assert members_in(reader, {"a": counted(100)})["a"].problem


def test_a_server_that_evaluates_in_the_past_gives_data_of_that_age(server):
    server.body = answer().replace('[0, "-1"]', '[1000, "965"]')
    assert members_in(source(server), {"a": counted(1)})["a"].observed_at <= time.time() - 35


def test_a_cluster_at_zero_nodes_needs_no_node_series(server):
    result = [{"metric": {"cluster": "a", PART: SCRAPED + name}, "value": [1, "0"]} for name in POD_METRICS]
    server.body = json.dumps({"data": {"result": result}})
    assert members_in(source(server), {"a": counted(0)})["a"].problem == ""


def test_no_pod_series_is_a_gap_where_karmada_counts_pods(server):
    busy = Cluster(name="a", allocated={"pods": 3, "cpu": 1})
    assert "kube_pod_container_resource_requests" in members_in(source(server), {"a": busy})["a"].problem


def bindings(count):
    targets = [{"name": "a", "replicas": 1}]
    return [
        Binding(name=f"app{n}", kind="Deployment", resource_name=f"app{n}", split=targets)
        for n in range(count)
    ]


def test_pods_that_are_only_assigned_need_no_series_yet(server):
    busy = {"a": Cluster(name="a", allocated={"pods": 3})}
    assert members_in(source(server), busy, bindings(2))["a"].problem
    assert not members_in(source(server), busy, bindings(3))["a"].problem


def test_the_queries_are_the_same_for_any_number_of_workloads_and_clusters(server):
    def queries(workloads, *clusters):
        server.queries = []
        members_in(source(server), {name: ready_cluster(name) for name in clusters}, bindings(workloads))
        return server.queries

    few = queries(1, "a")
    assert len(few) == 3
    assert queries(500, *"abcdefgh") == few


def test_only_a_large_fleet_is_asked_less_often():
    fleets = ([Cluster(name="a", node_summary={"totalNum": nodes})] * 10 for nodes in (5, 400, 50_000))
    assert list(map(slowdown, fleets)) == [1, 2, 6]


@pytest.mark.parametrize(
    ("urls", "settings", "cause"),
    [
        (["prometheus:9090"], {}, "must start with http"),
        (["http://me:hunter2@127.0.0.1"], {}, "must hold no credentials"),
        (["http://127.0.0.1"], {"cluster_label": 'a) or vector(1) #"'}, "clusterLabel"),
        (["http://127.0.0.1"], {"tenant": "a\r\nX-Other: b"}, "tenant"),
        (["http://127.0.0.1"], {"username": "me"}, "both a username and a password file"),
        (["a=http://127.0.0.1:1", "a=http://127.0.0.1:2"], {}, "one Prometheus"),
    ],
)
def test_bad_settings_are_refused(urls, settings, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        endpoints_from(urls, None, settings)
    assert "hunter2" not in str(refusal.value)
