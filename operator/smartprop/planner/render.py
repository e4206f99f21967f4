"""The PropagationPolicies that we write."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from smartprop.api.memory import ANNOTATION, Memory, Split
from smartprop.api.policy import API_VERSION, KIND, Policy
from smartprop.api.propagation import COMPANION, MANAGED_LABEL, TOLERATE_ALL, Propagation, generated_name
from smartprop.api.schema import Json
from smartprop.api.selectors import API_VERSIONS
from smartprop.fleet.workloads import Ref

_DIVIDED = {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"}
# What Karmada fills in, and every other field that it has.
_DEFAULTS = {"preemption": "Never", "conflictResolution": "Abort", "schedulerName": "default-scheduler"}
_FIELDS = {
    *_DEFAULTS,
    *(
        "resourceSelectors",
        "placement",
        "priority",
        "propagateDeps",
        "dependentOverrides",
        "schedulePriority",
    ),
    *("suspension", "failover", "activationPreference", "preserveResourcesOnDeletion"),
}


def weighted(policy: Policy, ref: Ref, weights: Split, memory: Memory, *, suspended: bool) -> Json:
    body = _for_workload(policy, ref, weights, memory)
    rules = [{"targetCluster": {"clusterNames": [name]}, "weight": weights[name]} for name in sorted(weights)]
    body["spec"]["placement"]["replicaScheduling"]["weightPreference"] = {"staticWeightList": rules}
    if suspended:
        body["spec"]["suspension"] = {"dispatching": True}
    elif memory.step and memory.step.held:
        body["spec"]["suspension"] = {"dispatchingOnClusters": {"clusterNames": [memory.step.held]}}
    return body


def pinned(policy: Policy, ref: Ref, weights: Split, memory: Memory) -> Json:
    """A Job's policy belongs to the Job: it goes with it, and outlives the smart policy."""
    body = weighted(policy, ref, weights, memory, suspended=False)
    owner = {"apiVersion": API_VERSIONS[ref.kind], "kind": ref.kind, "name": ref.name, "uid": memory.uid}
    body["metadata"]["ownerReferences"] = [owner]
    return body


def reservation(policy: Policy, ref: Ref, clusters: Iterable[str]) -> Json:
    """Claims a workload before any other policy can, and sends it nowhere."""
    body = _for_workload(policy, ref, clusters, Memory())
    body["spec"]["suspension"] = {"dispatching": True}
    return body


def companion(policy: Policy, clusters: Iterable[str]) -> Json:
    """Divided has no effect on objects without replicas, and does not multiply a kind that has some."""
    selectors = [item.to_json() for item in policy.spec.resource_selectors if not item.picks_workloads]
    body = _policy(policy, generated_name(COMPANION, policy.name), selectors, clusters)
    if any(selector["kind"] == "ServiceImport" for selector in selectors):
        body["spec"]["propagateDeps"] = True  # Karmada's webhook insists.
    return body


def _for_workload(policy: Policy, ref: Ref, clusters: Iterable[str], memory: Memory) -> Json:
    selector = {"apiVersion": API_VERSIONS[ref.kind], "kind": ref.kind, "name": ref.name}
    body = _policy(policy, generated_name(ref.kind, ref.name), [selector], clusters)
    body["metadata"]["annotations"] = {ANNOTATION: memory.to_annotation()}
    return body


def _policy(policy: Policy, name: str, selectors: list[Json], clusters: Iterable[str]) -> Json:
    metadata: Json = {"name": name, "namespace": policy.namespace, "labels": dict(MANAGED_LABEL)}
    if policy.uid:
        owner = {"apiVersion": API_VERSION, "kind": KIND, "name": policy.name, "uid": policy.uid}
        metadata["ownerReferences"] = [owner | {"controller": True}]
    passed_on = {
        "priority",
        "propagate_deps",
        "conflict_resolution",
        "dependent_overrides",
        "schedule_priority",
    }
    spec = policy.spec.model_dump(include=passed_on, by_alias=True, exclude_defaults=True)
    spec["resourceSelectors"] = [selector | {"namespace": policy.namespace} for selector in selectors]
    spec["placement"] = {
        "clusterAffinity": {"clusterNames": sorted(clusters)},
        "clusterTolerations": deepcopy(TOLERATE_ALL),
        "replicaScheduling": dict(_DIVIDED),
    }
    return {
        "apiVersion": "policy.karmada.io/v1alpha1",
        "kind": "PropagationPolicy",
        "metadata": metadata,
        "spec": spec,
    }


def same_spec(current: Propagation, body: Json) -> bool:
    return bool(_essence(current.spec) == _essence(body["spec"]))


def is_current(current: Propagation, body: Json) -> bool:
    metadata = body["metadata"]
    return (
        same_spec(current, body)
        and metadata.get("annotations", {}).items() <= current.annotations.items()
        and (current.owner.uid if current.owner else "")
        == metadata.get("ownerReferences", [{"uid": ""}])[0]["uid"]
        and MANAGED_LABEL.items() <= current.labels.items()
    )


def _essence(spec: Json) -> Any:
    return _pruned(
        {name: value for name, value in spec.items() if name in _FIELDS and value != _DEFAULTS.get(name)}
    )


def _pruned(value: Any) -> Any:
    """Karmada's webhook drops empty values."""
    if isinstance(value, list):
        return [_pruned(item) for item in value]
    if isinstance(value, dict):
        return {name: part for name, item in value.items() if (part := _pruned(item))}
    return value
