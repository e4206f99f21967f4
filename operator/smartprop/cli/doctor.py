"""smartprop doctor"""

from typing import Annotated

import typer
lazy from rich.text import Text

from smartprop.cli.input.connection import Connection, connected, option
from smartprop.cli.input.options import Format, ReportFormat
lazy from smartprop.cli.checks.examination import examine
lazy from smartprop.cli.output import printing

_STYLES = {"ok": "green", "warn": "yellow", "fail": "bold red"}


@connected
def doctor(
    connection: Connection,
    lease_namespace: Annotated[str, option("lease-namespace", "As for run.")] = "kube-system",
    output: Format = ReportFormat.table,
) -> None:
    """Check an installation, with the kubeconfig and flags of `run`. Exits 1 if a check fails."""
    checks = examine(connection.sources(), connection.max_data_age, lease_namespace)
    if output == ReportFormat.json:
        printing.print_json({"checks": [check.to_json() for check in checks]})
    else:
        table = printing.text_table("Result", "Check", "Detail")
        for check in checks:
            detail = f"{check.detail}\nFix: {check.fix}" if check.fix else check.detail
            table.add_row(Text(check.result, _STYLES[check.result]), check.name, detail)
        printing.console().print(table)
    raise typer.Exit(int(any(check.result == "fail" for check in checks)))
