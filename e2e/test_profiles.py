"""Usage profiles, learned from a real Prometheus with days of history."""

import gzip
import re
import signal
import time
from itertools import accumulate

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from e2e.testbed import ApiError, Node, deployment, wait_for
from e2e.testbed.backfill import BackfilledPrometheus
from e2e.user import only
from smartprop.cluster.usage.hourly import USES
from smartprop.sources.prometheus.endpoints import Endpoint
from smartprop.sources.prometheus.history import UsageHistory
from smartprop.sources.prometheus.history_query import hourly_use
from smartprop.sources.prometheus.queries import PART
from smartprop.workloads.workload import Ref
from tests.shared import shared

DAY, HOUR, SCRAPE = 86400, 3600, 120


def hours_ago(first, last=0, now=None):
    now = now or int(time.time()) - 600
    return range(now - first * HOUR, now - last * HOUR + 1, SCRAPE)


def gauge(name, labels, times, value):
    return {"__name__": name, **labels}, [(at, value) for at in times]


def counter(name, labels, times, rate):
    totals = accumulate(SCRAPE * (rate(at - 1) if callable(rate) else rate) for at in times)
    return {"__name__": f"container_{name}_total", **labels}, list(zip(times, totals, strict=True))


def pod_history(namespace, pod, owner, times, cpu, kind="ReplicaSet", **more):
    """Labelled as in the kubelet's real scrapes: a parent cgroup, and the network on the sandbox."""
    labels = {"cluster": "member1", "namespace": namespace, "pod": pod, **more}
    app, disk = labels | {"container": "app"}, {"device": "/dev/vda"}
    return [
        gauge("kube_pod_owner", labels | {"owner_kind": kind, "owner_name": owner}, times, 1),
        gauge("container_memory_working_set_bytes", app, times, 2**28),
        counter("cpu_usage_seconds", app, times, cpu),
        counter("cpu_usage_seconds", labels, times, cpu),
        counter("fs_reads_bytes", app | disk, times, 15e6),
        counter("fs_writes_bytes", app | disk, times, 5e6),
        counter("network_receive_bytes", labels | {"interface": "eth0"}, times, 1e6),
        counter("network_transmit_bytes", labels | {"interface": "eth0"}, times, 2e6),
    ]


def busy_by_day(at):
    return 3 if 8 <= at // HOUR % 24 < 16 else 1


