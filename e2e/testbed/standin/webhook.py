"""What Karmada's webhook adds to a policy, so that a writer does not read back exactly what it wrote."""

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
    if request["operation"] == "CREATE":
        policy["metadata"].setdefault("labels", {})[id_label(policy["kind"])] = str(uuid.uuid4())
        finalizers = {*policy["metadata"].get("finalizers", []), finalizer(policy["kind"])}
        policy["metadata"]["finalizers"] = sorted(finalizers)
    _add_defaults(policy.setdefault("spec", {}), request.get("namespace"))
    patch = [{"op": "add", "path": f"/{part}", "value": policy[part]} for part in ("metadata", "spec")]
    encoded = base64.b64encode(json.dumps(patch).encode()).decode()
    review["response"] = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch", "patch": encoded}
    return 200, json.dumps(review)


def _add_defaults(spec, namespace):
    for selector in spec.get("resourceSelectors", []) if namespace else []:
        selector["namespace"] = selector.get("namespace") or namespace
    scheduling = spec.setdefault("placement", {}).get("replicaScheduling", {})
    if scheduling.get("replicaSchedulingType") == "Divided":
        scheduling.setdefault("replicaDivisionPreference", "Weighted")
