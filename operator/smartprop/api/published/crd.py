"""Prints the CustomResourceDefinitions: python -m smartprop.api.published.crd"""

from typing import Any, get_args

import yaml

from smartprop.api.cluster_policy import ClusterSpec
from smartprop.api.policy import CLUSTER_KIND, CLUSTER_PLURAL, GROUP, KIND, PLURAL, VERSION, Spec
from smartprop.api.schema import Json, Model
from smartprop.api.status import ConditionType, Status

_READY, _DEGRADED, _MOVING = (f".status.conditions[?(@.type=='{kind}')]" for kind in get_args(ConditionType))
_COLUMNS = [
    {"name": "Ready", "type": "string", "jsonPath": f"{_READY}.status"},
    {"name": "Reason", "type": "string", "jsonPath": f"{_READY}.reason"},
    {"name": "Placed", "type": "string", "jsonPath": ".status.placed"},
    {"name": "Split", "type": "string", "jsonPath": ".status.split"},
    {"name": "Degraded", "type": "string", "jsonPath": f"{_DEGRADED}.status"},
    {"name": "Moving", "type": "string", "jsonPath": f"{_MOVING}.status"},
    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
    {"name": "Degraded-by", "type": "string", "jsonPath": f"{_DEGRADED}.reason", "priority": 1},
    {"name": "Message", "type": "string", "jsonPath": f"{_READY}.message", "priority": 1},
]


_DESCRIPTION = (
    "Splits the replicas of selected workloads across Karmada's clusters by what fits their nodes, and "
    "writes each split as a PropagationPolicy."
)


def definitions() -> list[Json]:
    return [
        _definition(KIND, PLURAL, "spp", "Namespaced", Spec),
        _definition(CLUSTER_KIND, CLUSTER_PLURAL, "cspp", "Cluster", ClusterSpec),
    ]


def schema_in(definition: Json) -> Json:
    (version,) = definition["spec"]["versions"]
    return dict(version["schema"]["openAPIV3Schema"])


def _definition(kind: str, plural: str, short_name: str, scope: str, spec: type[Spec]) -> Json:
    schema = {
        "type": "object",
        "description": _DESCRIPTION,
        "required": ["spec"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
            "spec": _schema_of(spec),
            "status": _without_rules(_schema_of(Status)),
        },
    }
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": _COLUMNS,
        "schema": {"openAPIV3Schema": schema},
    }
    names = {"kind": kind, "plural": plural, "singular": kind.lower(), "shortNames": [short_name]}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUP}"},
        "spec": {"group": GROUP, "scope": scope, "names": names, "versions": [version]},
    }


def _schema_of(model: type[Model]) -> Json:
    schema = model.model_json_schema()
    return _structural(schema, schema.pop("$defs"))


def _without_rules(schema: Any) -> Any:
    """Only we write a status, and rules inside its lists would exceed the API server's cost limit."""
    if not isinstance(schema, dict):
        return schema
    return {key: _without_rules(part) for key, part in schema.items() if key != "x-kubernetes-validations"}


def _structural(schema: Json, definitions: Json) -> Json:
    """Rewrites JSON Schema into Kubernetes' subset, which has no references, nulls or titles."""
    node: dict[str, Any] = {key: value for key, value in schema.items() if key != "title"}
    if "$ref" in node:
        return _structural(definitions[node.pop("$ref").rpartition("/")[2]] | node, definitions)
    if "anyOf" in node:
        (present,) = (option for option in node.pop("anyOf") if option != {"type": "null"})
        return _structural(present | node, definitions)
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if "exclusiveMinimum" in node:
        node |= {"minimum": node["exclusiveMinimum"], "exclusiveMinimum": True}
    default = node.pop("default", None)
    if default is not None:
        # An empty object is enough: the API server then fills in its fields' own defaults.
        node["default"] = {} if isinstance(default, dict) else default
    return _with_structural_children(node, definitions)


def _with_structural_children(node: Json, definitions: Json) -> Json:
    match node.pop("additionalProperties", False):
        case True:
            node["x-kubernetes-preserve-unknown-fields"] = True
        case dict(values):
            node["additionalProperties"] = _structural(values, definitions)
    if "items" in node:
        node["items"] = _structural(node["items"], definitions)
    if "properties" in node:
        node["properties"] = {
            name: _structural(part, definitions) for name, part in node["properties"].items()
        }
    return node


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


if __name__ == "__main__":
    print("# Generated from operator/smartprop/api by `make generate`.")
    print(yaml.dump_all(definitions(), Dumper=_Dumper, sort_keys=False, width=110), end="")
