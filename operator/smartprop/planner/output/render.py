"""The PropagationPolicies that we write."""

from collections.abc import Collection, Iterable, Mapping
from copy import deepcopy
from typing import Any

from pydantic.alias_generators import to_camel

from smartprop.api.policy import Policy
from smartprop.api.propagation import (
    COPY_MARK,
    MANAGED_LABEL,
    OWNED_LABEL,
    OWNER_ANNOTATION,
    TOLERATE_ALL,
    Division,
    Propagation,
    companion_key,
)
from smartprop.api.record import ANNOTATION, PlacementRecord, Split
from smartprop.api.schema import Json, pruned
from smartprop.cluster.snapshot import Key
from smartprop.workloads.registry import BY_KIND
from smartprop.workloads.workload import Ref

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
_PASSED_ON = {"priority", "propagate_deps", "conflict_resolution", "dependent_overrides", "schedule_priority"}


def divided(
    policy: Policy,
    ref: Ref,
    division: Division,
    record: PlacementRecord,
    *,
    suspended: bool = False,
    held: Collection[str] = (),
) -> Json:
    body, weights = _for_workload(policy, ref, division.weights, record), division.weights
    placement = body["spec"]["placement"]
    if division.copied:
        placement["replicaScheduling"] = {"replicaSchedulingType": "Duplicated"}
        placement["clusterTolerations"].append(dict(COPY_MARK))
    else:
        rules = [
            {"targetCluster": {"clusterNames": [name]}, "weight": weights[name]} for name in sorted(weights)
        ]
        placement["replicaScheduling"]["weightPreference"] = {"staticWeightList": rules}
    body["spec"] |= suspension(suspended, held)
    return body


def suspension(everywhere: bool, held: Collection[str]) -> Json:
    if everywhere:
        return {"suspension": {"dispatching": True}}
    return {"suspension": {"dispatchingOnClusters": {"clusterNames": sorted(held)}}} if held else {}


def asked_suspension(policy: Policy) -> Json:
    return suspension(policy.spec.holds_all, policy.spec.held_clusters)


def pinned(policy: Policy, ref: Ref, weights: Split, record: PlacementRecord, *, suspended: bool) -> Json:
    """A Job's policy belongs to the Job: it goes with it, and outlives the smart policy."""
    body = divided(policy, ref, Division(weights), record, suspended=suspended)
    return _manifest(ref.generated_key, _of_job(ref, record), body["spec"])


def reservation(policy: Policy, ref: Ref, clusters: Iterable[str]) -> Json:
    """Claims a workload before any other policy can, and sends it nowhere."""
    body = _for_workload(policy, ref, clusters, PlacementRecord())
    body["spec"]["suspension"] = {"dispatching": True}
    return body


def companion(policy: Policy, selectors: list[Json], clusters: Iterable[str], priority: int) -> Json:
    """Divided has no effect on objects without replicas, and does not multiply a kind that has some."""
    spec = _spec(policy, selectors, clusters) | asked_suspension(policy)
    if priority != policy.spec.priority:
        spec["priority"] = priority
    if any(selector["kind"] == "ServiceImport" for selector in selectors):
        spec["propagateDeps"] = True  # Karmada's webhook insists.
    return _manifest(companion_key(policy), _owned_by(policy.name), spec)


def reassigned(current: Propagation, owner: str) -> Json:
    stored = {key: text for key, text in current.annotations.items() if key == ANNOTATION}
    return _manifest(current.key, _owned_by(owner, stored), current.spec)


def narrowed(current: Propagation, selectors: list[Json]) -> Json:
    spec = current.spec | {"resourceSelectors": _in_namespace(current.namespace, selectors)}
    return _manifest(current.key, _owned_by(current.owner), spec)


def with_dispatch(current: Propagation, ref: Ref, record: PlacementRecord, *, suspended: bool) -> Json:
    """A Job's policy with the very same placement."""
    spec = {name: value for name, value in current.spec.items() if name != "suspension"}
    return _manifest(current.key, _of_job(ref, record), spec | suspension(suspended, ()))


def passed_on_by(generated: Propagation) -> Json:
    """The fields that it has from its smart policy."""
    return {name: generated.spec[name] for name in map(to_camel, _PASSED_ON) if name in generated.spec}


def _for_workload(policy: Policy, ref: Ref, clusters: Iterable[str], record: PlacementRecord) -> Json:
    selector = {"apiVersion": BY_KIND[ref.kind].api_version, "kind": ref.kind, "name": ref.name}
    metadata = _owned_by(policy.name, {ANNOTATION: record.to_annotation()})
    return _manifest(ref.generated_key, metadata, _spec(policy, [selector], clusters))


def _owned_by(owner: str, annotations: Mapping[str, str] = {}) -> Json:
    return {"labels": MANAGED_LABEL | OWNED_LABEL, "annotations": {OWNER_ANNOTATION: owner, **annotations}}


def _of_job(ref: Ref, record: PlacementRecord) -> Json:
    owner = {
        "apiVersion": BY_KIND[ref.kind].api_version,
        "kind": ref.kind,
        "name": ref.name,
        "uid": record.uid,
    }
    annotations = {ANNOTATION: record.to_annotation()}
    return {"labels": dict(MANAGED_LABEL), "annotations": annotations, "ownerReferences": [owner]}


def _spec(policy: Policy, selectors: list[Json], clusters: Iterable[str]) -> Json:
    spec = policy.spec.model_dump(include=_PASSED_ON, by_alias=True, exclude_defaults=True)
    spec["resourceSelectors"] = _in_namespace(policy.namespace, selectors)
    spec["placement"] = {
        "clusterAffinity": {"clusterNames": sorted(clusters)},
        "clusterTolerations": deepcopy(TOLERATE_ALL),
        "replicaScheduling": dict(_DIVIDED),
    }
    return spec


def _in_namespace(namespace: str, selectors: list[Json]) -> list[Json]:
    return [selector | {"namespace": namespace} for selector in selectors]


def _manifest(key: Key, metadata: Json, spec: Json) -> Json:
    return {
        "apiVersion": "policy.karmada.io/v1alpha1",
        "kind": "PropagationPolicy",
        "metadata": {"name": key[1], "namespace": key[0], **metadata},
        "spec": spec,
    }


def same_spec(current: Propagation, body: Json) -> bool:
    return bool(_essence(current.spec) == _essence(body["spec"]))


def is_current(current: Propagation, body: Json) -> bool:
    metadata = body["metadata"]
    return (
        same_spec(current, body)
        and not current.collectable
        and metadata["annotations"].items() <= current.annotations.items()
        and metadata["labels"].items() <= current.labels.items()
    )


def _essence(spec: Json) -> Any:
    return pruned(
        {name: value for name, value in spec.items() if name in _FIELDS and value != _DEFAULTS.get(name)}
    )
