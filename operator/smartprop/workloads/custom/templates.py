"""Finds the pods of an object of any kind. Nothing here may assume that a field has its usual shape."""

import math
from collections.abc import Container, Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from smartprop.api.schema import MAX_INT32, Foreign, Json
from smartprop.workloads.pod.spec import PodSpec

_DEEPEST = 10
_COUNTS = "replicas", "parallelism", "numOfHosts"


class PodTemplate(Foreign):
    count: int = 1
    pod: PodSpec
    labels: dict[str, str] = {}


def templates_in(node: Any, count: int = 1, depth: int = 0) -> Iterator[PodTemplate]:
    """Most kinds keep each template below its count, as Kubernetes' own do. Counts on the way multiply."""
    if isinstance(dig(node, "spec", "containers"), list):
        yield from template_of(node, count)
    elif isinstance(node, dict | list) and depth < _DEEPEST:
        count *= math.prod(count_at(node, name) for name in _COUNTS)
        # An API server sorts the keys and a file does not, and both must give the same parts.
        for child in node if isinstance(node, list) else (node[key] for key in sorted(node, key=str)):
            yield from templates_in(child, count, depth + 1)


def template_of(raw: Any, count: int = 1) -> list[PodTemplate]:
    """None if it is no valid template, which is for the kind's own controller to say."""
    fields = {"pod": dig(raw, "spec"), "labels": dig(raw, "metadata", "labels") or {}}
    try:
        return [PodTemplate.model_validate(fields | {"count": min(count, MAX_INT32)}, by_name=False)]
    except ValidationError:
        return []


def bare_pod(requests: Mapping[str, Any], **rules: Any) -> Json:
    """A template for a kind that describes its pods in words of its own."""
    container = {"resources": {"requests": {name: amount for name, amount in requests.items() if amount}}}
    return {"spec": {"containers": [container], **{name: rule for name, rule in rules.items() if rule}}}


def dig(node: Any, *path: str) -> Any:
    for step in path:
        node = node.get(step) if isinstance(node, dict) else None
    return node


def mapping_at(node: Any, *path: str) -> Json:
    return found if isinstance(found := dig(node, *path), dict) else {}


def list_at(node: Any, *path: str) -> list[Any]:
    return found if isinstance(found := dig(node, *path), list) else []


def count_at(node: Any, *path: str, default: int = 1) -> int:
    found = dig(node, *path)
    return min(found, MAX_INT32) if type(found) is int and found >= 0 else default


def mentions(node: Any, keys: Container[str], depth: int = 0) -> bool:
    """One of these keys has a value, at any depth."""
    if not isinstance(node, dict | list) or depth >= _DEEPEST:
        return False
    named = node.items() if isinstance(node, dict) else (("", child) for child in node)
    return any((key in keys and child) or mentions(child, keys, depth + 1) for key, child in named)
