"""smartprop demo"""

lazy from smartprop.cli.output import printing
lazy from smartprop.offline.preview import preview
lazy from smartprop.simulate.comparison import compare
lazy from smartprop.simulate.demo_fleet import POOLS, demo_snapshot


def demo() -> None:
    """Place example workloads on a simulated fleet, and compare with Karmada's strategies."""
    console, snapshot = printing.console(), demo_snapshot()
    console.print("A simulated fleet of unequal clusters\n", style="bold")
    for cluster, pools in POOLS.items():
        shapes = ", ".join(f"{count} x ({cpu} CPU, {memory} GiB)" for count, cpu, memory in pools)
        console.print(f"  {cluster:8}{shapes}")

    result = preview(snapshot, set(snapshot.policies))
    console.print("\nThe splits, in the order of release\n", style="bold")
    printing.print_splits(result)
    console.print("\nThe first generated policy\n", style="bold")
    console.print(printing.as_yaml(result.policies[0]))

    wanted = sum(workload.replicas for workload in snapshot.workloads.values())
    table = printing.plain_table("Strategy", f"Pods running, of {wanted}", "Imbalance, points")
    for outcome in compare(snapshot, result):
        style = "bold" if outcome.strategy == "smartprop" else None
        table.add_row(outcome.strategy, str(outcome.running), f"{outcome.imbalance:.1f}", style=style)
    console.print("The same workloads under each strategy, simulated\n", style="bold")
    console.print(table)
