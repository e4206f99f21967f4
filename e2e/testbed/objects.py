"""Builders and readers for the Kubernetes objects that the bed and its tests share."""

import re
from datetime import UTC, datetime
from fractions import Fraction

CLUSTER = "cluster.karmada.io/v1alpha1", "Cluster"
BINDING = "work.karmada.io/v1alpha2", "ResourceBinding"
CLUSTER_BINDING = BINDING[0], "ClusterResourceBinding"
CUSTOMIZATION = "config.karmada.io/v1alpha1", "ResourceInterpreterCustomization"
ADMISSION_API = "admissionregistration.k8s.io/v1"
POLICY_API = "policy.karmada.io/v1alpha1"

_SUFFIXES = {"": 1, "m": Fraction(1, 1000)}
_SUFFIXES |= {letter: 1000**power for power, letter in enumerate("kMGTPE", 1)}
_SUFFIXES |= {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}


def quantity(text):
    number, suffix = re.fullmatch(r"(.*?)([a-zA-Z]*)", str(text)).groups()
    return Fraction(number) * _SUFFIXES[suffix]


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def condition(obj, kind):
    """The condition of that type, or an empty dict."""
    return next((c for c in obj.get("status", {}).get("conditions") or [] if c["type"] == kind), {})


def is_true(obj, kind):
    return condition(obj, kind).get("status") == "True"


def manifest(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def deployment(name, replicas, cpu="100m", memory="64Mi", *, annotations=None, **pod_spec):
    """`annotations` and `pod_spec` go to the pod template."""
    requests = {"cpu": str(cpu), "memory": str(memory)}
    container = {"name": "app", "image": "app", "resources": {"requests": requests}}
    template = {
        "metadata": {"labels": {"app": name}, "annotations": annotations or {}},
        "spec": {"containers": [container], **pod_spec},
    }
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    obj = manifest("apps/v1", "Deployment", name, spec=spec)
    obj["metadata"]["labels"] = {"app": name}
    return obj


def job(name, pods, cpu=1, *, annotations=None):
    template = deployment(name, pods, cpu, annotations=annotations, restartPolicy="Never")["spec"]["template"]
    return manifest(
        "batch/v1", "Job", name, spec={"parallelism": pods, "completions": pods, "template": template}
    )


def static_policy(name, workload, weights, **spec):
    """A hand-written PropagationPolicy that divides the Deployment named `workload`."""
    rules = [{"targetCluster": {"clusterNames": [c]}, "weight": w} for c, w in sorted(weights.items())]
    placement = {
        "clusterAffinity": {"clusterNames": sorted(weights)},
        "replicaScheduling": {
            "replicaSchedulingType": "Divided",
            "replicaDivisionPreference": "Weighted",
            "weightPreference": {"staticWeightList": rules},
        },
    }
    selectors = [{"apiVersion": "apps/v1", "kind": "Deployment", "name": workload}]
    spec = {"resourceSelectors": selectors, "placement": placement, **spec}
    return manifest(POLICY_API, "PropagationPolicy", name, spec=spec)


def refusing(name, group, resource, operation, unless, message="refused"):
    """An admission rule and its binding. `unless` is CEL."""
    target = {"apiGroups": [group], "apiVersions": ["*"], "operations": [operation], "resources": [resource]}
    rule = {
        "matchConstraints": {"resourceRules": [target]},
        "validations": [{"expression": unless, "message": message}],
    }
    binding = {"policyName": name, "validationActions": ["Deny"]}
    return [
        manifest(ADMISSION_API, "ValidatingAdmissionPolicy", name, spec=rule),
        manifest(ADMISSION_API, "ValidatingAdmissionPolicyBinding", name, spec=binding),
    ]


def open_crd(group, kind, version="v1", *, status=False):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    served = {"name": version, "served": True, "storage": True, "schema": schema}
    versions = [served | ({"subresources": {"status": {}}} if status else {})]
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": versions}
    return manifest(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{names['plural']}.{group}", spec=spec
    )
