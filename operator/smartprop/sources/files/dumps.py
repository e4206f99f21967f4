"""A member's state from the output of `kubectl get nodes,pods -A`, and of the other kinds if given."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from pydantic import AliasPath, Field, ValidationError

from smartprop.api.errors import InputError, describe
from smartprop.api.policy import Object
from smartprop.api.propagation import Owner
from smartprop.api.quantity import Quantities
from smartprop.api.schema import Json
from smartprop.cluster.members import Member
from smartprop.sources.files.documents import Document, read_documents
from smartprop.sources.member.assembly import member_of
from smartprop.sources.member.objects import DEVICE_KINDS, MEMBER_KINDS, Record
from smartprop.workloads.pod.spec import PodSpec


class _Node(Object):
    allocatable: Quantities = Field(validation_alias=AliasPath("status", "allocatable"))


class _Pod(Object):
    owners: list[Owner] = Field([], validation_alias=AliasPath("metadata", "ownerReferences"))
    spec: PodSpec
    status: Json = {}
    created: datetime | None = Field(None, validation_alias=AliasPath("metadata", "creationTimestamp"))
    conditions: list[Json] = Field([], validation_alias=AliasPath("status", "conditions"))


# No API server has checked a file, so a fault in one is found here, where its field can be named.
_CHECKS: dict[str, type[Object]] = {"Node": _Node}
_PARSERS = {kind.name: kind.parse for kind in (*MEMBER_KINDS, *DEVICE_KINDS)}
_SPELLINGS = {name.lower(): name for name in _PARSERS}


def read_member(paths: Iterable[Path]) -> Member:
    """`kubectl cluster-info dump` writes each namespace's pods to a subfolder."""
    documents = (*read_documents(path, subfolders=True) for path in paths)
    records = dict(_keyed(document) for document in documents if _is_read(document))
    return member_of(filter(None, records.values()), 0, "files")


def _is_read(document: Document) -> bool:
    kind = _SPELLINGS.get(document.kind.lower(), document.kind)
    if kind != document.kind:
        raise document.error(f"kind must be written {kind}")
    return kind in _PARSERS


def _keyed(document: Document) -> tuple[tuple[str, tuple[str, str]], Record | None]:
    key = _key_of(document)
    try:
        return (document.kind, key), _PARSERS[document.kind](document.body)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise _fault(document, error) from None


def _key_of(document: Document) -> tuple[str, str]:
    """Most objects are pods, and their parser checks the rest of the metadata that is used."""
    metadata = document.body["metadata"]
    name, namespace = metadata.get("name"), metadata.get("namespace", "")
    if document.kind == "Pod" and name and isinstance(name, str) and isinstance(namespace, str):
        return namespace, name
    return _checked(document, _CHECKS.get(document.kind, Object)).key


def _checked(document: Document, model: type[Object]) -> Object:
    return document.parsed(lambda body: model.model_validate(body, by_name=False))


def _fault(document: Document, error: Exception) -> InputError:
    """Checking a whole pod takes longer than reading it, so that is done only to name the field at fault."""
    if document.kind == "Pod":
        _checked(document, _Pod)
    if isinstance(error, ValidationError):
        return document.error(describe(error))
    return document.error(f"not as an API server writes it: {error}")
