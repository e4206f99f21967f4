"""What a member receives: the template, pruned, with its share of replicas and any overrides."""

import copy

from smartprop.scheduling.model.division import divide

from .matching import cluster_matches, specificity
from .scheduling import is_divided

MANAGED = "karmada.io/managed"
TEMPLATE_GENERATION = "resourcetemplate.karmada.io/generation"
JOB_LABELS = (
    "controller-uid",
    "job-name",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-name",
)


def content(obj):
    """The part of an object that its author wrote."""
    metadata = {
        k: v for k, v in obj["metadata"].items() if k in ("name", "namespace", "labels", "annotations")
    }
    return {key: value for key, value in obj.items() if key != "status"} | {"metadata": metadata}


def member_copy(template, binding_spec, cluster, override_policies, interpreter):
    obj = copy.deepcopy(content(template))
    _prune(obj)
    if field := interpreter.revised_field(obj):
        _set_replicas(obj, field, binding_spec, cluster["metadata"]["name"])
    for overrider in _overriders(template, cluster, override_policies):
        _override(obj, overrider)
    obj["metadata"].setdefault("labels", {})[MANAGED] = "true"
    obj["metadata"].setdefault("annotations", {}).update(
        {
            "resourcetemplate.karmada.io/uid": template["metadata"]["uid"],
            TEMPLATE_GENERATION: str(template["metadata"].get("generation", 0)),
        }
    )
    return obj


def _prune(obj):
    """Drops what the control plane's API server filled in and a member must choose for itself."""
    spec = obj.get("spec", {})
    if obj["kind"] == "Service" and spec.get("clusterIP") != "None":
        spec.pop("clusterIP", None)
        spec.pop("clusterIPs", None)
    if obj["kind"] == "Job" and not spec.get("manualSelector"):
        del spec["selector"]
        for label in JOB_LABELS:
            spec["template"]["metadata"]["labels"].pop(label, None)


def _set_replicas(obj, field, binding_spec, cluster):
    split = {target["name"]: target["replicas"] for target in binding_spec["clusters"]}
    obj["spec"][field] = split[cluster]
    if "completions" in obj["spec"] and is_divided(binding_spec):
        obj["spec"]["completions"] = divide(obj["spec"]["completions"], split).get(cluster, 0)


def _overriders(template, cluster, policies):
    """Later ones win: cluster-wide policies come first, and within a kind the less specific."""

    def order(policy):
        return "namespace" in policy["metadata"], specificity(policy, template), policy["metadata"]["name"]

    for policy in sorted((policy for policy in policies if specificity(policy, template)), key=order):
        for rule in policy["spec"].get("overrideRules") or [policy["spec"]]:
            if cluster_matches(rule.get("targetCluster", {}), cluster):
                yield from rule.get("overriders", {}).get("plaintext", [])


def _override(obj, overrider):
    """One JSON Patch operation. Raises LookupError for a path that is not there."""
    *parents, last = (step.replace("~1", "/").replace("~0", "~") for step in overrider["path"].split("/")[1:])
    for step in parents:
        obj = obj[_index(obj, step)]
    if overrider["operator"] == "remove":
        del obj[_index(obj, last)]
    elif overrider["operator"] == "add" and isinstance(obj, list):
        obj.insert(_index(obj, last), copy.deepcopy(overrider["value"]))
    else:
        obj[_index(obj, last)] = copy.deepcopy(overrider["value"])


def _index(container, step):
    if isinstance(container, list):
        return len(container) if step == "-" else int(step)
    return step
