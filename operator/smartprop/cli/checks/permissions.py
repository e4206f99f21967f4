"""Whether the kubeconfig's identity may do all that the operator does on Karmada."""

import asyncio
from typing import NamedTuple

from smartprop.cli.checks.check import Check, failed, passed, some
from smartprop.controller.lease import NAME as LEASE
from smartprop.kube.api_server import ApiError
from smartprop.kube.control_plane import ControlPlane
from smartprop.kube.resources import BINDING, POLICY, PROPAGATION, WATCHED, WORKLOADS, Kind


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
    return [
        *(_on(kind, verb) for kind in WATCHED for verb in ("list", "watch")),
        *(_on(kind, "get") for kind in (POLICY, PROPAGATION, BINDING, *WORKLOADS.values())),
        *(_on(PROPAGATION, verb) for verb in ("create", "patch", "delete")),
        _on(POLICY, "patch", "/status"),
        Right("create", "events.k8s.io", "events"),
        *(
            Right(verb, "coordination.k8s.io", "leases", lease_namespace, LEASE)
            for verb in ("get", "create", "patch")
        ),
    ]


def _on(kind: Kind, verb: str, subresource: str = "") -> Right:
    return Right(verb, kind.api_version.rpartition("/")[0], kind.plural + subresource)


async def check_permissions(api: ControlPlane, lease_namespace: str) -> Check:
    wanted, who = needed(lease_namespace), await _identity(api)
    allowed = await asyncio.gather(*(_is_allowed(api, permission) for permission in wanted))
    if lacking := [str(permission) for permission, may in zip(wanted, allowed, strict=True) if not may]:
        fix = (
            "kubectl apply -k manifests/karmada on Karmada's API server, and use its ServiceAccount, "
            "kube-system/smartprop. Its Role for the Lease must be in --lease-namespace"
        )
        return failed("RBAC", f"{who} may not {some(lacking)}", fix)
    return passed("RBAC", f"{who} has all {len(wanted)} permissions")


async def _identity(api: ControlPlane) -> str:
    try:
        review = await api.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {"spec": {}})
    except ApiError:  # Kubernetes has it from 1.28.
        return "this identity"
    return str(review["status"]["userInfo"]["username"])


async def _is_allowed(api: ControlPlane, permission: Right) -> bool:
    resource, _, subresource = permission.resource.partition("/")
    attributes = permission._asdict() | {"resource": resource, "subresource": subresource}
    path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    review = await api.request("POST", path, {"spec": {"resourceAttributes": attributes}})
    return bool(review["status"]["allowed"])
