"""smartprop explain"""

from typing import Annotated

import typer

from smartprop.cli.input.connection import Connection, connected
from smartprop.cli.input.options import ClusterFiles, Format, Manifests, Namespace, Report
lazy from smartprop.api.errors import InputError
lazy from smartprop.cli.input.snapshot import gather
lazy from smartprop.cli.output import explanations as explain_report
lazy from smartprop.cli.output import printing
lazy from smartprop.offline.naming import find_subject
lazy from smartprop.offline.preview import trained_plan
lazy from smartprop.planner.observe.cycle import Settings


@connected
def explain(
    connection: Connection,
    subject: Annotated[
        str | None,
        typer.Argument(metavar="NAMESPACE/NAME", help="A policy or a workload. Optional with -f."),
    ] = None,
    files: Manifests = None,
    cluster_files: ClusterFiles = None,
    namespace: Namespace = "default",
    output: Format = Report.table,
) -> None:
    """Show why replicas are where they are: what fits each cluster, what stops more, and the costs."""
    if not subject and not files:
        raise InputError("name a policy or a workload, as NAMESPACE/NAME")
    snapshot, asked = gather(files or [], cluster_files or [], namespace, connection)
    asked, only = find_subject(subject, namespace, snapshot) if subject else (asked, None)
    plan = trained_plan(snapshot, Settings(max_data_age=connection.max_data_age, printed=True))
    reports = [explain_report.report_on(key, only, plan) for key in sorted(asked)]
    if output == Report.json:
        printing.print_json({"policies": [report.to_json() for report in reports]})
    else:
        explain_report.show(reports)
