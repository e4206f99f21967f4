"""A member's state from the output of `kubectl get nodes,pods -A`, and of the other kinds if given."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from pydantic import AliasPath, Field

from smartprop.api.errors import InputError
from smartprop.api.policy import Object
from smartprop.api.propagation import Owner
from smartprop.api.schema import Json
from smartprop.fleet.members import Member
from smartprop.fleet.pods import PodSpec
from smartprop.fleet.quantity import Quantities
from smartprop.sources.documents import Document, read_documents
from smartprop.sources.member_objects import MEMBER_KINDS, Record, member_of


class _Node(Object):
    allocatable: Quantities = Field(validation_alias=AliasPath("status", "allocatable"))


class _Pod(Object):
    spec: PodSpec
    status: Json = {}
    owners: list[Owner] = Field([], validation_alias=AliasPath("metadata", "ownerReferences"))
    created: datetime | None = Field(None, validation_alias=AliasPath("metadata", "creationTimestamp"))
    conditions: list[Json] = Field([], validation_alias=AliasPath("status", "conditions"))


# No API server has checked a file, so a fault in one is found here, where its field can be named.
_CHECKS: dict[str, type[Object]] = {"Node": _Node, "Pod": _Pod}
_PARSERS = {kind.name: kind.parse for kind in MEMBER_KINDS}


def read_member(cluster: str, paths: Iterable[Path]) -> Member:
    documents = (document for path in paths for document in read_documents(path))
    records = dict(_keyed(document) for document in documents if document.kind in _PARSERS)
    if not any(kind == "Node" for kind, _ in records):
        raise InputError(
            f"cluster {cluster}: its files hold no Node; use `kubectl get nodes,pods -A -o yaml`"
        )
    return member_of(filter(None, records.values()), 0, "files")


def _keyed(document: Document) -> tuple[tuple[str, tuple[str, str]], Record | None]:
    check = _CHECKS.get(document.kind, Object)
    key = document.parsed(lambda body: check.model_validate(body, by_name=False)).key
    try:
        return (document.kind, key), document.parsed(_PARSERS[document.kind])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise document.error(f"not as an API server writes it: {error}") from None
