"""smartprop explain"""

from typing import Annotated

import typer

from smartprop.cli.input.connection import Connection, connected
from smartprop.cli.input.options import ClusterFiles, Format, ManifestFiles, Namespace, ReportFormat
lazy from smartprop.api.errors import InputError
lazy from smartprop.cli.input.snapshot import gather
lazy from smartprop.cli.output import explanations, printing
lazy from smartprop.offline.dry_run import dry_run
lazy from smartprop.offline.naming import find_subject


@connected
def explain(
    connection: Connection,
    subject: Annotated[
        str | None,
        typer.Argument(metavar="NAMESPACE/NAME", help="A policy or a workload. Optional with -f."),
    ] = None,
    files: ManifestFiles = None,
    cluster_files: ClusterFiles = None,
    namespace: Namespace = "default",
    costs: Annotated[bool, typer.Option("--costs", help="Also show what each cost term comes to.")] = False,
    output: Format = ReportFormat.table,
) -> None:
    """Show why replicas are where they are: what fits each cluster, what stops more, and why this split."""
    if not subject and not files:
        raise InputError("name a policy or a workload, as NAMESPACE/NAME")
    snapshot, asked = gather(files or [], cluster_files or [], namespace, connection)
    asked, only = find_subject(subject, namespace, snapshot) if subject else (asked, None)
    plan = dry_run(snapshot, connection.max_data_age, foresight=False)
    reports = [explanations.report_on(key, only, plan) for key in sorted(asked)]
    if output == ReportFormat.json:
        printing.print_json({"policies": [report.to_json() for report in reports]})
    else:
        explanations.show(reports, costs=costs)
