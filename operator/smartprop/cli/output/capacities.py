"""Shows clusters' capacity as bars, and what a drain has left."""

from rich.text import Text

from smartprop.api.quantity import show as show_amount
from smartprop.cli.output import printing
from smartprop.offline.capacity import Capacity
from smartprop.offline.drains import Leftover

_BAR, _MOST_NAMED = 10, 20


def show(clusters: list[Capacity]) -> None:
    console = printing.console()
    glyphs = "#." if console.options.ascii_only else "█·"
    table = printing.text_table("Cluster", "Allocatable", "Requested", "Used", "Stranded")
    for cluster in clusters:
        rows: list[list[str | Text]] = [
            [
                show_amount(name, room.allocatable),
                _bar(room.requested, room.allocatable, glyphs, "blue"),
                _bar(room.used, room.allocatable, glyphs, "green"),
                _bar(room.stranded, room.allocatable, glyphs, "red"),
            ]
            for name, room in cluster.resources.items()
        ]
        nodes = f"{cluster.usable_nodes}/{cluster.nodes} nodes"
        margin = [cluster.name, nodes, printing.show_origin(cluster.data)] if rows else [cluster.name]
        rows = rows or [["none"]]
        for index, row in enumerate(rows):
            table.add_row(margin[index] if index < len(margin) else "", *row)
        table.add_section()
    console.print(table)
    for cluster in clusters:
        if cluster.data.problem:
            console.print(f"{cluster.name}: {cluster.data.problem}.")
        if cluster.draining is not None:
            console.print(_drain(cluster.name, cluster.draining))


def _drain(cluster: str, left: list[Leftover]) -> str:
    if not left:
        return f"{cluster} is drained."
    staying = [item for item in left if not item.leaving]
    lines = [
        f"{cluster} is draining. Pods left: {sum(item.pods for item in left)}. Workloads left: {len(left)}."
    ]
    lines += [
        f"  {item.namespace}/{item.kind}/{item.name} stays: {item.cause}." for item in staying[:_MOST_NAMED]
    ]
    lines += [f"  And {len(staying) - _MOST_NAMED} more: see -o json."] * (len(staying) > _MOST_NAMED)
    return "\n".join(lines)


def _bar(amount: float | None, whole: float, glyphs: str, colour: str) -> Text:
    if amount is None:
        return Text("-")
    filled = min(round(_BAR * amount / whole), _BAR)
    return Text.assemble(
        (glyphs[0] * filled, colour), (glyphs[1] * (_BAR - filled), "dim"), f"{amount / whole:5.0%}"
    )
