"""Runs the checks, as far as those before them let it."""

import asyncio
import time
from datetime import datetime

from smartprop.api.schema import Json
from smartprop.cli.checks.admission import check_admission
from smartprop.cli.checks.check import Check, failed, passed
from smartprop.cli.checks.members import check_member
from smartprop.cli.checks.permissions import (
    check_operators_permissions,
    check_permissions,
    check_selected_kinds,
)
from smartprop.cli.checks.scheduler import check_scheduler
from smartprop.cli.checks.schemas import check_crd, check_karmada
from smartprop.cluster.snapshot import Snapshot
from smartprop.controller.lease import LEASES
from smartprop.controller.lease import NAME as LEASE
from smartprop.kube.api_server import ApiError
from smartprop.kube.control_plane import ControlPlane
from smartprop.kube.resources import BINDING, CLUSTER, POLICY, PROPAGATION, WORKLOADS, Kind
from smartprop.sources.live import Sources, read_members

# Several renewals, and a margin for clocks that differ.
_LEASE_SILENCE = 60


def examine(sources: Sources, max_age: float, lease_namespace: str) -> list[Check]:
    checks: list[Check] = []
    try:
        snapshot = asyncio.run(_examine_karmada(sources, lease_namespace, checks))
    except ApiError as error:
        return [*checks, _unanswered(error)]
    if snapshot is None:
        return checks
    if not snapshot.clusters:
        return [*checks, failed("Members", "Karmada has none", "join one with karmadactl join")]
    readings = read_members(sources, snapshot, every_source=True)
    for name, cluster in sorted(snapshot.clusters.items()):
        checks += check_member(cluster, readings[name], time.time(), max_age)
        checks += check_scheduler(cluster, readings[name].member, snapshot)
    return checks


async def _examine_karmada(sources: Sources, lease_namespace: str, checks: list[Check]) -> Snapshot | None:
    """Adds to `checks`, and returns what reading the members takes, if this is Karmada."""
    api = ControlPlane(sources.kubeconfig)
    try:
        bindings, policies, ours = [await _openapi(api, kind) for kind in (BINDING, PROPAGATION, POLICY)]
        checks.append(check_karmada(bindings, policies))
        if bindings is None or policies is None:
            return None
        checks += [check_crd(ours), await check_permissions(api, lease_namespace)]
        kinds = [CLUSTER, BINDING]
        if all(check.result == "ok" for check in checks[-2:]):
            checks += await check_selected_kinds(api)
            kinds += WORKLOADS.values()
        checks += await check_operators_permissions(api, lease_namespace)
        checks.append(await check_admission(api))
        checks += await _check_operator(api, lease_namespace)
        return Snapshot(0, {}).including([*(await api.list(kind))[0] for kind in kinds])
    finally:
        await api.close()


async def _openapi(api: ControlPlane, kind: Kind) -> Json | None:
    """Discovery is asked first, since the document of a deleted CRD can linger."""
    try:
        served = await api.request("GET", f"/apis/{kind.api_version}")
        if any(resource["name"] == kind.plural for resource in served["resources"]):
            return await api.request("GET", f"/openapi/v3/apis/{kind.api_version}", timeout=60)
    except ApiError as error:
        if error.status != 404:
            raise
    return None


async def _check_operator(api: ControlPlane, namespace: str) -> list[Check]:
    try:
        lease = await api.get(LEASES, namespace, LEASE)
    except ApiError as error:
        if error.status == 403:  # Reported under RBAC.
            return []
        raise
    spec = lease.get("spec", {}) if lease else {}
    renewed = datetime.fromisoformat(spec["renewTime"]).timestamp() if "renewTime" in spec else 0
    if spec.get("holderIdentity") and time.time() - renewed < _LEASE_SILENCE:
        return [passed("Operator", f"{spec['holderIdentity']} leads")]
    fix = "start it, or read its log and its /readyz"
    return [failed("Operator", f"none holds the Lease {namespace}/{LEASE}", fix, fatal=False)]


def _unanswered(error: ApiError) -> Check:
    fixes = {
        0: "check the kubeconfig's server and CA, and that this machine can reach it",
        401: "the kubeconfig's credentials are wrong or have expired; make it again",
        403: "members were not checked; grant the missing permission",
    }
    fix = fixes.get(error.status, "check Karmada's API server and its aggregated API server")
    return failed("Connection", str(error), fix)
