"""The smart twin of one policy."""

import re
from dataclasses import dataclass, field, replace
from functools import partial

from smartprop.api.policy import API_VERSION, CLUSTER_KIND, KIND, Spec
from smartprop.api.propagation import DEFAULT_SCHEDULER
from smartprop.api.schema import MAX_INT32, Json, pruned
from smartprop.api.spec.selectors import Taint
from smartprop.cluster.snapshot import Snapshot
from smartprop.kube.resources import PROPAGATION
from smartprop.offline.convert.changes import MeaningChange, changes_in_copies, selected_by
from smartprop.offline.convert.karmada import KarmadaPolicy, KarmadaSpec
from smartprop.sources.files.documents import Document
from smartprop.sources.files.manifests import parse_policy
from smartprop.workloads.custom.templates import list_at, mapping_at

_OUTAGE_TAINTS = "cluster.karmada.io/not-ready", "cluster.karmada.io/unreachable"
_DEFAULTS = {
    "priority": 0,
    "preemption": "Never",
    "conflictResolution": "Abort",
    "schedulerName": DEFAULT_SCHEDULER,
}
_TRANSLATED = "placement", "failover", "preserveResourcesOnDeletion"
_SET_BY_OTHERS = re.compile(r".*karmada\.io/.*|kubectl\.kubernetes\.io/.*|argocd\.argoproj\.io/tracking-id")


@dataclass
class Conversion:
    # The same file and place, with the smart policy as its body.
    twin: Document
    changes: list[MeaningChange] = field(default_factory=list)

    @property
    def keeps_meaning(self) -> bool:
        return not any(change.breaks for change in self.changes)


def twin_of(document: Document, namespace: str, known: Snapshot) -> Conversion:
    """`known` has the workloads and clusters that changes are counted on, if there are any."""
    theirs = document.parsed(partial(KarmadaPolicy.model_validate, by_name=False)).spec
    raw = document.body["spec"]
    spec = {
        name: value
        for name, value in raw.items()
        if name not in _TRANSLATED and value not in (_DEFAULTS.get(name), False, [], {})
    }
    kind = KIND if document.kind == PROPAGATION.name else CLUSTER_KIND
    body = {"apiVersion": API_VERSION, "kind": kind, "metadata": _metadata(document), "spec": spec}
    conversion = Conversion(replace(document, body=body))
    if placement := _placement(theirs, conversion.changes):
        spec["placement"] = placement
    spec |= _failover(theirs, conversion.changes)
    if theirs.preserve_resources_on_deletion:
        conversion.changes.append(
            MeaningChange(
                "preserveResourcesOnDeletion is dropped, since every move would leave its old pods running. "
                "Deleting an object will delete it in the members",
                breaks=True,
            )
        )
    policy = parse_policy(conversion.twin, namespace)
    kinds = [adapter for each in policy.spec.selectors if (adapter := known.adapters.of_selector(each))]
    stateful = any(each.has_ordinals for each in kinds) or any(
        each.stateful and not each.indivisible for each in selected_by(policy, known)
    )
    anchored = stateful or any(each.indivisible and not each.runs_to_completion for each in kinds)
    # Karmada treats a workload with volumes like any other.
    if allowed := pruned({"divide": stateful, "move": anchored and bool(theirs.failover)}):
        spec["stateful"] = allowed
    conversion.changes += changes_in_copies(theirs, policy, known)
    return conversion


def _metadata(document: Document) -> Json:
    metadata = document.body["metadata"]
    names = ("name", "namespace") if document.kind == PROPAGATION.name else ("name",)
    marks = {
        part: {
            key: text
            for key, text in mapping_at(metadata, part).items()
            if not _SET_BY_OTHERS.fullmatch(str(key))
        }
        for part in ("labels", "annotations")
    }
    return {
        name: value for name, value in ({name: metadata.get(name) for name in names} | marks).items() if value
    }


def _placement(theirs: KarmadaSpec, changes: list[MeaningChange]) -> Json:
    placement = {
        name: value for name, value in theirs.placement.items() if value and name != "replicaScheduling"
    }
    if "workloadAffinity" in placement:
        changes.append(
            MeaningChange("workloadAffinity also moves running replicas, and only sees smartprop's workloads")
        )
    if any(not rule.key and rule.operator != "Exists" for rule in theirs.tolerations):
        rules = (
            rule if rule.key else rule.changed(operator="Exists", value=None) for rule in theirs.tolerations
        )
        placement["clusterTolerations"] = [rule.to_json() for rule in rules]
        changes.append(MeaningChange("a toleration with no key now permits a taint of any value"))
    if theirs.aggregated:
        placement["replicaScheduling"] = {"replicaDivisionPreference": "Aggregated"}
    if not theirs.weighted:
        return placement
    changes.append(
        MeaningChange("its weights now only say which clusters may be used. smartprop chooses the split")
    )
    if placement.pop("spreadConstraints", None):
        changes.append(
            MeaningChange("spreadConstraints are dropped, since Karmada ignores them beside static weights")
        )
    return placement | _only_weighted([pruned(each.to_json()) for each in theirs.weighted], placement)


def _only_weighted(targets: list[Json], placement: Json) -> Json:
    if not all(targets):
        return {}  # One of them matches every cluster.
    if any(target.keys() != {"clusterNames"} for target in targets):
        return {"allowedClusters": targets}
    names = list(dict.fromkeys(*target["clusterNames"] for target in targets))
    if "clusterAffinities" in placement:
        return {"allowedClusters": [{"clusterNames": names}]}
    affinity = mapping_at(placement, "clusterAffinity")
    both = [name for name in names if name in (list_at(affinity, "clusterNames") or names)]
    # Where no weighted cluster is eligible, Karmada divides among all that are.
    return {"clusterAffinity": affinity | {"clusterNames": both}} if both else {}


def _failover(theirs: KarmadaSpec, changes: list[MeaningChange]) -> Json:
    spec: Json = {}
    waits = [
        MAX_INT32 if rule.toleration_seconds is None else max(rule.toleration_seconds, 0)
        for rule in theirs.tolerations
        if any(rule.permits(Taint(key=key, effect="NoExecute")) for key in _OUTAGE_TAINTS)
    ]
    if waits and min(waits) != Spec.model_fields["failover_after_seconds"].default:
        spec["failoverAfterSeconds"] = min(waits)
    if application := theirs.failover.get("application"):
        spec["failover"] = {"application": {"decisionConditions": application.decision_conditions}}
        if application.grace_period_seconds:
            spec["moves"] = {"readyTimeoutSeconds": application.grace_period_seconds}
            changes.append(
                MeaningChange("after gracePeriodSeconds a move is undone, where Karmada stopped the old pods")
            )
    for cause, rules in theirs.failover.items():
        if rules.purge_mode in ("Directly", "Immediately"):
            spec["moves"] = spec.get("moves", {}) | {"maxSurge": 0}
            text = "but in a cluster that cannot be reached the old pods may run on beside the new"
            changes.append(
                MeaningChange(f"every move stops its old pods first, {text}", breaks=cause == "cluster")
            )
        if rules.purge_mode == "Never":
            changes.append(
                MeaningChange("purgeMode Never is dropped: replicas that have moved are stopped", breaks=True)
            )
        if rules.state_preservation:
            changes.append(
                MeaningChange("statePreservation is dropped: no state follows a failover", breaks=True)
            )
    return spec
