"""The part of CEL that DeviceClasses are usually written in: equalities, joined by &&."""

import re
from typing import NamedTuple

# ("driver", "") or an attribute's domain and name, with the value.
Property = tuple[tuple[str, str], str | int | bool]
DRIVER = "driver", ""

_TEXT = r"""(?:'[^'\\]*'|"[^"\\]*")"""
_EQUALITY = re.compile(
    rf"\s*device\.(?:driver|attributes\[(?P<domain>{_TEXT})\](?:\.(?P<name>\w+)|\[(?P<key>{_TEXT})\]))"
    rf"\s*(?P<operator>[=!]=)\s*(?P<value>{_TEXT}|true|false|-?[0-9]{{1,19}})\s*"
)
_NESTED = re.compile(r"\([^()]*\)")


class DeviceSelector(NamedTuple):
    wanted: frozenset[Property] = frozenset()
    unwanted: frozenset[Property] = frozenset()
    # False if some condition was not understood, so that it picks too many devices.
    exact: bool = True

    def picks(self, properties: frozenset[Property]) -> bool:
        return self.wanted <= properties and self.unwanted.isdisjoint(properties)


def read_selector(expressions: list[str]) -> DeviceSelector:
    """A device must pass all of them."""
    matches = [_EQUALITY.fullmatch(part) for text in expressions for part in _conditions(text)]
    wanted, unwanted = (
        frozenset(_property(match) for match in matches if match and match["operator"] == operator)
        for operator in ("==", "!=")
    )
    return DeviceSelector(wanted, unwanted, all(matches))


def _conditions(expression: str) -> list[str]:
    """Those that must each hold. Only an && outside all quotes and brackets separates them."""
    outline = re.sub(_TEXT, _blank, expression)
    while (flatter := _NESTED.sub(_blank, outline)) != outline:
        outline = flatter
    if re.search(r"\|\||[?\\]|//", outline):
        return [expression]
    cuts = [match.start() for match in re.finditer("&&", outline)]
    return [expression[start + 2 : end] for start, end in zip([-2, *cuts], [*cuts, None], strict=True)]


def _blank(match: re.Match[str]) -> str:
    return "_" * len(match[0])


def _property(match: re.Match[str]) -> Property:
    key = (match["domain"][1:-1], match["name"] or match["key"][1:-1]) if match["domain"] else DRIVER
    text = match["value"]
    if text in ("true", "false"):
        return key, text == "true"
    return key, text[1:-1] if text[0] in "'\"" else int(text)
