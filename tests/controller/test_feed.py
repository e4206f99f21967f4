"""The feed against a fake member, with its waits shortened."""

import asyncio
import base64
import functools
import json
import logging
import time
from dataclasses import replace

import pytest

from smartprop.api.errors import InputError
from smartprop.cluster.clusters import ready_cluster
from smartprop.cluster.members import Member, Node
from smartprop.controller.feed import member_watch, member_watches
from smartprop.controller.feed.feed import Feed
from smartprop.controller.informers.store import Store
from smartprop.kube import list_watch
from smartprop.kube.api_server import load_configuration
from smartprop.kube.resources import CLUSTER
from smartprop.sources.live import Sources
from smartprop.sources.member.routes import READER, MemberAccess, member_access
from smartprop.sources.prometheus.endpoints import Endpoint
from smartprop.sources.prometheus.source import PrometheusSource
from tests.controller.fake_member import FakeMember, node, pod
from tests.devices import GPU, claim, device, device_class, resource_slice
from tests.kube.fake_karmada import until
from tests.mishaps.kubelet import raw_event

QUIET, RESTLESS = 120, 0.1


class Rig:
    """A feed of one cluster, `edge`, whose member has one node."""

    def __init__(self, folder):
        self.member, self.store, self.folder = FakeMember(), Store(), folder
        self.member.put("nodes", node("one"))
        self.task, self._revision = None, 0
        self.join("edge")

    def join(self, name, uid="first", version="v1.34.3"):
        self._revision += 1
        identity = {"uid": uid, "resource_version": str(self._revision), "kubernetes_version": version}
        self.store.put(CLUSTER, ready_cluster(name).model_copy(update=identity))

    def kubeconfig(self, file, *contexts, token="plain"):
        config = {
            "clusters": [{"name": "it", "cluster": {"server": str(self.member.server.make_url(""))}}],
            "users": [{"name": "it", "user": {"token": token}}],
            "contexts": [{"name": name, "context": {"cluster": "it", "user": "it"}} for name in contexts],
        }
        (self.folder / file).write_text(json.dumps(config | {"current-context": contexts[0]}))
        return self.folder / file

    async def start(self, max_data_age=QUIET, access=None, endpoints=(), token="plain"):
        karmada = self.kubeconfig("karmada", "karmada", token=token)
        sources = Sources(karmada, access or MemberAccess(), list(endpoints))
        self.feed = Feed(sources, self.store, 0.01, max_data_age)
        self.task = asyncio.create_task(self.feed.run())
        await until(lambda: self.feed.primed)
        return await self.shows(lambda member: True)

    async def shows(self, condition, name="edge"):
        async with asyncio.timeout(20):
            while not condition(member := (await self.feed.members())[name]):
                await asyncio.sleep(0.005)
        return member


def cpu(member):
    return sum(item.requested.get("cpu", 0) for item in member.nodes) / 1000


@pytest.fixture
def rig(tmp_path, monkeypatch):
    for module in (list_watch, member_watch, member_watches):
        monkeypatch.setattr(module, "SHORTEST_WATCH", 0.06)
    monkeypatch.setattr(member_watch, "FIRST_RETRY", 0.01)
    monkeypatch.setattr(member_watches, "_STRAGGLERS", 60)
    return Rig(tmp_path)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(member_watch, "BLIP", 0.05)


def served(test):
    @functools.wraps(test)
    def run(rig, **fixtures):
        async def serve():
            async with rig.member.server:
                try:
                    await test(rig, **fixtures)
                finally:
                    rig.task.cancel()
                    await asyncio.wait([rig.task])

        asyncio.run(serve())

    return run


@served
async def test_only_a_change_that_matters_wakes_the_loop_or_rebuilds_a_member(rig):
    for number in range(501):
        rig.member.put("pods", pod(f"web-{number}", "1m"))
    first = await rig.start()
    assert (first.source, cpu(first)) == ("memberApi", 0.501)

    rig.feed.changed.clear()
    # Longer than the client's buffer.
    rig.member.put("pods", pod("web-0", "1m", podIP="10.1.1.1", message="x" * 300_000))
    await asyncio.sleep(0.1)
    assert not rig.feed.changed.is_set()
    assert (await rig.feed.members())["edge"] is first

    rig.member.put("pods", pod("unreadable", "a lot"))
    rig.member.put("pods", pod("web-0", "1m", phase="Succeeded"))
    await until(rig.feed.changed.is_set)
    assert cpu((await rig.feed.members())["edge"]) == 0.5


@pytest.mark.parametrize("bookmarks", [True, False])
@served
async def test_data_is_newer_than_a_write_only_once_the_server_has_shown_it(rig, bookmarks):
    rig.member.bookmarks = bookmarks
    await rig.start()
    written_at = time.time()
    rig.member.put("pods", pod("web"))
    assert (await rig.shows(cpu)).observed_at < written_at

    rig.member.silent = True
    rig.member.put("pods", pod("unseen"))
    rig.feed.confirm_after(["edge"], written_at)
    await asyncio.sleep(0.1)
    assert (await rig.feed.members())["edge"].observed_at < written_at
    rig.member.silent = False
    assert cpu(await rig.shows(lambda member: member.observed_at > written_at)) == 2


