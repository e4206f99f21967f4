"""Policies, workloads and Cluster objects from the files that users would apply."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from smartprop.api.policy import GROUP, Object
from smartprop.api.schema import Json
from smartprop.sources.documents import Document, read_documents
from smartprop.sources.kinds import BINDING, POLICY, PROPAGATION, WATCHED, Kind

# What is in force can only be read from a live control plane.
_KINDS = {kind.name.lower(): kind for kind in WATCHED if kind not in (PROPAGATION, BINDING)}


def read_manifests(paths: Iterable[Path], namespace: str) -> list[Object]:
    documents = (document for path in paths for document in read_documents(path))
    return [
        _parse(document, kind, namespace, number)
        for number, document in enumerate(documents, start=1)
        if (kind := _kind_of(document))
    ]


def _kind_of(document: Document) -> Kind | None:
    kind, api_version = _KINDS.get(document.kind.lower()), str(document.body.get("apiVersion") or "")
    if kind and api_version == kind.api_version and document.kind != kind.name:
        raise document.error(f"kind must be written {kind.name}")
    if kind is None or api_version == kind.api_version:
        return kind
    group = api_version.rpartition("/")[0]
    if kind is POLICY or group in ("", "extensions", kind.api_version.rpartition("/")[0]):
        raise document.error(f"apiVersion must be {kind.api_version}")
    return None  # Another project's kind of the same name.


def _parse(document: Document, kind: Kind, namespace: str, number: int) -> Object:
    metadata = _as_written(document.body["metadata"], number)
    metadata["namespace"] = (
        (document.body["metadata"].get("namespace") or namespace) if kind.namespaced else ""
    )
    status = document.body.get("status", {}) if not kind.namespaced else {}
    body = document.body | {"metadata": metadata, "status": status}
    if path := next(_misshapen(kind.model, body), None):
        raise document.error(f"{'.'.join(path)}: must be a mapping")
    return document.parsed(lambda _: kind.parse(body))


def _as_written(metadata: Json, number: int) -> Json:
    """An export from a cluster carries identity and claims that applying it would not keep."""
    written: Json = {
        field: metadata[field] for field in ("name", "generateName", "labels") if field in metadata
    }
    if "name" not in written and isinstance(written.get("generateName"), str):
        written["name"] = f"{written['generateName']}{number:05}"
    if isinstance(annotations := metadata.get("annotations"), dict):
        written["annotations"] = {
            key: text for key, text in annotations.items() if key.startswith(f"{GROUP}/")
        }
    return written


def _misshapen(model: type[BaseModel], body: Json) -> Iterator[list[str]]:
    """A field is read by its path, and would count as absent if a wrong indent made a list of its parent."""
    for field in model.model_fields.values():
        path: list[str] = getattr(field.validation_alias, "path", [])
        value: Any = body
        for depth, step in enumerate(path):
            if not isinstance(value, dict):
                yield path[:depth]
                return
            value = value.get(step, {})
        inner = field.annotation
        if path and isinstance(value, dict) and isinstance(inner, type) and issubclass(inner, BaseModel):
            yield from (path + rest for rest in _misshapen(inner, value))
