"""Policies, workloads and Cluster objects from the files that users would apply."""

from collections.abc import Iterable
from pathlib import Path

from smartprop.api.policy import Object
from smartprop.sources.documents import Document, read_documents
from smartprop.sources.kinds import BINDING, POLICY, PROPAGATION, WATCHED, Kind

# What is in force can only be read from a live control plane.
_KINDS = {kind.name: kind for kind in WATCHED if kind not in (PROPAGATION, BINDING)}


def read_manifests(paths: Iterable[Path], namespace: str) -> list[Object]:
    documents = (document for path in paths for document in read_documents(path))
    return [_parse(document, kind, namespace) for document in documents if (kind := _kind_of(document))]


def _kind_of(document: Document) -> Kind | None:
    kind, api_version = _KINDS.get(document.kind), str(document.body.get("apiVersion") or "")
    if kind is None or api_version == kind.api_version:
        return kind
    group = api_version.rpartition("/")[0]
    if kind is POLICY or group in ("", "extensions", kind.api_version.rpartition("/")[0]):
        raise document.error(f"apiVersion must be {kind.api_version}")
    return None  # Another project's kind of the same name.


def _parse(document: Document, kind: Kind, namespace: str) -> Object:
    metadata = document.body["metadata"]
    # An export from a cluster carries identity and claims that applying it would not keep.
    written = {field: metadata[field] for field in ("name", "labels") if field in metadata}
    written["namespace"] = (metadata.get("namespace") or namespace) if kind.namespaced else ""
    status = document.body.get("status", {}) if not kind.namespaced else {}
    return document.parsed(lambda body: kind.parse(body | {"metadata": written, "status": status}))
