"""smartprop assess"""

from pathlib import Path
from typing import Annotated

import typer

from smartprop.cli.input.connection import Connection, connected
from smartprop.cli.input.options import ClusterFiles, Format, OnlyNamespace, ReportFormat
lazy from smartprop.cli.input.snapshot import read_running_fleet
lazy from smartprop.cli.output import assessments, printing
lazy from smartprop.cli.output.progress import progress_bar
lazy from smartprop.offline.assess.assessment import assess as rehearse

_FILES_HELP = "Karmada's objects as `kubectl get` saved them, or smart policies to try. Repeatable."


@connected
def assess(
    connection: Connection,
    files: Annotated[list[Path] | None, typer.Option("--filename", "-f", help=_FILES_HELP)] = None,
    cluster_files: ClusterFiles = None,
    namespace: OnlyNamespace = None,
    output: Format = ReportFormat.table,
) -> None:
    """Show what smartprop would gain on a fleet, before it is installed. Writes nothing."""
    snapshot = read_running_fleet(files or [], cluster_files or [], namespace or "default", connection)
    with progress_bar("Rehearsing") as progress:
        result = rehearse(snapshot, namespace or None, connection.max_data_age, progress)
    if output == ReportFormat.json:
        printing.print_json(result.to_json())
    else:
        assessments.show(result)
