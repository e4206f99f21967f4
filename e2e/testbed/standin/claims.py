"""Which policy holds an object, and the binding that follows from it."""

from ..objects import BINDING, CLUSTER_BINDING
from .matching import specificity
from .store import without_empty
from .webhook import id_label

POLICY_KINDS = "PropagationPolicy", "ClusterPropagationPolicy"
COPIED = (
    "conflictResolution", "failover", "placement", "preserveResourcesOnDeletion", "propagateDeps",
    "schedulerName", "suspension",
)  # fmt: skip
CLAIM_PREFIXES = tuple(f"{kind.lower()}.karmada.io/" for kind in POLICY_KINDS)


def holder(obj, policies):
    """The first claim stands for as long as its policy exists and matches."""
    matching = [p for p in policies if "deletionTimestamp" not in p["metadata"] and specificity(p, obj)]
    incumbent = next((policy for policy in matching if holds(policy, obj)), None)

    def rank(policy):
        priority = policy["spec"]["priority"]
        return (
            POLICY_KINDS.index(policy["kind"]),
            -priority,
            -specificity(policy, obj),
            policy["metadata"]["name"],
        )

    return incumbent or min(matching, key=rank, default=None)


def holds(policy, obj):
    label = id_label(policy["kind"])
    return obj["metadata"].get("labels", {}).get(label) == _policy_id(policy)


def claimed(metadata, policy):
    """The metadata with this policy's marks and no other's. None removes them all."""
    marks = {"labels": {}, "annotations": {}}
    if policy:
        marks["labels"][id_label(policy["kind"])] = _policy_id(policy)
        for key in {"name", "namespace"} & policy["metadata"].keys():
            marks["annotations"][f"{policy['kind'].lower()}.karmada.io/{key}"] = policy["metadata"][key]
    for part, ours in marks.items():
        ours.update((k, v) for k, v in metadata.get(part, {}).items() if not k.startswith(CLAIM_PREFIXES))
    return {key: value for key, value in metadata.items() if key not in marks} | without_empty(marks)


def _policy_id(policy):
    return policy["metadata"].get("labels", {}).get(id_label(policy["kind"]), policy["metadata"]["uid"])


def binding_name(obj):
    return f"{obj['metadata']['name'].replace(':', '.')}-{obj['kind']}".lower()


def binding_kind(obj):
    return BINDING if "namespace" in obj["metadata"] else CLUSTER_BINDING


def new_binding(obj, policy, interpreter):
    owner = {**_reference(obj, "name", "uid"), "controller": True, "blockOwnerDeletion": True}
    metadata = {
        "name": binding_name(obj),
        **without_empty({"namespace": obj["metadata"].get("namespace")}),
        "ownerReferences": [owner],
    }
    return {
        "apiVersion": BINDING[0],
        "kind": binding_kind(obj)[1],
        "metadata": claimed(metadata, policy),
        "spec": binding_spec(obj, policy, interpreter),
    }


def binding_spec(obj, policy, interpreter):
    """Everything but the scheduler's result."""
    spec = {field: policy["spec"].get(field) for field in COPIED}
    spec["resource"] = _reference(obj, "namespace", "name", "uid", "resourceVersion")
    spec |= interpreter.counts(obj)
    # An empty placement means every cluster, and empty requirements still mark a workload.
    return {field: value for field, value in spec.items() if value or value == {}}


def _reference(obj, *fields):
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"]} | {
        f: obj["metadata"][f] for f in fields if f in obj["metadata"]
    }
