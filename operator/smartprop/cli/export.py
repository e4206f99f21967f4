"""smartprop export"""

from pathlib import Path
from typing import Annotated

import typer

from smartprop.cli.input.connection import option
from smartprop.cli.input.options import OnlyNamespace, PolicyFormat, PolicyOutput
lazy from smartprop.cli.output import printing
lazy from smartprop.offline.export import export as exported
lazy from smartprop.sources.live import read_control_plane


def export(
    kubeconfig: Annotated[Path, option("kubeconfig", "Karmada's API server.")],
    namespace: OnlyNamespace = None,
    output: PolicyOutput = PolicyFormat.yaml,
) -> None:
    """Print plain PropagationPolicies for the current splits. Exits 1 if a workload is left waiting."""
    result = exported(read_control_plane(kubeconfig), namespace)
    typer.echo(printing.as_list(result.policies, output), nl=False)
    for note in result.notes if result.policies or result.notes else ["There is no generated policy."]:
        printing.print_note(note)
    raise typer.Exit(0 if result.complete else 1)
