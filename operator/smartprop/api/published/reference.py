"""Prints the manual's page of fields: python -m smartprop.api.published.reference"""

import json
from collections.abc import Iterator

from smartprop.api.published.crd import definitions, schema_in
from smartprop.api.schema import Json

_INTRODUCTION = """\
# Policy reference

Every field of a SmartPropagationPolicy (`spp`) and a ClusterSmartPropagationPolicy (`cspp`). \
Only the second has `namespaceSelector`. [Reasons](reasons.md) explains the conditions. \
`make generate` writes this page from the models that the CRD comes from.
"""


def page() -> str:
    parts = schema_in(definitions()[-1])["properties"]
    return "\n".join([_INTRODUCTION, *(_table(name, parts[name]) for name in ("spec", "status"))])


def _table(name: str, schema: Json) -> str:
    head = f"## {name}", "", "| Field | Type | Default | Meaning |", "|---|---|---|---|"
    return "\n".join([*head, *_rows("", schema, {})]) + "\n"


def _rows(prefix: str, schema: Json, described: dict[str, str]) -> Iterator[str]:
    """A set of fields that occurs again is given by the path of its first occurrence."""
    for name, part in schema.get("properties", {}).items():
        path, inner = prefix + name, part.get("items", part)
        shape = json.dumps(inner.get("properties"))
        first = described.setdefault(shape, path) if "properties" in inner else path
        default = "required" if name in schema.get("required", ()) else _default(part)
        meaning = part.get("description", "") + (
            f" Its fields are those of `{first}`." if first != path else ""
        )
        yield f"| `{path}` | {_type(part)} | {default} | {meaning} |"
        if first == path:
            yield from _rows(f"{path}{'[]' * ('items' in part)}.", inner, described)


def _default(schema: Json) -> str:
    return (
        ""
        if schema.get("default") in (None, {}, [])
        else f"`{json.dumps(schema['default'])}`".replace('"', "")
    )


def _type(schema: Json) -> str:
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"] if value)
    if "items" in schema:
        return f"list of up to {schema['maxItems']}" if "maxItems" in schema else "list"
    return str(schema.get("type", "integer or string"))


if __name__ == "__main__":
    print(page(), end="")
