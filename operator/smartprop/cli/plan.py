"""smartprop plan"""

from enum import StrEnum
from typing import Annotated, Any

import typer

from smartprop.cli.input.connection import Connection, connected
from smartprop.cli.input.options import ClusterFiles, ManifestFiles, Namespace
lazy from smartprop.api.errors import InputError
lazy from smartprop.cli.input.snapshot import gather
lazy from smartprop.cli.output import printing
lazy from smartprop.cli.output.moves import print_outlook
lazy from smartprop.cli.output.progress import progress_bar
lazy from smartprop.offline.naming import what_if_of
lazy from smartprop.offline.preview import preview
lazy from smartprop.offline.rebalance_preview import outlook

DOES_NOT_FIT = 1


class PlanFormat(StrEnum):
    table = "table"
    yaml = "yaml"
    json = "json"


def _what_if(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{text} Repeatable.", rich_help_panel="What if")


@connected
def plan(
    connection: Connection,
    files: ManifestFiles = None,
    cluster_files: ClusterFiles = None,
    output: Annotated[
        PlanFormat, typer.Option("--output", "-o", help="yaml and json print the policies.")
    ] = PlanFormat.table,
    namespace: Namespace = "default",
    lost: Annotated[list[str] | None, _what_if("--lose", "CLUSTER", "Suppose that it fails.")] = None,
    scaled: Annotated[
        list[str] | None, _what_if("--scale", "WORKLOAD=N", "Suppose that [NAMESPACE/][KIND/]NAME is scaled.")
    ] = None,
    rebalance: Annotated[
        bool,
        typer.Option("--rebalance", help="Show the moves that the optimiser would make, and their gain."),
    ] = False,
) -> None:
    """Show where replicas would go, and write nothing. Exits 0 if all fit, 1 if not, 2 on bad input."""
    snapshot, asked = gather(files or [], cluster_files or [], namespace, connection, rebalance=rebalance)
    what_if = what_if_of(lost or [], scaled or [], namespace, snapshot)
    with progress_bar("Planning") as progress:
        result = preview(snapshot, asked, connection.max_data_age, what_if, progress)
    if result.in_vain:
        raise InputError(" ".join(["nothing to plan.", *result.notes]))
    if rebalance:
        print_outlook(outlook(result.plan.decisions, result.plan.cycle), output)
    elif output == PlanFormat.table:
        printing.print_splits(result)
    else:
        typer.echo(printing.as_list(result.policies, output), nl=False)
    for note in result.notes:
        printing.print_note(note)
    raise typer.Exit(0 if result.fits else DOES_NOT_FIT)
