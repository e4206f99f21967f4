"""Shows clusters' capacity as bars, their taints, what a drain has left, and the moves under way."""

from collections.abc import Iterator

from rich.table import Table
from rich.text import Text

from smartprop.api.quantity import show as show_amount
from smartprop.cli.output import printing
from smartprop.offline.fleet.capacity import Capacity, show_taint
from smartprop.offline.fleet.drains import Leftover
from smartprop.offline.fleet.under_way import MoveUnderWay
from smartprop.planner.findings import show_split

_BAR = 10


def show(clusters: list[Capacity], moves: list[MoveUnderWay]) -> None:
    console = printing.console()
    glyphs = "#." if console.options.ascii_only else "█·"
    table = printing.text_table("Cluster", "Allocatable", "Requested", "Used", "Stranded")
    for cluster in clusters:
        rows: list[list[str | Text]] = [
            [
                show_amount(name, capacity.allocatable),
                _bar(capacity.requested, capacity.allocatable, glyphs, "blue"),
                _bar(capacity.used, capacity.allocatable, glyphs, "green"),
                _bar(capacity.stranded, capacity.allocatable, glyphs, "red"),
            ]
            for name, capacity in cluster.resources.items()
        ]
        nodes = f"{cluster.usable_nodes}/{cluster.nodes} nodes"
        margin = [cluster.name, nodes, printing.show_origin(cluster.data)] if rows else [cluster.name]
        rows = rows or [["none"]]
        for index, row in enumerate(rows):
            table.add_row(margin[index] if index < len(margin) else "", *row)
        table.add_section()
    console.print(table)
    if lines := [*_remarks(cluster) for cluster in clusters]:
        console.print("\n".join(["", *lines]))
    if moves:
        console.print("\nMoves under way", style="bold")
        console.print(_moves(moves))


def _remarks(cluster: Capacity) -> Iterator[str]:
    name = cluster.name
    if cluster.data.problem:
        yield f"{name}: {cluster.data.problem}."
    if cluster.taints:
        yield f"{name} is tainted {', '.join(map(show_taint, cluster.taints))}."
    if cluster.node_taints:
        counts = [f"{count} with {taint}" for taint, count in cluster.node_taints.items()]
        yield f"{name} has tainted nodes: {printing.some(counts)}."
    if cluster.draining is not None:
        yield from _drain(name, cluster.draining)


def _drain(cluster: str, left: list[Leftover]) -> Iterator[str]:
    if not left:
        yield f"{cluster} is drained."
        return
    yield f"{cluster} is draining. Pods left: {sum(item.pods for item in left)}. Workloads left: {len(left)}."
    staying = [f"{item.title} stays: {item.cause}." for item in left if not item.leaving]
    yield from (f"  {line}" for line in printing.first_lines(staying))


def _moves(moves: list[MoveUnderWay]) -> Table:
    table = printing.text_table("Workload", "Step", "Not ready", "Since", "Rebalancing to")
    for each in moves:
        step = " -> ".join(dict.fromkeys(map(show_split, (each.before, each.after))))
        table.add_row(each.title, step, show_split(each.waits_for), each.since, show_split(each.target or {}))
    return table


def _bar(amount: float | None, whole: float, glyphs: str, colour: str) -> Text:
    if amount is None:
        return Text("-")
    filled = min(round(_BAR * amount / whole), _BAR)
    return Text.assemble(
        (glyphs[0] * filled, colour), (glyphs[1] * (_BAR - filled), "dim"), f"{amount / whole:5.0%}"
    )