@served
async def test_a_member_that_goes_quiet_stays_current_without_bookmarks(rig):
    await rig.start(RESTLESS)
    rig.member.put("pods", pod("web"))
    await rig.shows(cpu)

    def lists():
        """Events are listed again after a watch that ended late."""
        return sum("watch" not in item.query and item.url.name != "events" for item in rig.member.requests)

    before, later = lists(), time.time() + 0.2
    await rig.shows(lambda member: member.observed_at > later)
    assert lists() == before


@served
async def test_a_deletion_during_a_gap_is_found_with_no_empty_picture_between(rig):
    rig.member.put("pods", pod("stays"))
    rig.member.put("pods", pod("goes", 2))
    await rig.start()
    rig.member.delete("pods", "goes")
    rig.member.compact()
    assert cpu(await rig.shows(lambda member: cpu(member) != 3)) == 1


@served
async def test_a_silent_connection_is_given_up_and_later_taken_up_again(rig, impatient, monkeypatch):
    await rig.start(RESTLESS)
    await rig.shows(lambda member: member.nodes)
    with monkeypatch.context() as patch:
        patch.setattr(list_watch, "_PATIENCE", 0.05)
        asked = len(rig.member.requests)
        await until(lambda: len(rig.member.requests) > asked + 12)
        rig.member.refuse = lambda request: rig.member.silent and "watch" not in request.query and 503
        rig.member.silent = True
        assert not (await rig.shows(lambda member: member.problem)).nodes
    rig.member.put("pods", pod("meanwhile"))
    rig.member.silent = False
    assert cpu(await rig.shows(lambda member: not member.problem)) == 1


@pytest.mark.parametrize(("status", "problem"), [(403, "apply manifests/member"), (500, ""), (410, "")])
@served
async def test_a_member_is_planned_from_while_its_events_cannot_be_read(rig, status, problem):
    rig.member.put("events", raw_event("Job", "train", "FailedCreate", "no"))
    rig.member.refuse = lambda request: request.url.name == "events" and status
    member = await rig.start(RESTLESS)
    assert (
        member.nodes and problem in member.event_problem and not (member.complaints or member.device_problem)
    )
    later = time.time()
    assert not (await rig.shows(lambda member: member.observed_at > later)).problem
    rig.member.refuse = lambda request: None
    assert not (await rig.shows(lambda member: member.complaints)).event_problem


@served
async def test_a_member_does_not_wait_for_a_slow_list_of_events(rig, monkeypatch):
    monkeypatch.setattr("smartprop.sources.member.collection.EventCollection.patience", 0.01)
    rig.member.put("events", raw_event("Job", "train", "FailedCreate", "no"))
    rig.member.hanging = {"events"}
    member = await rig.start(RESTLESS)
    assert member.nodes and not member.complaints
    rig.member.hanging = set()
    await rig.shows(lambda member: member.complaints)


@served
async def test_events_are_listed_again_when_their_watch_has_expired(rig):
    rig.member.put("events", raw_event("Job", "train", "FailedCreate", "no"))
    await rig.start(RESTLESS)
    rig.member.put("events", raw_event("Job", "test", "FailedCreate", "no"))
    rig.member.compact()
    assert len((await rig.shows(lambda member: len(member.complaints) != 1)).complaints) == 2


@pytest.mark.parametrize("forbidden", ["resourcequotas", "pods?watch"])
@served
async def test_a_missing_permission_is_named_once_and_retried(rig, caplog, forbidden):
    caplog.set_level(logging.INFO, "smartprop")
    rig.member.refuse = lambda request: forbidden in request.path_qs and 403
    problem = (await rig.start()).problem
    assert problem.endswith("through Karmada's proxy: HTTP 403; apply manifests/member to the member")
    await until(lambda: sum(forbidden in request.path_qs for request in rig.member.requests) >= 3)
    assert caplog.messages == [f"edge: {problem}"]
    rig.member.refuse = lambda request: None
    await rig.shows(lambda member: member.nodes)


@served
async def test_prometheus_takes_over_only_when_it_has_caught_up(rig, impatient, monkeypatch):
    asked, scraped = [], Member(time.time(), [Node("one")])

    def read_state(_source, clusters, _bindings):
        asked.append(clusters)
        return {"edge": scraped}

    monkeypatch.setattr(PrometheusSource, "_read_state", read_state)
    monkeypatch.setattr(PrometheusSource, "_refresh_usage", lambda *_: None)
    await rig.start(endpoints=[Endpoint(url=str(rig.member.server.make_url("/unused")))])
    rig.member.put("pods", pod("web"))
    await rig.shows(cpu)
    await asyncio.sleep(0.05)
    asked.clear()
    await asyncio.sleep(0.05)
    assert not asked

    rig.member.refuse = lambda request: 503
    await until(lambda: len(asked) > 15)
    assert cpu((await rig.feed.members())["edge"]) == 1
    scraped = replace(scraped, observed_at=time.time())
    await rig.shows(lambda member: member.source == "prometheus" and not member.problem)
    rig.member.refuse = lambda request: None
    await rig.shows(lambda member: member.source == "memberApi")


