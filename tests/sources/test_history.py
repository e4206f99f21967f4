"""What the history asks for and keeps. e2e/test_profiles.py checks the query on a real Prometheus."""

import pytest

from smartprop.sources.prometheus import history as module
from smartprop.sources.prometheus.client import Answer, Client, QueryError
from smartprop.sources.prometheus.endpoints import Endpoint
from smartprop.sources.prometheus.history import UsageHistory
from smartprop.sources.prometheus.queries import PART
from smartprop.workloads.workload import Ref

HOUR, NOW = 3600, 500_000 * 3600 + 1800
WEB = Ref("shop", "Deployment", "web")


class Server:
    def __init__(self):
        self.asked, self.queries, self.values = [], 0, {"web": "200"}
        self.fails_at, self.partial = None, False

    def query_range(self, promql, start, end, step):
        self.queries += 1
        if self.queries == self.fails_at:
            raise QueryError("Prometheus cannot be reached")
        times = range(start, end + 1, step)
        self.asked += times
        labels = {"namespace": "shop", "kind": "Deployment", PART: "cpu"}
        series = [
            {"metric": labels | {"workload": name}, "values": [[at, value] for at in times]}
            for name, value in self.values.items()
        ]
        return Answer(series, self.partial)


@pytest.fixture
def server(monkeypatch):
    server = Server()
    monkeypatch.setattr(Client, "query_range", server.query_range)
    return server


def history(days=7):
    return UsageHistory([Endpoint(url="http://127.0.0.1")], days)


def test_each_hour_is_asked_for_once(server):
    cache = history()
    first = cache.refresh(NOW)
    assert first.complete and first.profiles[WEB].hourly[0] == pytest.approx(200)
    at_start = server.queries
    assert cache.refresh(NOW + 60).profiles is first.profiles and server.queries == at_start
    cache.refresh(NOW + HOUR)
    assert server.queries == at_start + 1 and len(server.asked) == len(set(server.asked)) == 7 * 24 + 1


def test_a_failure_is_named_and_reading_resumes_where_it_stopped(server):
    cache, server.fails_at = history(), 3
    assert not cache.refresh(NOW).complete
    assert cache.problems == ["usage history is incomplete, since Prometheus cannot be reached"]
    assert cache.refresh(NOW + HOUR).complete and not cache.problems
    assert len(server.asked) == len(set(server.asked)) == 7 * 24


def test_a_partial_answer_is_used_unless_it_is_empty(server):
    server.partial = True
    assert history().refresh(NOW).profiles
    server.values = {}
    learned = history().refresh(NOW)
    assert not learned.complete and not learned.profiles


def test_a_profile_follows_the_workload_and_expires_with_it(server):
    cache = history(days=2)
    cache.refresh(NOW)
    server.values = {"web": "900"}
    assert cache.refresh(NOW + 48 * HOUR).profiles[WEB].hourly[0] == pytest.approx(900)
    server.values = {}
    assert not cache.refresh(NOW + 80 * HOUR).profiles


@pytest.mark.parametrize("value", ["NaN", "+Inf", "-5", "1e300", "many"])
def test_values_that_are_no_amounts_teach_nothing(server, value):
    server.values = {"web": value}
    assert not history().refresh(NOW).profiles


def test_the_cache_is_bounded(server, monkeypatch):
    monkeypatch.setattr(module, "MOST_WORKLOADS", 3)
    server.values = {f"web{number}": "1" for number in range(10)}
    assert len(history().refresh(NOW).profiles) == 3


def test_no_days_means_no_queries(server):
    assert history(days=0).refresh(NOW).complete and not server.queries


def test_a_look_with_no_news_leaves_the_planner_at_rest():
    history = UsageHistory([])
    assert history.refresh(1e9) is history.refresh(1e9 + 30)
