"""smartprop plan"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from smartprop.cli import options
from smartprop.cli.options import option

DOES_NOT_FIT = 1


class Output(StrEnum):
    table = "table"
    yaml = "yaml"
    json = "json"


def plan(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Option(
            "--filename", "-f", help="Manifests: a file, a folder, or - for standard input. Repeatable."
        ),
    ] = None,
    cluster_files: Annotated[
        list[str] | None,
        typer.Option(
            "--cluster", metavar="NAME=FILE", help="`kubectl get nodes,pods -A` output. Repeatable."
        ),
    ] = None,
    output: Annotated[
        Output, typer.Option("--output", "-o", help="yaml and json print the policies.")
    ] = Output.table,
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", help="For objects that name none.")
    ] = "default",
    kubeconfig: Annotated[
        Path | None, option("kubeconfig", "Plan on top of this Karmada's live state.")
    ] = None,
    max_data_age: options.MaxDataAge = 120,
    prometheus_urls: options.Urls = None,
    prometheus_config: options.Config = None,
    cluster_label: options.ClusterLabel = "cluster",
    token_file: options.TokenFile = None,
    username: options.Username = None,
    password_file: options.PasswordFile = None,
    ca_file: options.CaFile = None,
    cert_file: options.CertFile = None,
    key_file: options.KeyFile = None,
    tenant: options.Tenant = None,
) -> None:
    """Show where replicas would go, and write nothing. Exits 0 if all fit, 1 if not, 2 on bad input."""
    from smartprop.api.errors import InputError
    from smartprop.cli import printing
    from smartprop.cli.plan_input import gather
    from smartprop.planner.preview import preview

    endpoints = options.endpoints_of(context)
    snapshot, asked = gather(files or [], cluster_files or [], namespace, kubeconfig, endpoints)
    result = preview(snapshot, asked, max_data_age)
    if result.in_vain:
        raise InputError(" ".join(["nothing to plan.", *result.notes]))
    if output == Output.table:
        printing.print_splits(result)
    else:
        typer.echo(printing.as_list(result.policies, output), nl=False)
    for note in result.notes:
        typer.echo(note, err=True)
    raise typer.Exit(0 if result.fits else DOES_NOT_FIT)