@served
async def test_members_join_and_leave_and_a_context_wins_over_the_proxy(rig):
    contexts = rig.kubeconfig("members", "kind-edge")
    await rig.start(access=member_access(True, contexts, ["edge=kind-edge"]))
    rig.kubeconfig("members", "kind-edge", "late")
    for name in ("late", "far"):
        rig.join(name)
        await rig.shows(lambda member: member.nodes, name)
    proxied = {request.path.split("/")[5] for request in rig.member.requests if "/proxy/" in request.path}
    assert proxied == {"far"}

    rig.store.remove(CLUSTER, ("", "far"), 99)
    assert set(await rig.feed.members()) == {"edge", "late"}
    await until(
        lambda: (
            not any(
                item.transport
                for item in rig.member.requests
                if "/far/" in item.path and "watch" in item.query
            )
        )
    )
    rig.member.refuse = lambda request: "watch" not in request.query and 403
    rig.join("edge", uid="another")
    assert not (await rig.shows(lambda member: "403" in member.problem)).nodes


@pytest.mark.parametrize(
    ("subject", "acts_as"), [("system:serviceaccount:kube-system:smartprop", READER), ("a-person", None)]
)
@served
async def test_only_a_service_account_acts_as_the_reader(rig, subject, acts_as):
    claims = base64.urlsafe_b64encode(json.dumps({"sub": subject}).encode()).decode().rstrip("=")
    await rig.start(token=f"header.{claims}.signature")
    assert {request.headers.get("Impersonate-User") for request in rig.member.requests} == {acts_as}


@pytest.mark.parametrize(
    ("content", "renamed", "message"),
    [
        (None, [], "no such file"),
        ("token: [secret", [], "check its syntax"),
        ("contexts: [{name: a}]", ["edge"], "takes NAME=CONTEXT"),
        ("contexts: [{name: a}]", ["edge=b"], "has no context b"),
    ],
)
def test_a_bad_member_kubeconfig_is_named(tmp_path, content, renamed, message):
    if content:
        (tmp_path / "members").write_text(content)
    with pytest.raises(InputError, match=message) as refusal:
        member_access(True, tmp_path / "members", renamed)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("server", "proxied"), [("127.0.0.2:6443", True), ("127.0.0.1:6443", False), ("[::1]:6443", False)]
)
def test_the_proxy_variables_are_read_with_the_kubeconfig(tmp_path, monkeypatch, server, proxied):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", "127.0.0.1,::1")
    config = {
        "clusters": [{"name": "it", "cluster": {"server": f"https://{server}"}}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "users": [{"name": "it", "user": {"token": "plain"}}],
        "current-context": "it",
    }
    (tmp_path / "config").write_text(json.dumps(config))
    assert bool(asyncio.run(load_configuration(tmp_path / "config", "it")).proxy) == proxied


def with_gpus(rig):
    rig.member.put("deviceclasses", device_class())
    rig.member.put("resourceslices", resource_slice("one", device("a"), device("b")))


@served
async def test_devices_are_watched_once_a_member_is_new_enough(rig):
    with_gpus(rig)
    assert GPU not in (await rig.start()).nodes[0].allocatable
    assert not any("resource.k8s.io" in request.path for request in rig.member.requests)
    rig.join("edge", version="v1.36.0")
    await rig.shows(lambda member: member.nodes and member.nodes[0].allocatable.get(GPU) == 2)
    rig.member.put("resourceclaims", claim("one", "a"))
    await rig.shows(lambda member: member.nodes[0].requested[GPU] == 1)


@pytest.mark.parametrize(
    ("status", "sign"), [(403, "resourceclaims"), (403, "resourceclaims?watch"), (404, "resource.k8s.io")]
)
@served
async def test_a_member_that_refuses_its_devices_is_read_without_them(rig, status, sign):
    with_gpus(rig)
    rig.join("edge", version="v1.36.0")
    rig.member.refuse = lambda request: sign in request.path_qs and status
    await rig.start(RESTLESS)
    rig.member.put("pods", pod("web"))
    later = time.time() + 0.2
    member = await rig.shows(lambda member: cpu(member) == 1 and member.observed_at > later)
    assert (member.problem, GPU in member.nodes[0].allocatable) == ("", False)
    assert f"HTTP {status}" in member.device_problem
    rig.member.refuse = lambda request: None
    assert not (await rig.shows(lambda member: GPU in member.nodes[0].allocatable)).device_problem
