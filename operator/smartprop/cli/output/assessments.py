"""Prints the report of `smartprop assess`."""

from collections import defaultdict

from rich.console import Console

from smartprop.cli.output import printing
from smartprop.offline.assess.assessment import Assessment, Prospect
from smartprop.planner.findings import show_split

_MOST_LISTED = 20


def show(result: Assessment) -> None:
    console = printing.console()
    stages = {"Now": result.now, "Adopted": result.adopted, "Rebalanced": result.rebalanced}
    table = printing.plain_table("", "Running", "Pending", "Imbalance, points", "Pods moved")
    for title, stage in stages.items():
        figures = stage.running, stage.pending, f"{stage.imbalance_points:.1f}", stage.pods_moved
        table.add_row(title, *map(str, figures))
    console.print(table)
    console.print(f"\n{_verdict(result)}")
    if result.undispatched:
        console.print(
            f"Karmada has sent {result.undispatched} of them to no cluster, so they have no pod yet."
        )
    _show_changes("Once adopted", result.adopted, console)
    _show_changes("Then with spec.rebalance.enabled", result.rebalanced, console)
    _show_limits(result, console)


def _verdict(result: Assessment) -> str:
    if not result.workloads:
        return "No workload could be assessed."
    pending = result.now.pending
    if not pending:
        return "No assessed replica is Pending."
    adopted, rebalanced = pending - result.adopted.pending, pending - result.rebalanced.pending
    more = f", and {rebalanced} with rebalancing" * (rebalanced != adopted)
    return f"Of {pending} Pending replicas, {adopted} would run once adopted{more}."


def _show_changes(title: str, stage: Prospect, console: Console) -> None:
    if not stage.changes:
        return
    table = printing.text_table("Workload", "From", "To")
    for heading in ("Started", "Moved", "Pending"):
        table.add_column(heading, justify="right")
    for each in sorted(stage.changes, key=lambda each: (-each.started, -each.moved))[:_MOST_LISTED]:
        counts = map(str, (each.started, each.moved, each.pending))
        table.add_row(each.title, show_split(each.before) or "-", show_split(each.after), *counts)
    console.print(f"\n{title}", style="bold")
    console.print(table)
    if len(stage.changes) > _MOST_LISTED:
        console.print(f"And {len(stage.changes) - _MOST_LISTED} more: see -o json.")


def _show_limits(result: Assessment, console: Console) -> None:
    by_cause = defaultdict(list)
    for each in result.left_out:
        by_cause[each.cause].append(each.title)
    lines = [f"{name}: {cause}." for name, cause in result.unseen.items()]
    lines += [f"{printing.some(names)}: {cause}." for cause, names in by_cause.items()]
    if lines:
        console.print("\nLeft out", style="bold")
    for line in printing.first_lines(lines):
        console.print(f"  {line}")
    if result.cut_short:
        console.print(
            "\nThe rehearsal reached its limit of work. The operator would go on, and may gain more."
        )
    elif result.rebalanced.pods_moved:
        console.print("\nThese are the first moves. The operator searches again later, and may find more.")
