"""Asks Karmada's API server about the kinds that policies select."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from smartprop.api.kinds import BUILT_IN, Served
from smartprop.api.policy import Object, Policy
from smartprop.api.propagation import Propagation
from smartprop.api.schema import Json
from smartprop.kube.api_server import ApiError, ApiServer
from smartprop.kube.resources import Kind
from smartprop.workloads.registry import Adapters, KindName, has_own_adapter
from smartprop.workloads.workload import Workload


@dataclass(frozen=True)
class Discovered:
    served: Served = field(default_factory=lambda: BUILT_IN)
    plurals: Mapping[KindName, str] = frozendict()
    # For a kind's other versions, the only one that Karmada watches.
    superseded: Mapping[KindName, str] = frozendict()

    def why_unwatched(self, name: KindName) -> str:
        preferred = self.superseded.get(name)
        return f"Karmada reads {name[1]} only as {preferred}. Write that apiVersion" if preferred else ""

    def kind_of(self, adapter: type[Workload]) -> Kind | None:
        """None unless it is namespaced, and this is the version that Karmada watches."""
        plural = self.plurals.get(name := (adapter.api_version, adapter.kind))
        if plural and name not in self.superseded and self.served[adapter.api_version][adapter.kind]:
            return Kind(adapter.api_version, adapter.kind, plural, adapter)
        return None

    def workload_kinds(self, names: Iterable[KindName], adapters: Adapters) -> list[Kind]:
        found = (self.kind_of(adapter) for name in sorted(names) if (adapter := adapters.of(*name)))
        return [kind for kind in found if kind]


def selected_kinds(objects: Iterable[Object]) -> set[KindName]:
    """Those that are not always watched. A generated policy keeps its workload's, for a move to be ended."""
    selectors: list[Json] = []
    for item in objects:
        if isinstance(item, Policy):
            selectors += item.spec.selectors
        elif isinstance(item, Workload):
            selectors.append(item.selector)
        elif isinstance(item, Propagation) and item.workload_selector:
            selectors.append(item.workload_selector)
    names = {(selector["apiVersion"], selector["kind"]) for selector in selectors}
    return {name for name in names if not has_own_adapter(*name)}


async def discover(api: ApiServer, versions: set[str]) -> Discovered:
    """Only what the server lists is asked for, so no text of a user's reaches a path."""
    if not versions:
        return Discovered()
    # Each group's versions come with the preferred one first.
    listed = [
        [item["groupVersion"] for item in group["versions"]]
        for group in (await api.request("GET", "/apis"))["groups"]
    ]
    groups = [group for group in (["v1"], *listed) if versions.intersection(group)]
    served: dict[str, dict[str, bool]] = {version: {} for version in versions.difference(*groups)}
    plurals, superseded = dict[KindName, str](), dict[KindName, str]()
    for group in groups:
        preferred: dict[str, str] = {}
        # An aggregated API that is down leaves its kinds unknown.
        with contextlib.suppress(ApiError):
            for version in group:
                path = "/api/v1" if version == "v1" else f"/apis/{version}"
                resources = (await api.request("GET", path, timeout=5))["resources"]
                resources = [item for item in resources if "/" not in item["name"]]
                served[version] = {item["kind"]: item["namespaced"] for item in resources}
                plurals |= {(version, item["kind"]): item["name"] for item in resources}
                superseded |= {
                    (version, kind): preferred[kind] for kind in served[version] if kind in preferred
                }
                preferred = dict.fromkeys(served[version], version) | preferred
    return Discovered({**BUILT_IN, **served}, plurals, superseded)


def why_unread(kind: Kind, error: ApiError) -> str:
    if error.status == 403:
        return f"smartprop may not read {kind.resource}. smartprop doctor prints the rule to add"
    return str(error).rstrip(".")
