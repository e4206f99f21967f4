"""Kubernetes objects from YAML or JSON files, folders and standard input."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from smartprop.api.errors import InputError, describe
from smartprop.api.schema import Json
from smartprop.sources.files.reader import read_yaml as read_yaml

MAX_LIST_DEPTH = 8
_KIND = re.compile("[A-Z][A-Za-z0-9-]*")
_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class Document:
    file: str
    place: str
    body: Json

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    def parsed[T](self, parse: Callable[[Json], T]) -> T:
        try:
            return parse(self.body)
        except ValidationError as error:
            raise self.error(describe(error)) from None

    @property
    def title(self) -> str:
        metadata = self.body["metadata"]
        name = metadata.get("name") or metadata.get("generateName")
        parts = (part for part in (metadata.get("namespace"), name) if part and isinstance(part, str))
        title = f"{self.kind} {'/'.join(parts)}" if isinstance(name, str) else f"{self.kind} in {self.place}"
        return f"{self.file}: {title[:400]}"

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.title}: {cause}")


def read_documents(path: Path, *, subfolders: bool = False) -> Iterator[Document]:
    for file in _files_in(path, subfolders):
        name = "standard input" if str(file) == "-" else str(file)
        for number, content in enumerate(read_yaml(file, name), start=1):
            yield from _objects_in(content, name, f"document {number}")


def _files_in(path: Path, subfolders: bool) -> list[Path]:
    try:
        if str(path) == "-" or not path.is_dir():
            return [path]
        found = _below(path) if subfolders else path.iterdir()
        files = sorted(file for file in found if file.suffix.lower() in _SUFFIXES and file.is_file())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not files:
        hint = "" if subfolders else ". Subfolders are not read"
        raise InputError(f"{path}: the folder has no {', '.join(_SUFFIXES)} file{hint}")
    return files


def _below(folder: Path) -> Iterator[Path]:
    """Unlike glob, this fails on a folder that cannot be read. Hidden ones are a tool's, such as git's."""
    for entry in folder.iterdir():
        if not entry.is_dir(follow_symlinks=False):
            yield entry
        elif not entry.name.startswith("."):
            yield from _below(entry)


def _objects_in(content: Any, file: str, place: str) -> Iterator[Document]:
    if isinstance(content, list):  # As from jq.
        content = {"kind": "List", "items": content}
    kind = content.get("kind") if isinstance(content, dict) else None
    if not isinstance(kind, str):
        raise InputError(f"{file}: {place} is not a Kubernetes object: it has no kind")
    # One that no API server would accept must not be skipped as a kind that we do not read.
    if not _KIND.fullmatch(kind):
        raise InputError(f"{file}: {place}: kind: {kind[:60]!r} is not a name such as Deployment or Node")
    if kind.lower().endswith("list") and not kind.endswith("List") and "items" in content:
        raise InputError(f"{file}: {place}: kind: {kind[:60]} must end in List")
    if kind.endswith("List") and isinstance(items := content.get("items", []), list):
        if place.count(",") >= MAX_LIST_DEPTH:
            raise InputError(f"{file}: Lists are nested deeper than the limit of {MAX_LIST_DEPTH}")
        # The items of a typed list, such as PodList, carry no kind of their own.
        implied = {"apiVersion": content.get("apiVersion"), "kind": kind.removesuffix("List") or None}
        for index, item in enumerate(items):
            yield from _objects_in(
                implied | item if isinstance(item, dict) else item, file, f"{place}, item {index}"
            )
    elif kind == "List":
        raise InputError(f"{file}: {place}: items must be a list")
    elif isinstance(content.setdefault("metadata", {}), dict):
        yield Document(file, place, content)
    else:
        raise InputError(f"{file}: {place}: metadata must be a mapping")
