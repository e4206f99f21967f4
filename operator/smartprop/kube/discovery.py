"""Asks Karmada's API server about the kinds that policies select."""

import contextlib
from collections.abc import Iterable

from smartprop.api.kinds import Served
from smartprop.api.policy import Object, Policy
from smartprop.kube.api_server import ApiError, ApiServer
from smartprop.workloads.registry import object_selectors


def selected_versions(policies: Iterable[Object]) -> set[str]:
    valid = (policy for policy in policies if isinstance(policy, Policy))
    return {selector["apiVersion"] for policy in valid for selector in object_selectors(policy.spec)}


async def discover(api: ApiServer, versions: set[str]) -> Served:
    """Only what the server lists is asked for, so no text of a user's reaches a path."""
    if not versions:
        return {}
    groups = (await api.request("GET", "/apis"))["groups"]
    paths = {
        item["groupVersion"]: f"/apis/{item['groupVersion']}"
        for group in groups
        for item in group["versions"]
    }
    paths["v1"] = "/api/v1"
    served: dict[str, dict[str, bool]] = {version: {} for version in versions - paths.keys()}
    for version in versions & paths.keys():
        # An aggregated API that is down leaves its kinds unknown.
        with contextlib.suppress(ApiError):
            resources = (await api.request("GET", paths[version], timeout=5))["resources"]
            served[version] = {
                item["kind"]: item["namespaced"] for item in resources if "/" not in item["name"]
            }
    return served
