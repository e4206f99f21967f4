"""Minimal CRDs: only the defaults and refusals that a policy's author would notice."""

from ..objects import BINDING, CLUSTER, CLUSTER_BINDING, CUSTOMIZATION, POLICY_API, manifest

# Fields whose names are checked, and whose content is not.
POLICY_FIELDS = (
    "activationPreference", "association", "dependentOverrides", "failover", "preserveResourcesOnDeletion",
    "propagateDeps", "schedulePriority", "suspension",
)  # fmt: skip
PLACEMENT_FIELDS = (
    "clusterAffinities",
    "clusterAffinity",
    "clusterTolerations",
    "spreadConstraints",
    "workloadAffinity",
)


_WEBHOOKS = CUSTOMIZATION[0], "ResourceInterpreterWebhookConfiguration"


def crds():
    return [
        _crd(POLICY_API, "PropagationPolicy", "propagationpolicies", "pp", _policy()),
        _crd(POLICY_API, "ClusterPropagationPolicy", "clusterpropagationpolicies", "cpp", _policy()),
        _crd(POLICY_API, "OverridePolicy", "overridepolicies", "op", _open()),
        _crd(POLICY_API, "ClusterOverridePolicy", "clusteroverridepolicies", "cop", _open()),
        _crd(*BINDING, "resourcebindings", "rb", _open(), status=True),
        _crd(*CLUSTER_BINDING, "clusterresourcebindings", "crb", _open(), status=True),
        _crd(*CUSTOMIZATION, "resourceinterpretercustomizations", None, _open()),
        _crd(*_WEBHOOKS, "resourceinterpreterwebhookconfigurations", None, _open()),
        _crd(*CLUSTER, "clusters", None, _open(), status=True),
    ]


def _crd(api_version, kind, plural, short_name, spec, status=False):
    group, name = api_version.split("/")
    properties = {"spec": spec, **({"status": _open()} if status else {})}
    version = {
        "name": name,
        "served": True,
        "storage": True,
        "subresources": {"status": {}} if status else {},
        "schema": {"openAPIV3Schema": {"type": "object", "required": ["spec"], "properties": properties}},
    }
    definition = {
        "group": group,
        "scope": "Cluster" if kind.startswith(("Cluster", "ResourceInterpreter")) else "Namespaced",
        "names": {"kind": kind, "plural": plural, "shortNames": [short_name] if short_name else []},
        "versions": [version],
    }
    return manifest(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=definition
    )


def _policy():
    rule = _open(["targetCluster", "weight"], targetCluster=_open(), weight={"type": "integer", "minimum": 1})
    scheduling = _open(
        replicaSchedulingType=_choice("Divided", "Duplicated"),
        weightPreference=_open(staticWeightList={"type": "array", "items": rule}),
    )
    selector = _open(["apiVersion", "kind"], apiVersion={"type": "string"}, kind={"type": "string"})
    anything = {"x-kubernetes-preserve-unknown-fields": True}
    placement = dict.fromkeys(PLACEMENT_FIELDS, anything) | {"replicaScheduling": scheduling}
    return _closed(
        ["resourceSelectors"],
        **dict.fromkeys(POLICY_FIELDS, anything),
        resourceSelectors={"type": "array", "minItems": 1, "items": selector},
        placement=_closed(**placement),
        priority={"type": "integer", "default": 0},
        preemption=_choice("Never", "Always"),
        conflictResolution=_choice("Abort", "Overwrite"),
        schedulerName={"type": "string", "default": "default-scheduler"},
    )


def _closed(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def _open(required=(), **properties):
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    return schema | (_closed(required, **properties) if properties else {})


def _choice(default, *others):
    return {"type": "string", "default": default, "enum": [default, *others]}
