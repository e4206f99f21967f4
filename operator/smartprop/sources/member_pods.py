"""A member's pod as a slim record. Pods that are alike share their parts, which are parsed once."""

import json
import sys
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from smartprop.api.schema import Json
from smartprop.fleet.pods import PodSpec
from smartprop.fleet.quantity import Amounts, parse_quantity
from smartprop.fleet.quotas import Bill
from smartprop.fleet.traits import PER_POD_LABELS, Traits
from smartprop.fleet.workloads import Ref

_SHARED = 16384
_SPEC_FIELDS = ("overhead", "resources", "hostNetwork", "priorityClassName", "activeDeadlineSeconds")
_CONTAINERS = {"containers": "containerStatuses", "initContainers": "initContainerStatuses"}


class Likeness(NamedTuple):
    """All that the pods of one revision usually have in common."""

    size: Amounts
    bill: Bill
    traits: Traits
    owner: Ref | None
    revision: str


class PodRecord(NamedTuple):
    likeness: Likeness
    node: str
    created: float
    unschedulable: bool


def parse_pod(raw: Json) -> PodRecord | None:
    """None for a finished pod, which holds nothing."""
    metadata, spec, status = raw["metadata"], raw["spec"], raw.get("status", {})
    if status.get("phase") in ("Succeeded", "Failed"):
        return None
    labels = metadata.get("labels", {})
    likeness = _likeness(
        json.dumps(_slim_spec(spec, status)),
        metadata.get("namespace", ""),
        tuple(label for label in labels.items() if label[0] not in PER_POD_LABELS),
        _owner(metadata.get("ownerReferences", []), labels.get("pod-template-hash", "")),
        "deletionTimestamp" in metadata,
    )
    node, created = sys.intern(spec.get("nodeName", "")), metadata.get("creationTimestamp")
    unschedulable = not node and denies(status.get("conditions", []), "PodScheduled")
    return PodRecord(
        likeness, node, datetime.fromisoformat(created).timestamp() if created else 0, unschedulable
    )


def denies(conditions: list[Json], kind: str) -> bool:
    return any(entry.get("type") == kind and str(entry.get("status")) != "True" for entry in conditions)


def _owner(owners: list[Json], revision: str) -> tuple[str, str, str] | None:
    for owner in owners:
        if owner["kind"] in ("StatefulSet", "Job"):
            return owner["kind"], owner["name"], ""
        if owner["kind"] == "ReplicaSet" and revision:
            return "Deployment", owner["name"].removesuffix(f"-{revision}"), revision
    return None


@lru_cache(maxsize=_SHARED)
def _likeness(
    spec: str,
    namespace: str,
    labels: tuple[tuple[str, str], ...],
    owner: tuple[str, str, str] | None,
    terminating: bool,
) -> Likeness:
    pod = _spec(spec)
    shared = {sys.intern(key): sys.intern(value) for key, value in labels}
    traits = pod.traits(sys.intern(namespace), shared)._replace(terminating=terminating)
    ref, revision = (Ref(namespace, *owner[:2]), owner[2]) if owner else (None, "")
    return Likeness(pod.size, pod.bill, traits, ref, revision)


@lru_cache(maxsize=_SHARED // 8)
def _spec(text: str) -> PodSpec:
    return PodSpec.model_validate_json(text, by_name=False)


def _slim_spec(spec: Json, status: Json) -> Json:
    slim = {name: spec[name] for name in _SPEC_FIELDS if name in spec}
    if affinity := spec.get("affinity"):
        slim["affinity"] = {
            name: affinity[name] for name in ("podAffinity", "podAntiAffinity") if name in affinity
        }
    for kind, statuses in _CONTAINERS.items():
        if kind in spec:
            actual = {item.get("name"): item for item in status.get(statuses, ())}
            slim[kind] = [
                _slim_container(item, actual.get(item.get("name"), {}), status) for item in spec[kind]
            ]
    return slim


def _slim_container(container: Json, actual: Json, status: Json) -> Json:
    slim: Json = {
        name: container[name] for name in ("resources", "restartPolicy", "ports") if name in container
    }
    asked = slim.get("resources", {}).get("requests", {})
    held = [actual.get("resources", {}).get("requests"), actual.get("allocatedResources")]
    if any(amounts and amounts != asked for amounts in held):
        slim["resources"] = slim.get("resources", {}) | {"requests": _resized(asked, held, status)}
    return slim


def _resized(asked: Json, held: list[Json | None], status: Json) -> Json:
    """During a resize in place the larger size counts, unless the kubelet has refused the new one."""
    refused = any(
        (entry.get("type"), entry.get("reason")) == ("PodResizePending", "Infeasible")
        for entry in status.get("conditions", ())
    )
    amounts = [item for part in (held if refused else [asked, *held]) if part for item in part.items()]
    return dict(sorted(amounts, key=lambda item: parse_quantity(str(item[1]))))
