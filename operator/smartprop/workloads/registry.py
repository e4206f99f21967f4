"""The kinds that are placed. A policy sends any other kind to every eligible cluster."""

from smartprop.api.policy import Spec
from smartprop.api.schema import Json
from smartprop.workloads.kinds.deployment import Deployment
from smartprop.workloads.kinds.job import Job
from smartprop.workloads.kinds.stateful_set import StatefulSet
from smartprop.workloads.workload import Workload

_KINDS: tuple[type[Workload], ...] = (Deployment, StatefulSet, Job)

ADAPTERS = {(adapter.api_version.rpartition("/")[0], adapter.kind): adapter for adapter in _KINDS}
# Karmada names a binding by kind alone, and a pod's owner is read without its group.
BY_KIND = {adapter.kind: adapter for adapter in _KINDS}
BY_POD_OWNER = {adapter.pod_owner: adapter for adapter in _KINDS}


def adapter_for(api_version: str, kind: str) -> type[Workload] | None:
    return ADAPTERS.get((api_version.rpartition("/")[0], kind))


def object_selectors(spec: Spec) -> list[Json]:
    """Those for objects without replicas."""
    return [item for item in spec.selectors if not adapter_for(item["apiVersion"], item["kind"])]
