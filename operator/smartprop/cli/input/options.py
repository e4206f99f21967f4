"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class ReportFormat(StrEnum):
    table = "table"
    json = "json"


class PolicyFormat(StrEnum):
    yaml = "yaml"
    json = "json"


ManifestFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--filename", "-f", help="Manifests: a file, a folder, or - for standard input. Repeatable."
    ),
]
ClusterFiles = Annotated[
    list[str] | None,
    typer.Option("--cluster", metavar="NAME=FILE", help="`kubectl get nodes,pods -A` output. Repeatable."),
]
Namespace = Annotated[str, typer.Option("--namespace", "-n", help="For names and objects that give none.")]
Format = Annotated[ReportFormat, typer.Option("--output", "-o")]
PolicyOutput = Annotated[PolicyFormat, typer.Option("--output", "-o")]
OnlyNamespace = Annotated[str | None, typer.Option("--namespace", "-n", help="All, unless set.")]
