"""Removes Karmada's claim marks, so that it matches each object afresh, and waits for the result."""

import asyncio
import time
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from smartprop.api.errors import InputError
from smartprop.api.schema import Json, pruned
from smartprop.kube.api_server import ApiError
from smartprop.kube.control_plane import ControlPlane
from smartprop.kube.discovery import Discovered
from smartprop.kube.resources import Kind
from smartprop.offline.adopt.checks import NO_STANDBY, Adoption, Candidate
from smartprop.sources.live import survey_control_plane
from smartprop.workloads.registry import BY_KIND, has_own_adapter
from smartprop.workloads.workload import CLAIM, CLUSTER_CLAIM

_MARKS = {
    "labels": (
        "propagationpolicy.karmada.io/permanent-id",
        "clusterpropagationpolicy.karmada.io/permanent-id",
    ),
    "annotations": (CLAIM, "propagationpolicy.karmada.io/namespace", CLUSTER_CLAIM),
}
# So that the content of a Secret is never sent to us.
_METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
# How long to wait for the operator's standby policies, and for Karmada to make no further claim.
_STANDBY_SECONDS, _CLAIM_SECONDS = 10, 60


def adopt(kubeconfig: Path, namespace: str, *, dry_run: bool, duplicated: bool) -> list[Candidate]:
    """Those that have no obstacle were taken, or in a dry run would be."""

    async def run() -> list[Candidate]:
        api = ControlPlane(kubeconfig)
        try:
            candidates, found = await _candidates(api, namespace, duplicated)
            return await _Claims(api, found).take(candidates, dry_run=dry_run)
        except ApiError as error:
            raise InputError(str(error)) from None
        finally:
            await api.close()

    return asyncio.run(run())


async def _candidates(
    api: ControlPlane, namespace: str, duplicated: bool
) -> tuple[list[Candidate], Discovered]:
    deadline = time.monotonic() + _STANDBY_SECONDS
    while True:
        snapshot, found = await survey_control_plane(api)
        if namespace not in snapshot.namespaces:
            raise InputError(f"there is no namespace {namespace}")
        adoption = Adoption(snapshot, namespace, duplicated=duplicated)
        if not adoption.policies:
            raise InputError(f"no smart policy is in force in {namespace}. Write one with smartprop convert")
        selected = {
            (each["apiVersion"], each["kind"])
            for policy in adoption.policies
            for each in policy.spec.selectors
        }
        if causes := [cause for name, cause in snapshot.unread.items() if name in selected]:
            raise InputError(causes[0])
        candidates = adoption.candidates()
        if all(each.obstacle != NO_STANDBY for each in candidates) or time.monotonic() > deadline:
            return candidates, found
        await asyncio.sleep(1)


class _Claims:
    def __init__(self, api: ControlPlane, found: Discovered) -> None:
        self._api, self._found = api, found

    async def take(self, candidates: list[Candidate], *, dry_run: bool) -> list[Candidate]:
        released = [outcome for each in candidates if (outcome := await self._release(each, dry_run))]
        return (
            released
            if dry_run
            else [each if each.obstacle else await self._confirmed(each) for each in released]
        )

    async def _release(self, candidate: Candidate, dry_run: bool) -> Candidate | None:
        """None if it is gone, or turns out not to be selected."""
        try:
            metadata = await self._metadata(candidate)
            picks = (
                each.picks(candidate.ref.name, metadata.get("labels", {})) for each in candidate.picked_by
            )
            if candidate.picked_by and not any(picks):
                return None
            if not (candidate.obstacle or dry_run):
                patch, content = _without_marks(candidate, metadata), "application/json-patch+json"
                await self._api.request("PATCH", self._path(candidate), patch, content, accept=_METADATA_ONLY)
        except ApiError as error:
            cause = (
                "it has changed since it was checked. Run adopt again" if error.status == 422 else str(error)
            )
            return None if error.status == 404 else replace(candidate, obstacle=cause)
        return candidate

    async def _confirmed(self, candidate: Candidate) -> Candidate:
        deadline = time.monotonic() + _CLAIM_SECONDS
        while time.monotonic() < deadline:
            claims = (await self._metadata(candidate)).get("annotations", {})
            if claims.get(CLAIM, "").startswith(("smartprop-", "smartprop.")):
                return candidate
            if taker := claims.get(CLAIM) or claims.get(CLUSTER_CLAIM):
                return replace(candidate, obstacle=f"it was released, and Karmada gave it to {taker}")
            await asyncio.sleep(0.2)
        return replace(candidate, obstacle="it was released, and Karmada has not claimed it yet")

    async def _metadata(self, candidate: Candidate) -> Json:
        return dict(
            (await self._api.request("GET", self._path(candidate), accept=_METADATA_ONLY))["metadata"]
        )

    def _path(self, candidate: Candidate) -> str:
        version, kind, name = (candidate.selector[field] for field in ("apiVersion", "kind", "name"))
        plural = (
            BY_KIND[kind].plural
            if has_own_adapter(version, kind)
            else self._found.plurals.get((version, kind))
        )
        if not plural:
            raise ApiError(404, f"{kind} is not served")
        return Kind(version, kind, plural).path(candidate.ref.namespace, quote(name))


def _without_marks(candidate: Candidate, metadata: Json) -> list[Json]:
    """Its status changes all the time, so the fence is its generation and not its revision."""
    fence = pruned({"uid": candidate.uid, "generation": candidate.generation})
    marks = (
        f"{part}/{key.replace('/', '~1')}"
        for part, keys in _MARKS.items()
        for key in keys
        if key in metadata.get(part, ())
    )
    return [
        *({"op": "test", "path": f"/metadata/{name}", "value": value} for name, value in fence.items()),
        *({"op": "remove", "path": f"/metadata/{mark}"} for mark in marks),
    ]
