"""Kubernetes objects from YAML or JSON files, folders and standard input."""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from smartprop.api.errors import InputError, describe
from smartprop.api.schema import Json

T = TypeVar("T")
MAX_FILE_BYTES = 512 * 2**20
_DEEPEST_LIST = 8
_SUFFIXES = (".yaml", ".yml", ".json")


def _without_nulls(mapping: dict[Any, Any]) -> dict[Any, Any]:
    return {key: value for key, value in mapping.items() if value is not None}


class _Loader(yaml.CSafeLoader):
    """Reads as Kubernetes does: a null is an absent field, and a date is text."""

    def construct_document(self, node: yaml.Node) -> Any:
        """Two objects joined without a separator are one mapping, in which the second would win."""
        keys = [key for key, _ in node.value] if isinstance(node, yaml.MappingNode) else []
        if repeated := [key for key in keys if key.value == "kind"][1:]:
            raise ValueError(
                f"line {repeated[0].start_mark.line + 1} gives a second kind; separate objects with ---"
            )
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return _without_nulls(super().construct_mapping(node, deep))


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


@dataclass(frozen=True)
class Document:
    file: str
    body: Json

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    def parsed(self, parse: Callable[[Json], T]) -> T:
        try:
            return parse(self.body)
        except ValidationError as error:
            raise self.error(describe(error)) from None

    def error(self, cause: str) -> InputError:
        return InputError(
            f"{self.file}: {self.kind} {self.body['metadata'].get('name', 'with no name')}: {cause}"
        )


def read_documents(path: Path) -> Iterator[Document]:
    files = (
        sorted(file for file in path.iterdir() if file.suffix.lower() in _SUFFIXES)
        if path.is_dir()
        else [path]
    )
    for file in files:
        name = "standard input" if str(file) == "-" else str(file)
        for number, content in enumerate(read_yaml(file, name), start=1):
            yield from _objects_in(content, name, f"document {number}")


def read_yaml(file: Path, name: str) -> list[Any]:
    try:
        with sys.stdin.buffer if str(file) == "-" else file.open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{name}: larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
        if file.suffix == ".json":
            return [json.loads(content, object_hook=_without_nulls)]
        return [document for document in yaml.load_all(content, _Loader) if document is not None]
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    except (yaml.YAMLError, ValueError, KeyError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise InputError(f"{name}: not YAML or JSON: {cause}") from None


def _objects_in(content: Any, file: str, place: str) -> Iterator[Document]:
    kind = content.get("kind") if isinstance(content, dict) else None
    if not isinstance(kind, str):
        raise InputError(f"{file}: {place} is not a Kubernetes object: it has no kind")
    if kind.endswith("List") and isinstance(items := content.get("items", []), list):
        if place.count(",") > _DEEPEST_LIST:
            raise InputError(f"{file}: Lists are nested more than {_DEEPEST_LIST} deep")
        # The items of a typed list, such as PodList, carry no kind of their own.
        implied = {"apiVersion": content.get("apiVersion"), "kind": kind.removesuffix("List") or None}
        for index, item in enumerate(items):
            yield from _objects_in(
                implied | item if isinstance(item, dict) else item, file, f"{place}, item {index}"
            )
    elif isinstance(content.setdefault("metadata", {}), dict):
        yield Document(file, content)
    else:
        raise InputError(f"{file}: {place}: metadata must be a mapping")
