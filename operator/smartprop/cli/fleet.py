"""smartprop fleet"""

from dataclasses import replace

from smartprop.cli.input.connection import Connection, connected
from smartprop.cli.input.options import ClusterFiles, Format, ReportFormat
lazy from smartprop.api.errors import InputError
lazy from smartprop.cli.input.snapshot import read_fleet
lazy from smartprop.cli.output import capacities as fleet_report
lazy from smartprop.cli.output import printing
lazy from smartprop.offline.fleet.capacity import capacities
lazy from smartprop.offline.fleet.under_way import moves_under_way


@connected
def fleet(
    connection: Connection, cluster_files: ClusterFiles = None, output: Format = ReportFormat.table
) -> None:
    """Show each cluster's capacity and taints, what a drain has left, and the moves under way."""
    if not connection.kubeconfig and not cluster_files:
        raise InputError("give --cluster NAME=FILE, or --kubeconfig")
    snapshot = read_fleet(cluster_files or [], replace(connection, history_days=0))
    clusters = capacities(snapshot, connection.max_data_age)
    moves = moves_under_way(snapshot)
    if output == ReportFormat.json:
        printing.print_json(
            {"clusters": [each.to_json() for each in clusters], "moves": [each.to_json() for each in moves]}
        )
    else:
        fleet_report.show(clusters, moves)
