"""Which kinds are workloads, and the adapter for each. Any other kind goes to every eligible cluster."""

from collections.abc import Iterable
from functools import cache

from smartprop.api.policy import Spec
from smartprop.api.schema import Json
from smartprop.workloads.custom.adapters import Composite, Counted, Scalable
from smartprop.workloads.custom.interpreters import Interpreter
from smartprop.workloads.custom.known import KNOWN, KnownKind
from smartprop.workloads.kinds.deployment import Deployment
from smartprop.workloads.kinds.job import Job
from smartprop.workloads.kinds.stateful_set import StatefulSet
from smartprop.workloads.workload import Workload

# These are always watched. Any other kind is watched while a policy selects it.
_KINDS: tuple[type[Workload], ...] = (Deployment, StatefulSet, Job)
_OWN = {(adapter.api_version.rpartition("/")[0], adapter.kind): adapter for adapter in _KINDS}
BY_KIND = {adapter.kind: adapter for adapter in _KINDS}
BY_POD_OWNER = {adapter.pod_owner: adapter for adapter in _KINDS}
# Owners of pods that no workload answers for.
NEVER_PLACED = "DaemonSet", "Node"

type KindName = tuple[str, str]


def has_own_adapter(api_version: str, kind: str) -> bool:
    return (api_version.rpartition("/")[0], kind) in _OWN


def may_have_pods(api_version: str, kind: str) -> bool:
    group = api_version.rpartition("/")[0]
    return "." in group or (group, kind) in KNOWN


class Adapters:
    def __init__(self, interpreters: Iterable[Interpreter] = ()) -> None:
        self._taught: dict[KindName, bool] = {}
        for interpreter in interpreters:
            for name, divides in interpreter.taught.items():
                self._taught[name] = divides or self._taught.get(name, False)
        self._found: dict[KindName, type[Workload] | None] = {}

    def of(self, api_version: str, kind: str) -> type[Workload] | None:
        if (api_version, kind) not in self._found:
            self._found[api_version, kind] = self._find(api_version, kind)
        return self._found[api_version, kind]

    def of_selector(self, selector: Json) -> type[Workload] | None:
        return self.of(selector["apiVersion"], selector["kind"])

    def workload_selectors(self, spec: Spec) -> list[Json]:
        return [item for item in spec.selectors if self.of_selector(item)]

    def object_selectors(self, spec: Spec) -> list[Json]:
        return [item for item in spec.selectors if not self.of_selector(item)]

    def _find(self, api_version: str, kind: str) -> type[Workload] | None:
        group, _, version = api_version.rpartition("/")
        if (group, kind) in _OWN or not may_have_pods(api_version, kind):
            return _OWN.get((group, kind))
        names = (api_version, kind), (f"{group}/*", kind), (f"*/{version}", kind), ("*/*", kind)
        taught = [self._taught[name] for name in names if name in self._taught]
        known = KNOWN.get((group, kind))
        if known and known.version not in ("", version) and not any(taught):
            known = KnownKind(Composite)
        if any(taught) and (known is None or known.divisible_if_taught):
            return _adapter(api_version, kind, KnownKind(Scalable))
        return _adapter(api_version, kind, known or KnownKind(Counted)) if known or taught else None


@cache
def _adapter(api_version: str, kind: str, known: KnownKind) -> type[Workload]:
    traits = {"api_version": api_version, "kind": kind, "read": staticmethod(known.read)}
    return type(kind, (known.base,), {"__module__": __name__, **traits})
