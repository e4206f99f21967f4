"""Kubernetes quantities as whole millicores, bytes and counts."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from sys import intern
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

Amounts = dict[str, float]
# No node has this many cores, bytes or devices. kube-scheduler's integers overflow on larger requests,
# so it may bind such a pod, and then counts it as nothing.
ABSURD = 1e15

# The client library's parser takes NaN, negative numbers and "1_0", and costs half a second to import.
_QUANTITY = re.compile(r"\+?(\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:[eE]([+-]?\d{1,10})|([KMGTPE]i|[numkMGTPE]))?")
_SUFFIXES = {
    **{
        suffix: Decimal(1000) ** power
        for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], start=-3)
    },
    **{f"{prefix}i": Decimal(1024) ** power for power, prefix in enumerate("KMGTPE", start=1)},
}


@lru_cache(maxsize=4096)
def parse_quantity(text: str) -> Decimal:
    match = _QUANTITY.fullmatch(text.strip())
    if not match:
        raise ValueError(f"{text[:40]!r} is not a quantity such as 250m, 2 or 512Mi")
    number, exponent, suffix = match.groups()
    return Decimal(number).scaleb(max(-99, min(int(exponent or 0), 99))) * _SUFFIXES[suffix or ""]


@lru_cache(maxsize=4096)
def metric_name(name: str) -> str:
    """A name as kube-state-metrics spells it."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)


@lru_cache(maxsize=4096)
def in_whole_units(name: str, value: Decimal) -> float:
    return float(math.ceil(value * 1000 if name in ("cpu", "requests.cpu", "limits.cpu") else value))


def _amounts(quantities: dict[str, Decimal]) -> Amounts:
    return {intern(name): in_whole_units(name, value) for name, value in quantities.items()}


Quantity = Annotated[Any, BeforeValidator(lambda value: parse_quantity(str(value)))]
Quantities = Annotated[dict[str, Quantity], AfterValidator(_amounts)]


def add(*parts: Amounts) -> Amounts:
    return {name: sum(part.get(name, 0) for part in parts) for name in set().union(*parts)}


def largest(*parts: Amounts) -> Amounts:
    return {name: max(part.get(name, 0) for part in parts) for name in set().union(*parts)}


def smallest(*parts: Amounts) -> Amounts:
    return {name: min(part.get(name, 0) for part in parts) for name in set().union(*parts)}


def as_rows(amounts: list[Amounts], resources: Iterable[str]) -> list[list[float]]:
    """One row for each resource. Metrics keep their own spelling of one that Karmada's summary lacks."""
    spellings = ((name, metric_name(name)) for name in resources)
    return [[part.get(name) or part.get(other, 0) for part in amounts] for name, other in spellings]


def countable(size: Amounts) -> Amounts:
    """What a pod that has a node takes of it."""
    absurd = [name for name, amount in size.items() if amount >= from_metric(name, ABSURD)]
    return {name: amount for name, amount in size.items() if name not in absurd} if absurd else size


def from_metric(resource: str, value: float) -> float:
    """Metrics count CPU in cores."""
    return float(round(value * 1000 if resource == "cpu" else value))


def is_bytes(resource: str) -> bool:
    return resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages")


def show(resource: str, amount: float) -> str:
    if resource == "cpu":
        return f"{amount / 1000:g} CPU"
    if is_bytes(resource):
        size = f"{amount / 2**30:.4g}Gi" if amount >= 2**30 else f"{amount / 2**20:.4g}Mi"
        return f"{size} {resource}"
    return f"{amount:g} {resource}"
