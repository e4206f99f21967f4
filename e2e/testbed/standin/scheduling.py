"""Karmada's scheduler, for Duplicated placements and static weights."""

import json

from smartprop.scheduling.model.division import divide

from ..objects import condition, now
from .matching import cluster_matches, tolerates
from .store import with_condition

APPLIED_PLACEMENT = "policy.karmada.io/applied-placement"


def schedule(store, binding, clusters):
    """Returns the binding as it is afterwards."""
    if binding["spec"].get("schedulerName", "default-scheduler") != "default-scheduler":
        return binding
    if problem := _unsupported(binding["spec"]):
        return _refuse(
            store, binding, "SchedulerError", f"the stand-in for Karmada does not support {problem}"
        )
    if not _is_due(binding, clusters):
        return store.update_status(binding, schedulerObservedGeneration=binding["metadata"]["generation"])
    candidates = _candidates(binding["spec"], clusters)
    scheduled = _write(store, binding, _assign(binding["spec"], candidates))
    if not candidates:
        return _refuse(store, scheduled, "NoClusterFit", f"0/{len(clusters)} clusters are available")
    unchanged = scheduled is binding and condition(binding, "Scheduled").get("status") == "True"
    return store.update_status(
        scheduled,
        conditions=with_condition(
            scheduled, "Scheduled", True, "Success", "Binding has been scheduled successfully."
        ),
        schedulerObservedGeneration=scheduled["metadata"]["generation"],
        lastScheduledTime=binding["status"]["lastScheduledTime"] if unchanged else now(),
    )


def is_divided(spec):
    strategy = spec["placement"].get("replicaScheduling", {}).get("replicaSchedulingType")
    return strategy == "Divided" and "replicaRequirements" in spec


def _unsupported(spec):
    strategy = spec["placement"].get("replicaScheduling", {})
    if not is_divided(spec):
        return "spread constraints" if spec["placement"].get("spreadConstraints") else None
    if strategy.get("replicaDivisionPreference") == "Aggregated":
        return "Aggregated"
    return "dynamic weights" if strategy.get("weightPreference", {}).get("dynamicWeight") else None


def _is_due(binding, clusters):
    """A divided workload stays put when clusters change, unless one of its own has left."""
    spec = binding["spec"]
    applied = binding["metadata"].get("annotations", {}).get(APPLIED_PLACEMENT, "null")
    targets = spec.get("clusters", [])
    return (
        json.loads(applied) != spec["placement"]
        or not is_divided(spec)
        or sum(target.get("replicas", 0) for target in targets) != spec.get("replicas", 0)
        or any(target["name"] not in clusters for target in targets)
    )


def _candidates(spec, clusters):
    placement = spec["placement"]
    usable = [cluster for cluster in clusters.values() if _passes(spec, cluster)]
    for affinity in placement.get("clusterAffinities") or [placement.get("clusterAffinity", {})]:
        if found := [cluster for cluster in usable if cluster_matches(affinity, cluster)]:
            return {cluster["metadata"]["name"]: cluster for cluster in found}
    return {}


def _passes(spec, cluster):
    if any(target["name"] == cluster["metadata"]["name"] for target in spec.get("clusters", [])):
        return True
    tolerations = spec["placement"].get("clusterTolerations", [])
    return _serves(cluster, spec["resource"]) and all(
        taint["effect"] == "PreferNoSchedule" or tolerates(tolerations, taint)
        for taint in cluster["spec"].get("taints", [])
    )


def _serves(cluster, resource):
    return any(
        group["groupVersion"] == resource["apiVersion"] and served["kind"] == resource["kind"]
        for group in cluster.get("status", {}).get("apiEnablements", [])
        for served in group["resources"]
    )


def _assign(spec, candidates):
    if "replicaRequirements" not in spec:
        return [{"name": name} for name in sorted(candidates)]
    replicas = spec.get("replicas", 0)
    if is_divided(spec):
        split = divide(replicas, _weights(spec["placement"], candidates), spec["resource"]["uid"])
    else:
        split = dict.fromkeys(sorted(candidates), replicas)
    return [{"name": name, "replicas": count} for name, count in split.items() if count]


def _weights(placement, candidates):
    rules = placement["replicaScheduling"].get("weightPreference", {}).get("staticWeightList", [])
    weights = {
        name: max((r["weight"] for r in rules if cluster_matches(r["targetCluster"], cluster)), default=0)
        for name, cluster in candidates.items()
    }
    return weights if any(weights.values()) else dict.fromkeys(candidates, 1)


def _write(store, binding, targets):
    spec = {field: value for field, value in binding["spec"].items() if field != "clusters"}
    applied = {APPLIED_PLACEMENT: json.dumps(spec["placement"], separators=(",", ":"))}
    metadata = binding["metadata"] | {"annotations": binding["metadata"].get("annotations", {}) | applied}
    return store.update(binding, metadata=metadata, spec=spec | ({"clusters": targets} if targets else {}))


def _refuse(store, binding, reason, message):
    return store.update_status(
        binding, conditions=with_condition(binding, "Scheduled", False, reason, message)
    )