def test_history_gives_one_replicas_use_across_rollouts_clusters_and_scrapers(tmp_path):
    # A fixed time of day, since a day that is seen in part widens the margin.
    now = (int(time.time()) // DAY - 1) * DAY + 600
    days, first, second = hours_ago(48, 0, now), hours_ago(48, 20, now), hours_ago(20, 0, now)
    on_host = {"cluster": "member1", "namespace": "shop", "pod": "db-0", "host_network": "true"}
    history = [
        *pod_history("shop", "my-web-aaa-1", "my-web-aaa", first, busy_by_day),
        *pod_history("shop", "my-web-bbb-1", "my-web-bbb", second, busy_by_day),
        *pod_history("shop", "my-web-bbb-1", "my-web-bbb", second, busy_by_day, replica="second"),
        *pod_history("shop", "my-web-bbb-1", "my-web-bbb", second, busy_by_day, cluster="member-2.eu"),
        *pod_history("shop", "db-0", "db", days, 0.25, "StatefulSet"),
        *pod_history("shop", "db-1", "db", days, 0.75, "StatefulSet"),
        *(gauge("kube_pod_info", on_host | {"pod": pod}, days, 1) for pod in ("db-0", "db-1")),
        *pod_history("shop", "db-0", "db", days, 9, "StatefulSet", cluster="no-member"),
        *pod_history("shop", "young-ccc-1", "young-ccc", hours_ago(10, 0, now), 1),
    ]
    with BackfilledPrometheus(tmp_path, [], history) as prometheus:
        cache = UsageHistory([Endpoint(url=prometheus.url)], days=3)
        learned = cache.refresh(now, clusters=["member1", "member-2.eu"])

    web, db = Ref("shop", "Deployment", "my-web"), Ref("shop", "StatefulSet", "db")
    assert learned.complete and set(learned.profiles) == {web, db}
    cpu, *rest = learned.profiles[web].hourly
    # Before Prometheus 3 an hour includes the last sample of the hour before.
    assert cpu == pytest.approx([1000 * busy_by_day(hour * HOUR) for hour in range(24)], rel=0.16)
    assert np.mean(rest, axis=1) == pytest.approx([2**28, 20e6, 3e6], rel=0.03)
    expected = [500, 2**28, 20e6, np.nan]
    assert learned.profiles[db].hourly.max(axis=1) == pytest.approx(expected, rel=0.03, nan_ok=True)


def test_the_query_reads_the_labels_of_real_scrapes(tmp_path):
    folder, times = shared("data/captures/k8s-1.35"), hours_ago(1)
    text = (folder / "kube-state-metrics.prom").read_text()
    text += gzip.decompress((folder / "cadvisor.prom.gz").read_bytes()).decode()
    query, history = hourly_use(None), []
    for sample in (item for family in text_string_to_metric_families(text) for item in family.samples):
        if sample.name in query:
            # Each counter gains its captured value every second.
            growing = sample.name.endswith("_total")
            values = [(at, sample.value * (at - times[0] if growing else 1)) for at in times]
            history.append(
                ({"__name__": sample.name} | {k: v for k, v in sample.labels.items() if v}, values)
            )
    with BackfilledPrometheus(tmp_path, [], history) as prometheus:
        answer = prometheus.query(query)

    found = {labels[PART]: value for labels, value in answer if labels["workload"] == "metrics-server"}
    assert set(found) == set(USES) and found["cpu"] > 0 and found["network"] > 0
    captured = re.findall(
        r'(?m)^container_memory_working_set_bytes\{container="metrics-server".*\} (\S+)', text
    )
    assert found["memory"] == pytest.approx(np.mean([float(value) for value in captured]))


def test_a_learned_profile_is_shown_and_keeps_a_neighbour_away(bed, start, user, tmp_path):
    """By requests member1 is the emptier. Its one pod asks for 1 CPU, and uses 3 by day."""
    bed.set_fleet({"member1": [Node(4, 64)], "member2": [Node(4, 64)]})
    history = pod_history(user.namespace, "web-aaa-1", "web-aaa", hours_ago(50), busy_by_day)
    targets = [member.exporter.target(cluster=name) for name, member in bed.members.items()]
    with BackfilledPrometheus(tmp_path, targets, history) as prometheus:
        blind = start(None, "--prometheus-url", prometheus.url, "--history-days", "0")
        user.deploy({"member1": 1}, placement=only("member1"))
        user.deploy({"member2": 2}, "other", placement=only("member2"))
        user.apply(deployment("trial", 1, 1))
        user.policy("trial", mode="Recommend")
        wait_for(lambda: user.status("trial")["split"], equals="member1=1")
        assert user.status()["workloads"][0]["profile"] == {"origin": "Requests"}
        blind.process.signal(signal.SIGTERM)
        wait_for(lambda: blind.process.running, equals=False)

        start(None, "--prometheus-url", prometheus.url)
        shown = wait_for(lambda: user.status()["workloads"][0]["profile"], until=lambda item: "cpu" in item)
        assert (shown["origin"], shown["memory"], shown["disk"]) == ("Learned", "256Mi", "20M")
        assert [percent > 80 for percent in shown["hourlyPercent"]] == [8 <= hour < 16 for hour in range(24)]
        user.deploy({"member2": 1}, "neighbour")


def test_the_api_server_checks_a_declared_profile(user):
    user.policy(profile={"cpu": 2, "memory": "1.5Gi", "disk": "80M", "hourlyPercent": [50] * 24})
    for wrong, cause in [({"cpu": "lots"}, "must be a quantity"), ({"hourlyPercent": [1]}, "at least 24")]:
        with pytest.raises(ApiError, match=cause):
            user.policy(profile=wrong)
