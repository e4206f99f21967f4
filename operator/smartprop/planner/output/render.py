"""The PropagationPolicies that we write."""

from collections.abc import Collection, Iterable, Mapping

from pydantic.alias_generators import to_camel

from smartprop.api.policy import CLUSTER_KIND, DELEGATE_PREFIX, KIND, Policy
from smartprop.api.propagation import (
    COPY_MARK,
    DEFAULT_SCHEDULER,
    MANAGED_LABEL,
    NO_SCHEDULER,
    OWNER_ANNOTATION,
    OWNER_LABEL,
    TOLERATE_ALL,
    Division,
    Propagation,
)
from smartprop.api.record import ANNOTATION, PlacementRecord, Split
from smartprop.api.schema import Json, pruned
from smartprop.cluster.snapshot import Key
from smartprop.workloads.workload import Workload

_DIVIDED = {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"}
# What Karmada fills in, and every other field that it has.
_DEFAULTS = {"preemption": "Never", "conflictResolution": "Abort", "schedulerName": DEFAULT_SCHEDULER}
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
    *("suspension", "failover", "activationPreference", "preserveResourcesOnDeletion", "association"),
}
_PASSED_ON = {
    *("propagate_deps", "conflict_resolution", "dependent_overrides", "schedule_priority"),
    *("scheduler_name", "preemption", "association"),
}


def divided(
    policy: Policy,
    workload: Workload,
    division: Division,
    record: PlacementRecord,
    *,
    suspended: bool = False,
    held: Collection[str] = (),
) -> Json:
    body, weights = _for_workload(policy, workload, division.weights, record), division.weights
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


def pinned(
    policy: Policy, workload: Workload, weights: Split, record: PlacementRecord, *, suspended: bool
) -> Json:
    """A Job's policy belongs to the Job: it goes with it, and outlives the smart policy."""
    body = divided(policy, workload, Division(weights), record, suspended=suspended)
    return _manifest(workload.generated_key, _of_job(workload, record), body["spec"])


def withdrawn(policy: Policy, workload: Workload, clusters: Iterable[str]) -> Json:
    """Keeps the claim on a workload whose weights no longer hold, and sends it nowhere."""
    body = _for_workload(policy, workload, clusters, PlacementRecord())
    body["spec"]["suspension"] = {"dispatching": True}
    return body


def placeholder(key: Key, policy: Policy, selectors: list[Json], priority: int) -> Json:
    """Claims, and no more. The suspension keeps a workload that falls into it exactly as it runs."""
    spec = {
        "resourceSelectors": _in_namespace(key[0], selectors),
        "priority": priority,
        "schedulerName": NO_SCHEDULER,
        "placement": {},
    }
    return _manifest(key, _owned_by(policy.name), spec | suspension(True, ()))


def claiming(body: Json, priority: int, current: Propagation | None) -> Json:
    """With this priority, and with the scheduler that it has, which Karmada lets nobody change."""
    scheduler = current.scheduler_name if current else body["spec"].get("schedulerName")
    own = {"priority": priority, "schedulerName": None if scheduler == DEFAULT_SCHEDULER else scheduler}
    return body | {
        "spec": {name: value for name, value in body["spec"].items() if name not in own} | pruned(own)
    }


def companion(policy: Policy, selectors: list[Json], clusters: Iterable[str]) -> Json:
    """Divided has no effect on objects without replicas, and does not multiply a kind that has some."""
    spec = _spec(policy, selectors, clusters) | asked_suspension(policy)
    if any(selector["kind"] == "ServiceImport" for selector in selectors):
        spec["propagateDeps"] = True  # Karmada's webhook insists.
    if not all("name" in selector for selector in selectors):
        spec.pop("preemption", None)  # It refuses that without names.
    return _manifest(policy.companion_key, _owned_by(policy.name), spec)


def reassigned(current: Propagation, owner: str) -> Json:
    stored = {key: text for key, text in current.annotations.items() if key == ANNOTATION}
    return _manifest(current.key, _owned_by(owner, stored), current.spec)


def narrowed(current: Propagation, selectors: list[Json]) -> Json:
    spec = current.spec | {"resourceSelectors": _in_namespace(current.namespace, selectors)}
    return _manifest(current.key, _owned_by(current.owner), spec)


def with_dispatch(
    current: Propagation, workload: Workload, record: PlacementRecord, *, suspended: bool
) -> Json:
    """A Job's policy with the very same placement."""
    spec = {name: value for name, value in current.spec.items() if name != "suspension"}
    return _manifest(current.key, _of_job(workload, record), spec | suspension(suspended, ()))


def passed_on_by(generated: Propagation) -> Json:
    """The fields that it has from its smart policy."""
    return {
        name: generated.spec[name]
        for name in ("priority", *map(to_camel, _PASSED_ON))
        if name in generated.spec
    }


def _for_workload(
    policy: Policy, workload: Workload, clusters: Iterable[str], record: PlacementRecord
) -> Json:
    metadata = _owned_by(policy.name, {ANNOTATION: record.to_annotation()})
    return _manifest(workload.generated_key, metadata, _spec(policy, [workload.selector], clusters))


def _owned_by(owner: str, annotations: Mapping[str, str] = {}) -> Json:
    kind = CLUSTER_KIND if owner.startswith(DELEGATE_PREFIX) else KIND
    return {
        "labels": MANAGED_LABEL | {OWNER_LABEL: kind},
        "annotations": {OWNER_ANNOTATION: owner, **annotations},
    }


def _of_job(workload: Workload, record: PlacementRecord) -> Json:
    annotations, owner = {ANNOTATION: record.to_annotation()}, workload.selector | {"uid": record.uid}
    return {"labels": dict(MANAGED_LABEL), "annotations": annotations, "ownerReferences": [owner]}


def _spec(policy: Policy, selectors: list[Json], clusters: Iterable[str]) -> Json:
    spec = policy.spec.model_dump(include=_PASSED_ON, by_alias=True, exclude_defaults=True)
    spec |= pruned({"priority": policy.claim_priority})
    spec["resourceSelectors"] = _in_namespace(policy.namespace, selectors)
    spec["placement"] = {
        "clusterAffinity": {"clusterNames": sorted(clusters)},
        "clusterTolerations": [dict(each) for each in TOLERATE_ALL],
        "replicaScheduling": dict(_DIVIDED),
    }
    return spec


def _in_namespace(namespace: str, selectors: list[Json]) -> list[Json]:
    return [selector | {"namespace": namespace} if namespace else selector for selector in selectors]


def kind_of_policy(key: Key) -> str:
    return "PropagationPolicy" if key[0] else "ClusterPropagationPolicy"


def _manifest(key: Key, metadata: Json, spec: Json) -> Json:
    return {
        "apiVersion": "policy.karmada.io/v1alpha1",
        "kind": kind_of_policy(key),
        "metadata": pruned({"name": key[1], "namespace": key[0]}) | metadata,
        "spec": spec,
    }


def same_spec(current: Propagation, body: Json) -> bool:
    stored, wanted = _essence(current.spec), _essence(body["spec"])
    return stored == wanted or bool(pruned(stored) == pruned(wanted))


def is_current(current: Propagation, body: Json) -> bool:
    metadata = body["metadata"]
    return (
        same_spec(current, body)
        and not current.collectable
        and metadata["annotations"].items() <= current.annotations.items()
        and metadata["labels"].items() <= current.labels.items()
    )


def _essence(spec: Json) -> Json:
    return {
        name: value
        for name, value in spec.items()
        if name in _FIELDS and value and value != _DEFAULTS.get(name)
    }
