"""smartprop convert"""

from pathlib import Path
from typing import Annotated

import typer

from smartprop.cli.input.connection import option
from smartprop.cli.input.options import ManifestFiles, Namespace, PolicyFormat, PolicyOutput
lazy from smartprop.api.errors import InputError
lazy from smartprop.cli.output import printing
lazy from smartprop.cluster.snapshot import Snapshot
lazy from smartprop.offline.convert.conversions import convert_all, notes_on
lazy from smartprop.sources.files.manifests import read_manifests
lazy from smartprop.sources.live import read_control_plane

_ALWAYS = (
    "note: smartprop fails over from a cluster that has not been Ready for failoverAfterSeconds, 300 by "
    "default. Karmada does so only with its Failover gate."
)


def convert(
    files: ManifestFiles = None,
    more_files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...", hidden=True)] = None,
    namespace: Namespace = "default",
    kubeconfig: Annotated[Path | None, option("kubeconfig", "Count changes on this live fleet.")] = None,
    output: PolicyOutput = PolicyFormat.yaml,
) -> None:
    """Print the smart twin of each Karmada policy. Exits 1 if one cannot keep its meaning."""
    if not (paths := [*(files or ()), *(more_files or ())]):
        raise InputError("give -f FILE")
    manifests = read_manifests(paths, namespace)
    known = (read_control_plane(kubeconfig) if kubeconfig else Snapshot(0, {})).including(manifests.objects)
    if not (converted := convert_all(manifests, namespace, known)):
        raise InputError(f"no hand-written Karmada policy in {', '.join(map(str, paths))}")
    twins = [each.twin.body for _, each in converted]
    if output == PolicyFormat.json:
        typer.echo(printing.as_list(twins, output), nl=False)
    else:
        typer.echo("---\n".join(map(printing.as_yaml, twins)), nl=False)
    for note in (*(note for pair in converted for note in notes_on(*pair)), _ALWAYS):
        printing.print_note(note)
    raise typer.Exit(0 if all(each.keeps_meaning for _, each in converted) else 1)
