"""Prints the moves of `smartprop plan --rebalance`."""

import json

import typer

from smartprop.cli.output.printing import as_yaml, console, plain_table
from smartprop.offline.rebalance_preview import Outlook, name_of, pods_of
from smartprop.planner.findings import show_split


def print_outlook(outlook: Outlook, output: str) -> None:
    """Never as policies: applying the new weights at once would skip the budgeted steps."""
    if output != "table":
        content = outlook.to_json()
        typer.echo(json.dumps(content, indent=2) if output == "json" else as_yaml(content).rstrip())
        return
    table = plain_table("Workload", "From", "To", "Pods")
    for shift in outlook.shifts:
        table.add_row(
            name_of(shift.ref), show_split(shift.before), show_split(shift.after), str(pods_of(shift))
        )
    if outlook.shifts:
        console().print(table)
    console().print(outlook.summary)
