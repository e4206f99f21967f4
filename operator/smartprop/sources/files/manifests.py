"""Policies, workloads and Cluster objects from the files that users would apply."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import AliasPath, BaseModel, Field, ValidationError

from smartprop.api.policy import GROUP, KIND, Object, Policy
from smartprop.api.propagation import Propagation
from smartprop.api.schema import MAX_REPLICAS, Foreign, Json
from smartprop.kube.resources import (
    CLUSTER,
    CLUSTER_POLICY,
    CLUSTER_PROPAGATION,
    POLICY,
    PROPAGATION,
    WATCHED,
    Kind,
)
from smartprop.sources.files.documents import Document, read_documents
from smartprop.workloads.binding import Binding
from smartprop.workloads.custom.interpreters import Interpreter
from smartprop.workloads.registry import Adapters, may_have_pods
from smartprop.workloads.workload import Workload

# What is in force can only be read from a live control plane.
_KINDS = {kind.name.lower(): kind for kind in WATCHED if kind.model not in (Propagation, Binding)}


@dataclass
class Manifests:
    objects: list[Object] = field(default_factory=list)
    # The kinds that the files' own CRDs define, and whether each is namespaced.
    defined: dict[str, dict[str, bool]] = field(default_factory=dict)
    karmada_policies: list[Document] = field(default_factory=list)
    # Objects that may be workloads, depending on Karmada's interpreters. Each has its number.
    _undecided: dict[int, Document] = field(default_factory=dict)
    _namespace: str = ""

    def add_workloads(self, adapters: Adapters) -> None:
        for number, document in list(self._undecided.items()):
            if adapter := adapters.of(document.body["apiVersion"], document.kind):
                kind = Kind(adapter.api_version, adapter.kind, "", adapter)
                self.objects.append(_parse(self._undecided.pop(number), kind, self._namespace, number))


class _Version(Foreign):
    name: str


class _Definition(Foreign):
    group: str = Field(validation_alias=AliasPath("spec", "group"))
    kind: str = Field(validation_alias=AliasPath("spec", "names", "kind"))
    scope: str = Field(validation_alias=AliasPath("spec", "scope"))
    versions: list[_Version] = Field(validation_alias=AliasPath("spec", "versions"))


def read_manifests(paths: Iterable[Path], namespace: str) -> Manifests:
    manifests = Manifests(_namespace=namespace)
    for number, document in enumerate((*read_documents(path) for path in paths), start=1):
        if kind := kind_of(document):
            manifests.objects.append(_parse(document, kind, namespace, number))
        elif document.kind in (PROPAGATION.name, CLUSTER_PROPAGATION.name):
            manifests.karmada_policies.append(document)
        elif document.kind == "CustomResourceDefinition":
            _define(document, manifests.defined)
        elif _may_be_placed(document):
            manifests._undecided[number] = document
    manifests.add_workloads(Adapters(each for each in manifests.objects if isinstance(each, Interpreter)))
    return manifests


def _may_be_placed(document: Document) -> bool:
    """A dump has the ReplicaSets and Pods of its Deployments too, which nobody applies."""
    version, owned = document.body.get("apiVersion"), document.body["metadata"].get("ownerReferences")
    return isinstance(version, str) and may_have_pods(version, document.kind) and not owned


def parse_policy(document: Document, namespace: str) -> Policy:
    policy = _parse(document, POLICY if document.kind == KIND else CLUSTER_POLICY, namespace, 0)
    assert isinstance(policy, Policy)
    return policy


def _define(document: Document, defined: dict[str, dict[str, bool]]) -> None:
    with contextlib.suppress(ValidationError):
        definition = _Definition.model_validate(document.body, by_name=False)
        for version in definition.versions:
            kinds = defined.setdefault(f"{definition.group}/{version.name}", {})
            kinds[definition.kind] = definition.scope != "Cluster"


def kind_of(document: Document) -> Kind | None:
    kind, api_version = _KINDS.get(document.kind.lower()), str(document.body.get("apiVersion") or "")
    if kind and api_version == kind.api_version and document.kind != kind.name:
        raise document.error(f"kind must be written {kind.name}")
    if kind is None or api_version == kind.api_version:
        return kind
    group = api_version.rpartition("/")[0]
    if issubclass(kind.model, Policy) or group in ("", "extensions", kind.api_version.rpartition("/")[0]):
        raise document.error(f"apiVersion must be {kind.api_version}")
    return None  # Another project's kind of the same name.


def _parse(document: Document, kind: Kind, namespace: str, number: int) -> Object:
    metadata = _as_written(document.body["metadata"], number)
    metadata["namespace"] = (
        (document.body["metadata"].get("namespace") or namespace) if kind.namespaced else ""
    )
    status = document.body.get("status", {}) if kind is CLUSTER else {}
    body = document.body | {"metadata": metadata, "status": status}
    if kind.plural and (path := next(_misshapen(kind.model, body), None)):
        raise document.error(f"{'.'.join(path)}: must be a mapping")
    parsed = document.parsed(lambda _: kind.parse(body))
    if isinstance(parsed, Workload) and parsed.replicas > MAX_REPLICAS:
        raise document.error(f"{parsed.replicas:,} replicas are more than the limit of {MAX_REPLICAS:,}")
    return parsed


def _as_written(metadata: Json, number: int) -> Json:
    """An export from a cluster carries identity and claims that applying it would not keep."""
    written: Json = {name: metadata[name] for name in ("name", "generateName", "labels") if name in metadata}
    if "name" not in written and isinstance(written.get("generateName"), str):
        written["name"] = f"{written['generateName']}{number:05}"
    if isinstance(annotations := metadata.get("annotations"), dict):
        written["annotations"] = {
            key: text for key, text in annotations.items() if key.startswith(f"{GROUP}/")
        }
    return written


def _misshapen(model: type[BaseModel], body: Json) -> Iterator[list[str]]:
    """A field is read by its path, and would count as absent if a wrong indent made a list of its parent."""
    for each in model.model_fields.values():
        path: list[str] = getattr(each.validation_alias, "path", [])
        value: Any = body
        for depth, step in enumerate(path):
            if not isinstance(value, dict):
                yield path[:depth]
                return
            value = value.get(step, {})
        inner = each.annotation
        if path and isinstance(value, dict) and isinstance(inner, type) and issubclass(inner, BaseModel):
            yield from (path + rest for rest in _misshapen(inner, value))
