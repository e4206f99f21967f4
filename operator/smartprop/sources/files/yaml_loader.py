"""Reads YAML as Kubernetes does, within limits on nesting and on aliases."""

from typing import Any

import yaml
from yaml.composer import Composer

MAX_DEPTH = 100
# What a file's aliases may add once they are written out: each value counts 1, and text 1 more per 100 bytes.
MAX_ALIASED_VALUES = 1_000_000
_TAG = "tag:yaml.org,2002:"
_BUILT = "built"


class LimitError(Exception):
    """Input beyond a stated limit."""


def without_nulls(mapping: dict[Any, Any]) -> dict[str, Any]:
    """A null is an absent field, and every key is text."""
    return {str(key): value for key, value in mapping.items() if value is not None}


class Loader(Composer, yaml.CSafeLoader):
    """libyaml parses. Nodes are composed in Python, since its own composer recurses until it crashes."""

    def __init__(self, content: bytes) -> None:
        yaml.CSafeLoader.__init__(self, content)
        Composer.__init__(self)
        self._depth = self._deepest = self._values = self._aliased = 0
        # For each anchor, its values and its depth.
        self._extents: dict[str, tuple[int, int]] = {}
        self._top_key: Any = None

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event: Any = self.peek_event()
        if isinstance(event, yaml.AliasEvent):
            self._count_alias(event)
            return super().compose_node(parent, index)
        self._depth += 1
        self._reach(self._depth, event)
        if self._depth == 2 and isinstance(index, yaml.ScalarNode):
            self._top_key = index.value
        node = (
            self._anchored(event.anchor, parent, index)
            if event.anchor
            else super().compose_node(parent, index)
        )
        self._values += 1 + len(getattr(event, "value", "")) // 100
        self._depth -= 1
        if self._depth == 2 and self._top_key == "items" and isinstance(index, int):
            # Nodes take fifty times the file's size, so those of a List's items are not kept.
            return yaml.ScalarNode(_BUILT, self.construct_document(node), node.start_mark, node.end_mark)
        return node

    def _anchored(self, anchor: str, parent: yaml.Node | None, index: Any) -> yaml.Node:
        # YAML lets a name be given again, as tools that join documents do. PyYAML would refuse it.
        self.anchors.pop(anchor, None)
        self._extents.pop(anchor, None)
        values, deepest, self._deepest = self._values, self._deepest, self._depth
        node = super().compose_node(parent, index)
        text = len(node.value) // 100 if isinstance(node, yaml.ScalarNode) else 0
        self._extents[anchor] = self._values - values + 1 + text, self._deepest - self._depth + 1
        self._deepest = max(self._deepest, deepest)
        return node

    def _count_alias(self, event: Any) -> None:
        if event.anchor not in self.anchors:
            return  # PyYAML reports it.
        if event.anchor not in self._extents:
            raise LimitError(f"{_line(event)}: the alias *{event.anchor[:60]} is inside its own anchor")
        values, depth = self._extents[event.anchor]
        self._values += values
        self._aliased += values
        self._reach(self._depth + depth, event)
        if self._aliased > MAX_ALIASED_VALUES:
            raise LimitError(
                f"{_line(event)}: aliases expand beyond the limit of {MAX_ALIASED_VALUES:,} values"
            )

    def _reach(self, depth: int, event: Any) -> None:
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                raise LimitError(f"{_line(event)}: nested deeper than the limit of {MAX_DEPTH}")

    def construct_document(self, node: yaml.Node) -> Any:
        """Two objects joined without a separator are one mapping, in which the second would win."""
        keys = [key for key, _ in node.value] if isinstance(node, yaml.MappingNode) else []
        if repeated := [key for key in keys if key.value == "kind"][1:]:
            raise ValueError(f"{_line(repeated[0])} gives a second kind; separate objects with ---")
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return without_nulls(super().construct_mapping(node, deep))


def _line(marked: Any) -> str:
    return f"line {marked.start_mark.line + 1}"


def _number(loader: Loader, node: Any) -> Any:
    """12:30 is text to Kubernetes, and a number in base 60 to PyYAML."""
    return node.value if ":" in node.value else yaml.SafeLoader.yaml_constructors[node.tag](loader, node)


# A date is text, too.
for _tag in (f"{_TAG}timestamp", f"{_TAG}value", _BUILT):
    Loader.add_constructor(_tag, lambda _, node: node.value)
for _tag in (f"{_TAG}int", f"{_TAG}float"):
    Loader.add_constructor(_tag, _number)
