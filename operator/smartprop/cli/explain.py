"""smartprop explain"""

from typing import Annotated

import typer

from smartprop.cli.inputs import ClusterFiles, Format, Manifests, Namespace, Report
from smartprop.cli.options import Connection, connected
lazy from smartprop.api.errors import InputError
lazy from smartprop.cli import explain_report, printing
lazy from smartprop.cli.naming import find_subject
lazy from smartprop.cli.plan_input import gather
lazy from smartprop.planner.cycle import Settings
lazy from smartprop.planner.preview import trained_plan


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
