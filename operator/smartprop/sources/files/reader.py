"""The documents in one YAML or JSON file, within limits on its size."""

import io
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import yaml

from smartprop.api.errors import InputError
from smartprop.sources.files.yaml_loader import MAX_DEPTH, LimitError, Loader, without_nulls

MAX_FILE_BYTES = 512 * 2**20
_CHUNK = 2**20
_JSON_START = re.compile(r"[^ \t\r\n]")


def read_bytes(file: Path, name: str) -> bytes:
    """`name` is what errors call the file. A file named - is standard input."""
    try:
        with nullcontext(sys.stdin.buffer) if str(file) == "-" else file.open("rb") as stream:
            return _within_limit(stream, 0 if str(file) == "-" else os.fstat(stream.fileno()).st_size)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    except LimitError as error:
        raise InputError(f"{name}: {error}") from None
    except MemoryError:
        raise InputError(f"{name}: too large for the memory that is free") from None


def _within_limit(stream: BinaryIO, known_size: int) -> bytes:
    """One read of the limit would allocate all of it, however small the file."""
    content = io.BytesIO()
    while max(known_size, content.tell()) <= MAX_FILE_BYTES:
        if not content.write(stream.read(_CHUNK)):
            return content.getvalue()
    raise LimitError(f"larger than the limit of {MAX_FILE_BYTES // 2**20} MiB; give it as several files")


def read_yaml(file: Path, name: str) -> list[Any]:
    """Empty documents are left out."""
    content = read_bytes(file, name)
    try:
        documents = (
            _json_values(content) if file.suffix.lower() == ".json" else yaml.load_all(content, Loader)
        )
        return [document for document in documents if document is not None]
    except LimitError as error:
        cause = str(error)
    except RecursionError:
        cause = f"nested deeper than the limit of {MAX_DEPTH}"
    except MemoryError:
        cause = "too large for the memory that is free"
    # PyYAML's constructors raise the last three on a value that does not suit its tag.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError) as error:
        cause = "not YAML or JSON: " + " ".join(str(error).replace('in "<byte string>",', "at").split())[:500]
    raise InputError(f"{name}: {cause}")


def _json_values(content: bytes) -> Iterator[Any]:
    """kubectl and jq print one object after another. The json module is ten times quicker than YAML's."""
    text, end = content.decode(json.detect_encoding(content)), 0
    decoder = json.JSONDecoder(object_hook=_without_nulls)
    while start := _JSON_START.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        yield value


def _without_nulls(mapping: dict[str, Any]) -> dict[str, Any]:
    """JSON's keys are text already, and few objects have a null."""
    return without_nulls(mapping) if None in mapping.values() else mapping
