"""What Karmada's webhook refuses, and what it adds: a writer does not read back just what it wrote."""

import base64
import json
import uuid

from ..objects import manifest


def id_label(policy_kind):
    return f"{policy_kind.lower()}.karmada.io/permanent-id"


def finalizer(policy_kind):
    prefix = "cluster-" if policy_kind.startswith("Cluster") else ""
    return f"karmada.io/{prefix}propagation-policy-controller"


def configuration(address, ca_base64):
    rule = {
        "operations": ["CREATE", "UPDATE"],
        "apiGroups": ["policy.karmada.io"],
        "apiVersions": ["*"],
        "resources": ["propagationpolicies", "clusterpropagationpolicies"],
    }
    hook = {
        "name": "propagationpolicy.karmada.io",
        "rules": [rule],
        "clientConfig": {"url": f"https://{address}/", "caBundle": ca_base64},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "timeoutSeconds": 30,
    }
    kind = "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"
    return manifest(*kind, "mutating-config", webhooks=[hook])


def respond(body):
    review = json.loads(body)
    request = review.pop("request")
    policy = request["object"]
    problem = next(_problems(policy.get("spec", {}), request.get("namespace")), None)
    verdict = (
        {"allowed": False, "status": {"code": 403, "message": problem}} if problem else _mutation(request)
    )
    return 200, json.dumps(review | {"response": {"uid": request["uid"], **verdict}})


def _problems(spec, namespace):
    placement, suspension = spec.get("placement", {}), spec.get("suspension", {})
    if "clusterAffinity" in placement and "clusterAffinities" in placement:
        yield "spec.placement: clusterAffinities cannot co-exist with clusterAffinity"
    if suspension.get("dispatching") and suspension.get("dispatchingOnClusters", {}).get("clusterNames"):
        yield "spec.suspension: dispatching cannot co-exist with dispatchingOnClusters"
    for number, selector in enumerate(spec.get("resourceSelectors", [])):
        if namespace and selector.get("namespace") not in (None, "", namespace):
            yield f"spec.resourceSelectors[{number}].namespace: must be the namespace of the policy"
        if spec.get("preemption") == "Always" and not selector.get("name"):
            yield f"spec.resourceSelectors[{number}].name: cannot be empty if preemption is Always"


def _mutation(request):
    policy = request["object"]
    if request["operation"] == "CREATE":
        policy["metadata"].setdefault("labels", {})[id_label(policy["kind"])] = str(uuid.uuid4())
        finalizers = {*policy["metadata"].get("finalizers", []), finalizer(policy["kind"])}
        policy["metadata"]["finalizers"] = sorted(finalizers)
    _add_defaults(policy.setdefault("spec", {}), request.get("namespace"))
    patch = [{"op": "add", "path": f"/{part}", "value": policy[part]} for part in ("metadata", "spec")]
    encoded = base64.b64encode(json.dumps(patch).encode()).decode()
    return {"allowed": True, "patchType": "JSONPatch", "patch": encoded}


def _add_defaults(spec, namespace):
    for selector in spec.get("resourceSelectors", []) if namespace else []:
        selector["namespace"] = selector.get("namespace") or namespace
    scheduling = spec.setdefault("placement", {}).get("replicaScheduling", {})
    if scheduling.get("replicaSchedulingType") == "Divided":
        scheduling.setdefault("replicaDivisionPreference", "Weighted")
