"""Whether the kubeconfig's identity may do all that the operator does on Karmada."""

import asyncio
from typing import NamedTuple

from smartprop.cli.checks.check import Check, failed, passed
from smartprop.cli.output.printing import some
from smartprop.cluster.snapshot import Snapshot
from smartprop.controller.lease import NAME as LEASE
from smartprop.kube.api_server import ApiError
from smartprop.kube.control_plane import ControlPlane
from smartprop.kube.discovery import discover, selected_kinds
from smartprop.kube.resources import (
    BINDING,
    CLUSTER_POLICY,
    CLUSTER_PROPAGATION,
    INTERPRETERS,
    POLICY,
    PROPAGATION,
    WATCHED,
    WORKLOADS,
    Kind,
)
from smartprop.sources.member.rights import OPERATOR
from smartprop.workloads.indivisible import Indivisible

_APPLY = (
    "kubectl apply -k manifests/karmada on Karmada's API server. Its Role for the Lease must be in "
    "--lease-namespace"
)


class Right(NamedTuple):
    verb: str
    group: str
    resource: str
    namespace: str = ""
    name: str = ""

    def __str__(self) -> str:
        return f"{self.verb} {self.resource}" + f" in {self.namespace}" * bool(self.namespace)


def needed(lease_namespace: str) -> list[Right]:
    """What reading members takes is checked by reading them."""
    smart, generated = (POLICY, CLUSTER_POLICY), (PROPAGATION, CLUSTER_PROPAGATION)
    return [
        *(_on(kind, verb) for kind in WATCHED for verb in ("list", "watch")),
        *(_on(kind, "get") for kind in (*smart, *generated, BINDING, *WORKLOADS.values())),
        *(_on(kind, verb) for kind in generated for verb in ("create", "patch", "delete")),
        *(_on(kind, "patch", "/status") for kind in smart),
        Right("create", "events.k8s.io", "events"),
        *(
            Right(verb, "coordination.k8s.io", "leases", lease_namespace, LEASE)
            for verb in ("get", "create", "patch")
        ),
    ]


def _on(kind: Kind, verb: str, subresource: str = "") -> Right:
    return Right(verb, kind.group, kind.plural + subresource)


async def check_permissions(api: ControlPlane, lease_namespace: str) -> Check:
    wanted, who = needed(lease_namespace), await _identity(api)
    if lacking := await _lacking(api, wanted):
        other = f"give the operator's kubeconfig, or grant {who} what manifests/karmada grants {OPERATOR}"
        return failed("RBAC", f"{who} may not {some(lacking)}", _APPLY if who == OPERATOR else other)
    return passed("RBAC", f"{who} has all {len(wanted)} permissions")


async def check_operators_permissions(api: ControlPlane, lease_namespace: str) -> list[Check]:
    """An administrator's rights say nothing of the operator's, but let us ask about them."""
    if await _identity(api) == OPERATOR:
        return []
    wanted, title = needed(lease_namespace), "Operator's RBAC"
    try:
        lacking = await _lacking(api, wanted, OPERATOR)
    except ApiError as error:
        if error.status == 403:
            return []
        raise
    if lacking:  # The operator may run as somebody else.
        return [failed(title, f"{OPERATOR} may not {some(lacking)}", _APPLY, fatal=False)]
    return [passed(title, f"{OPERATOR} has all {len(wanted)} permissions")]


async def _lacking(api: ControlPlane, wanted: list[Right], user: str = "") -> list[str]:
    allowed = await asyncio.gather(*(_is_allowed(api, permission, user) for permission in wanted))
    return [str(permission) for permission, may in zip(wanted, allowed, strict=True) if not may]


async def check_selected_kinds(api: ControlPlane) -> list[Check]:
    """Each further kind of workload that a policy selects takes a rule of its own."""
    objects = [*(await api.list(kind))[0] for kind in (POLICY, CLUSTER_POLICY, *INTERPRETERS)]
    names, adapters = selected_kinds(objects), Snapshot(0, {}).including(objects).adapters
    found = await discover(api, {version for version, _ in names})
    return [await _check_kind(api, kind) for kind in found.workload_kinds(names, adapters)]


async def _check_kind(api: ControlPlane, kind: Kind) -> Check:
    verbs, role = ("get", "list", "watch"), f"smartprop-{kind.resource}"
    if all(await asyncio.gather(*(_is_allowed(api, _on(kind, verb)) for verb in verbs))):
        whole = issubclass(kind.model, Indivisible)
        return passed(kind.name, "goes whole to one cluster" if whole else "is divided among clusters")
    fix = (
        f"kubectl create clusterrole {role} --verb={','.join(verbs)} --resource={kind.resource} && "
        f"kubectl create clusterrolebinding {role} --clusterrole={role} "
        "--serviceaccount=kube-system:smartprop"
    )
    return failed(kind.name, f"a policy selects it, and {await _identity(api)} may not read it", fix)


async def _identity(api: ControlPlane) -> str:
    try:
        review = await api.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {"spec": {}})
    except ApiError:  # Kubernetes has it from 1.28.
        return "this identity"
    return str(review["status"]["userInfo"]["username"])


async def _is_allowed(api: ControlPlane, permission: Right, user: str = "") -> bool:
    """With no `user`, for the kubeconfig's own."""
    resource, _, subresource = permission.resource.partition("/")
    attributes = permission._asdict() | {"resource": resource, "subresource": subresource}
    path = f"/apis/authorization.k8s.io/v1/{'' if user else 'self'}subjectaccessreviews"
    spec = {"resourceAttributes": attributes} | ({"user": user} if user else {})
    review = await api.request("POST", path, {"spec": spec})
    return bool(review["status"]["allowed"])
