"""Building blocks that keep the API server's validation and ours the same."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self, cast

from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.alias_generators import to_camel
from pydantic_core import core_schema

Json = dict[str, Any]
MAX_INT32 = 2**31 - 1
# Karmada's scheduler divides static weights one replica at a time, while every other binding waits.
MAX_REPLICAS = 100_000
REFUSED = "A field of PropagationPolicy that is refused."


_shared = lru_cache(maxsize=4096)(set[str])


class Model(BaseModel):
    """A part of our own resource. Unknown fields are errors."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True, extra="forbid")

    def model_post_init(self, context: Any) -> None:
        """A set of field names for each instance would take a quarter of a large control plane's memory."""
        object.__setattr__(self, "__pydantic_fields_set__", _shared(frozenset(self.model_fields_set)))

    def __getstate__(self) -> Json:
        """A copy, since another thread may cache a property while this one is pickled."""
        return super().__getstate__() | {"__dict__": vars(self).copy()}

    def to_json(self) -> Json:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)

    def changed(self, **changes: Any) -> Self:
        """Unlike model_copy, this leaves cached properties behind."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return cast(Self, self.model_construct(**fields | changes))


class Foreign(Model):
    """The fields that we read from somebody else's resource."""

    model_config = ConfigDict(extra="ignore")


@dataclass(frozen=True)
class Rule:
    """An `Annotated` check with one message: `cel` runs in the API server, `holds` on files."""

    cel: str
    holds: Callable[[Any], object]
    message: str

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> Any:
        return core_schema.no_info_after_validator_function(self._check, handler(source))

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> Json:
        described = dict(handler(schema))
        earlier = described.get("x-kubernetes-validations", [])
        return described | {
            "x-kubernetes-validations": [*earlier, {"rule": self.cel, "message": self.message}]
        }

    def _check(self, value: Any) -> Any:
        if value is not None and not self.holds(value):
            raise ValueError(self.message)
        return value


def refused(message: str) -> Rule:
    """For a field of Karmada's that must be declared, or the API server would drop it silently."""
    return Rule("false", lambda _: False, message)


def pruned(value: Any) -> Any:
    """Without empty values, which Karmada's webhook drops."""
    if isinstance(value, list):
        return [pruned(item) for item in value]
    if isinstance(value, dict):
        return {name: part for name, item in value.items() if (part := pruned(item))}
    return value


def positive(annotation: str) -> float | None:
    try:
        number = float(annotation)
    except ValueError:
        return None
    return number if 1 / MAX_INT32 < number <= MAX_INT32 else None
