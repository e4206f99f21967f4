"""A cluster's prices, from an annotation such as `cpu=0.04, memory=0.005, nvidia.com/gpu=2.5`."""

import re

from smartprop.api.quantity import Amounts, is_bytes, metric_name

ANNOTATION = "smartprop.io/prices"
_ENTRY = re.compile(r"\s*([\w./-]+)\s*=\s*((?:\d{1,12}\.?\d*|\.\d+)(?:[eE][+-]?\d)?)\s*", re.ASCII)


def read_prices(text: str) -> Amounts:
    """Per core, GiB or device, by `metric_name`: both spellings of a resource are accepted."""
    prices = {}
    for entry in text.split(","):
        match = _ENTRY.fullmatch(entry)
        if not match:
            raise ValueError(f"{entry.strip()[:40]!r} is not a price such as cpu=0.04")
        if metric_name(match[1]) in prices:
            raise ValueError(f"{match[1][:40]} has two prices")
        prices[metric_name(match[1])] = float(match[2])
    return prices


def priced_amount(resource: str) -> float:
    """The millicores, bytes or devices that one price buys."""
    if is_bytes(resource):
        return 2**30
    return 1000 if resource == "cpu" else 1
