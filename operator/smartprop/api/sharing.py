"""Most of a control plane's objects repeat each other, and what they have in common is kept once."""

from functools import lru_cache
from sys import intern
from typing import Annotated, Any, cast
from weakref import WeakValueDictionary

import msgspec
from pydantic import AfterValidator

from smartprop.api.schema import Json, Model

# A longer part is likely to be one object's own.
_LONGEST_SHARED = 160
_encode = msgspec.json.Encoder(enc_hook=str).encode
_decoded = lru_cache(maxsize=8192)(msgspec.json.decode)
_IN_USE = WeakValueDictionary[tuple[type, str], Model]()


def kept_once[Part: Model](part: Part) -> Part:
    """An equal one that is in use already, with all that it has cached."""
    return cast(Part, _IN_USE.setdefault((type(part), part.model_dump_json(exclude_defaults=True)), part))


def _shared(value: Any) -> Any:
    if isinstance(value, str):
        return intern(value)
    if not isinstance(value, dict | list):
        return value
    if len(text := _encode(value)) <= _LONGEST_SHARED:
        return _decoded(text)
    if isinstance(value, list):
        return [_shared(item) for item in value]
    return {name: _shared(item) for name, item in value.items()}


# Its parts belong to other objects too, so they must never be changed.
SharedJson = Annotated[Json, AfterValidator(_shared)]
