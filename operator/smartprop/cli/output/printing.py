"""Tables, YAML and JSON."""

import json
import sys
from typing import Any

import typer
import yaml
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from smartprop.api.record import Split
from smartprop.api.schema import Json
from smartprop.api.terminal import inert
from smartprop.offline.preview import Preview
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.findings import show_split
from smartprop.planner.observe.fleet.sources import Origin

_MOST_COLUMNS = 6


class _InertConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(inert(text), **options)


def print_note(text: str) -> None:
    typer.echo(inert(text), err=True)


def console() -> Console:
    """Names are the user's text, so they are never markup, and a pipe never wraps them."""
    return _InertConsole(
        markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 10_000
    )


def plain_table(first: str, *numbers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column(first, overflow="fold")
    for heading in numbers:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def text_table(first: str, *texts: str) -> Table:
    table = plain_table(first)
    for heading in texts:
        table.add_column(heading, overflow="fold")
    return table


def print_splits(result: Preview) -> None:
    columns = result.clusters if len(result.clusters) <= _MOST_COLUMNS else []
    table = plain_table("Workload", "Replicas", *(columns or ["Split"]), "Unplaced")
    for decision in result.decisions:
        before = result.before.get(decision.ref) or decision.split
        name = f"{decision.workload.namespace}/{decision.ref}"
        table.add_row(name, *_counts(decision, before, columns), str(decision.unplaced))
    console().print(table)


def _counts(decision: Decision, before: Split, columns: list[str]) -> list[str]:
    replicas = decision.workload.replicas
    total = _change(replicas if before == decision.split else sum(before.values()), replicas)
    splits = [_change(before.get(name, 0), decision.split[name]) for name in columns]
    return [total, *(splits or [_change(show_split(before), show_split(decision.split))])]


def _change(before: object, after: object) -> str:
    return str(after) if before == after else f"{before} -> {after}"


def some(names: list[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def first_lines(lines: list[str], most: int = 20) -> list[str]:
    return lines[:most] + [f"And {len(lines) - most} more: see -o json."] * (len(lines) > most)


def show_origin(origin: Origin) -> str:
    return origin.source if origin.age_seconds is None else f"{origin.source}, {origin.age_seconds:.0f} s old"


def print_json(content: Json) -> None:
    typer.echo(json.dumps(content, indent=2))


def as_yaml(content: Json) -> str:
    return yaml.dump(content, Dumper=yaml.CSafeDumper, sort_keys=False)


def as_list(policies: list[Json], output: str) -> str:
    content = {"apiVersion": "v1", "kind": "List", "items": policies}
    return json.dumps(content, indent=2) + "\n" if output == "json" else as_yaml(content)
