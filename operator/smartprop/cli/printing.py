"""Shows a plan."""

import json
import sys

import yaml
from rich import box
from rich.console import Console
from rich.table import Table

from smartprop.api.schema import Json
from smartprop.planner.findings import show_split
from smartprop.planner.preview import Preview

_MOST_COLUMNS = 6


def console() -> Console:
    """Names are the user's text, so they are never markup, and a pipe never wraps them."""
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 10_000)


def plain_table(first: str, *numbers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column(first, overflow="fold")
    for heading in numbers:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def print_splits(result: Preview) -> None:
    by_column = len(result.clusters) <= _MOST_COLUMNS
    table = plain_table("Workload", "Replicas", *(result.clusters if by_column else ["Split"]), "Unplaced")
    for case in result.cases:
        split = [str(case.split[name]) for name in result.clusters] if by_column else [show_split(case.split)]
        name = f"{case.workload.namespace}/{case.presence.ref}"
        table.add_row(name, str(case.workload.replicas), *split, str(case.unplaced))
    console().print(table)


def as_yaml(content: Json) -> str:
    return yaml.safe_dump(content, sort_keys=False)


def as_list(policies: list[Json], output: str) -> str:
    content = {"apiVersion": "v1", "kind": "List", "items": policies}
    return json.dumps(content, indent=2) + "\n" if output == "json" else as_yaml(content)
