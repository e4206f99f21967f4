"""smartprop adopt"""

from pathlib import Path
from typing import Annotated

import typer

from smartprop.cli.input.connection import option
from smartprop.cli.input.options import Format, ReportFormat
lazy from smartprop.cli.output import printing
lazy from smartprop.offline.adopt.claims import adopt as take


def adopt(
    namespace: Annotated[str, typer.Argument(metavar="NAMESPACE")],
    kubeconfig: Annotated[Path, option("kubeconfig", "Karmada's API server, with your own credentials.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and change nothing.")] = False,
    duplicated: Annotated[
        bool,
        typer.Option(
            "--duplicated",
            help="Take Duplicated workloads too. Each keeps its pods, and gets no updates until you "
            "scale it to their number.",
        ),
    ] = False,
    output: Format = ReportFormat.table,
) -> None:
    """Take a namespace's workloads from the policy that holds them. Exits 1 if one has to stay."""
    outcomes = take(kubeconfig, namespace, dry_run=dry_run, duplicated=duplicated)
    taken = "would be adopted" if dry_run else "adopted"
    if output == ReportFormat.json:
        objects = [
            each.ref._asdict()
            | {"heldBy": each.holder, "result": "stays" if each.obstacle else taken}
            | ({"cause": each.obstacle} if each.obstacle else {})
            for each in outcomes
        ]
        printing.print_json({"objects": objects})
    elif outcomes:
        table = printing.text_table("Object", "Held by", "Result")
        for each in outcomes:
            table.add_row(str(each.ref), each.holder, f"stays: {each.obstacle}" if each.obstacle else taken)
        printing.console().print(table)
    if not outcomes:
        printing.print_note(f"No other policy holds what smartprop selects in {namespace}.")
    raise typer.Exit(int(any(each.obstacle and not each.expected for each in outcomes)))
