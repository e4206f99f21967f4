"""smartprop demo"""

from smartprop.cli.input.options import Format, ReportFormat
lazy from smartprop.cli.output import printing
lazy from smartprop.offline.preview import preview
lazy from smartprop.simulate.comparison import compare
lazy from smartprop.simulate.demo_fleet import POOLS, demo_snapshot


def demo(output: Format = ReportFormat.table) -> None:
    """Place example workloads on a simulated fleet, and compare with Karmada's strategies."""
    console, snapshot = printing.console(), demo_snapshot()
    result = preview(snapshot, set(snapshot.policies))
    outcomes, wanted = compare(snapshot, result), sum(each.replicas for each in snapshot.workloads.values())
    if output == ReportFormat.json:
        strategies = [
            {"strategy": each.strategy, "running": each.running, "imbalancePoints": round(each.imbalance, 1)}
            for each in outcomes
        ]
        printing.print_json({"replicas": wanted, "strategies": strategies, "policies": result.policies})
        return

    console.print("A simulated fleet of unequal clusters\n", style="bold")
    for cluster, pools in POOLS.items():
        shapes = ", ".join(f"{count} x ({cpu} CPU, {memory} GiB)" for count, cpu, memory in pools)
        console.print(f"  {cluster:8}{shapes}")

    console.print("\nThe splits, in the order of release\n", style="bold")
    printing.print_splits(result)
    console.print("\nThe first generated policy\n", style="bold")
    console.print(printing.as_yaml(result.policies[0]))

    table = printing.plain_table("Strategy", f"Pods running, of {wanted}", "Imbalance, points")
    for outcome in outcomes:
        style = "bold" if outcome.strategy == "smartprop" else None
        table.add_row(outcome.strategy, str(outcome.running), f"{outcome.imbalance:.1f}", style=style)
    console.print("The same workloads under each strategy, simulated\n", style="bold")
    console.print(table)
