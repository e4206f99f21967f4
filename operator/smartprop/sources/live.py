"""Reads a live fleet once, for the commands that do not keep watching. Each function blocks."""

import asyncio
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from smartprop.api.errors import InputError
from smartprop.api.policy import Object
from smartprop.cluster.clusters import Cluster
from smartprop.cluster.members import Member
from smartprop.cluster.snapshot import Snapshot
from smartprop.kube.api_server import ApiError
from smartprop.kube.control_plane import ControlPlane
from smartprop.kube.discovery import Discovered, discover, selected_kinds, why_unread
from smartprop.kube.resources import CLUSTER_POLICY, POLICY, WATCHED, Kind
from smartprop.sources.member.collection import LISTS_AT_ONCE, read_once
from smartprop.sources.member.routes import MemberAccess, Routes
from smartprop.sources.prometheus.endpoints import Endpoint
from smartprop.sources.prometheus.history import UsageHistory
from smartprop.sources.prometheus.source import sources_for
from smartprop.sources.readings import Readings, node_names
from smartprop.workloads.registry import KindName

_HISTORY_SECONDS = 10


@dataclass(frozen=True)
class Sources:
    kubeconfig: Path
    access: MemberAccess
    endpoints: list[Endpoint]
    history_days: int = 0


@dataclass(frozen=True)
class Live:
    snapshot: Snapshot
    # Why some usage profiles could not be learned.
    history_problems: list[str]


def read_live(sources: Sources, also: Iterable[Object] = ()) -> Live:
    snapshot = read_control_plane(sources.kubeconfig, also)
    history = UsageHistory(sources.endpoints, sources.history_days)
    snapshot.learned = history.refresh(time.time(), seconds=_HISTORY_SECONDS, clusters=snapshot.clusters)
    readings = read_members(sources, snapshot)
    snapshot.members = {name: reading.member for name, reading in readings.items()}
    snapshot.now = time.time()
    return Live(snapshot, list(history.problems))


def read_control_plane(kubeconfig: Path, also: Iterable[Object] = ()) -> Snapshot:
    """`also` has policies that are not applied, whose kinds are looked up too."""

    async def read() -> Snapshot:
        api = ControlPlane(kubeconfig)
        try:
            return (await survey_control_plane(api, also))[0]
        except ApiError as error:
            raise InputError(str(error)) from None
        finally:
            await api.close()

    return asyncio.run(read())


async def survey_control_plane(api: ControlPlane, also: Iterable[Object] = ()) -> tuple[Snapshot, Discovered]:
    objects = [*await _listed(api, kind) for kind in WATCHED]
    names, unread = selected_kinds([*objects, *also]), dict[KindName, str]()
    found = await discover(api, {version for version, _ in names})
    snapshot = Snapshot(time.time(), {}, served=found.served, unread=unread).including(objects)
    unread |= {
        name: found.why_unwatched(name)
        for name in names & found.superseded.keys()
        if snapshot.adapters.of(*name)
    }
    for kind in found.workload_kinds(names, snapshot.adapters):
        try:
            snapshot.including((await api.list(kind))[0])
        except ApiError as error:
            unread[kind.api_version, kind.name] = why_unread(kind, error)
    return snapshot, found


async def _listed(api: ControlPlane, kind: Kind) -> list[Object]:
    """A fleet can be looked at before our CRDs are installed."""
    try:
        return (await api.list(kind))[0]
    except ApiError as error:
        if error.status == 404 and kind in (POLICY, CLUSTER_POLICY):
            return []
        raise


def read_members(sources: Sources, snapshot: Snapshot, every_source: bool = False) -> dict[str, Readings]:
    """A failure is the `problem` of a reading. Only `every_source` asks for what a plan would not use."""
    asked = {name: cluster for name, cluster in snapshot.clusters.items() if cluster.ready or every_source}
    listed = asyncio.run(_read_apis(sources, asked))
    known = {name: node_names(member) for name, member in listed.items() if not member.problem}
    surveyed = read_prometheus(sources.endpoints, snapshot, known, every_source)
    return {name: replace(surveyed.get(name, Readings()), api=listed.get(name)) for name in snapshot.clusters}


def read_prometheus(
    endpoints: list[Endpoint], snapshot: Snapshot, known: dict[str, set[str]], every_source: bool = False
) -> dict[str, Readings]:
    """`known` has the nodes of the clusters whose state another source gave."""
    asked = snapshot.clusters, list(snapshot.bindings.values()), known, () if every_source else known.keys()
    with ThreadPoolExecutor(len(endpoints) or 1) as threads:
        answers = threads.map(lambda source: source.survey(*asked), sources_for(endpoints))
        return {name: readings for answer in answers for name, readings in answer.items()}


async def _read_apis(sources: Sources, clusters: dict[str, Cluster]) -> dict[str, Member]:
    routes, turns = Routes(sources.kubeconfig, sources.access, naming=True), asyncio.Semaphore(LISTS_AT_ONCE)
    reachable = {name: route for name in clusters if (route := routes.to(name))}
    try:
        reads = (
            read_once(route, turns, clusters[name].may_serve_devices) for name, route in reachable.items()
        )
        members = await asyncio.gather(*reads)
    finally:
        await routes.close()
    return dict(zip(reachable, members, strict=True))
