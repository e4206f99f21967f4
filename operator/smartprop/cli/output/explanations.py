"""Gathers and shows the explanations of one policy's workloads."""

from rich.console import Console
from rich.table import Table

from smartprop.api.quantity import show as show_amount
from smartprop.api.schema import Model
from smartprop.api.status import MAX_LISTED_WORKLOADS, Condition, Status
from smartprop.cli.output import printing
from smartprop.cluster.snapshot import Key
from smartprop.offline.explain.explanation import Explanation, explain
from smartprop.offline.explain.verdict import Priced
from smartprop.planner.findings import show_split
from smartprop.planner.output.reports.reporter import findings_of
from smartprop.planner.plan import Plan
from smartprop.workloads.workload import Ref

_UNIT = "A cost of 1 weighs as much as one later pod that finds no node. Only the differences matter."


class PolicyReport(Model):
    namespace: str
    name: str
    # As the operator last wrote them. It has watched for longer than we have.
    conditions: list[Condition]
    notes: list[str]
    workloads: list[Explanation]


def report_on(key: Key, only: Ref | None, plan: Plan) -> PolicyReport:
    policy = plan.cycle.snapshot.policies[key]
    decisions = [decision for decision in plan.decisions if decision.policy.source_key == key]
    of_workloads = {finding for decision in decisions for finding in findings_of(decision)}
    notes = [item.message for item in plan.findings.get(key, ()) if item not in of_workloads]
    decisions = [decision for decision in decisions if only in (None, decision.ref)]
    decisions.sort(key=lambda decision: (not decision.unplaced, not decision.findings, decision.ref))
    if len(decisions) > MAX_LISTED_WORKLOADS:
        notes.append(f"{MAX_LISTED_WORKLOADS} of {len(decisions)} workloads are shown. Name one to see it.")
    written = Status.model_validate({"conditions": policy.status.get("conditions")}).conditions or []
    if policy.uid and not any(item.observed_generation == policy.generation for item in written):
        notes.append("No operator has planned this version of the policy. Run smartprop doctor.")
    workloads = [explain(decision, plan.cycle) for decision in decisions[:MAX_LISTED_WORKLOADS]]
    return PolicyReport(namespace=key[0], name=key[1], conditions=written, notes=notes, workloads=workloads)


def show(reports: list[PolicyReport], *, costs: bool) -> None:
    console = printing.console()
    for number, report in enumerate(reports):
        console.print(
            "\n" * bool(number) + f"Policy {f'{report.namespace}/{report.name}'.lstrip('/')}", style="bold"
        )
        for item in report.conditions:
            console.print(f"  {item.type}={item.status} ({item.reason}) since {item.last_transition_time}")
        told = {note for workload in report.workloads for note in workload.notes} | set(report.notes)
        troubles = (item for item in report.conditions if (item.status == "True") != (item.type == "Ready"))
        for note in dict.fromkeys(
            [*(item.message for item in troubles if item.message not in told), *report.notes]
        ):
            console.print(f"  {note}")
        for workload in report.workloads:
            _show_workload(workload, "" if report.namespace else f"{workload.namespace}/", console)
            if costs and workload.chosen:
                console.print()
                console.print(_costs(workload.chosen, workload.runner_up))
                console.print(_UNIT)


def _show_workload(workload: Explanation, prefix: str, console: Console) -> None:
    size = ", ".join(show_amount(name, amount) for name, amount in workload.request.items())
    unplaced = f", {workload.unplaced} unplaced" if workload.unplaced else ""
    title = (
        f"{prefix}{workload.kind}/{workload.name}: {workload.replicas} x {size or 'no requests'}{unplaced}"
    )
    console.print(f"\n{title}", style="bold")
    for note in workload.notes:
        console.print(f"  {note}")
    if workload.unverified:
        console.print(f"  Not checked: {', '.join(workload.unverified)}.")
    console.print()
    console.print(_clusters(workload))
    if workload.why:
        console.print(f"\n{workload.why}")


def _clusters(workload: Explanation) -> Table:
    table = printing.plain_table("Cluster", "Replicas", "Ready", "Fit")
    table.add_column("What stops more", overflow="fold")
    table.add_column("Data")
    for item in workload.clusters:
        counts = map(str, (item.replicas, item.ready, item.fit))
        table.add_row(item.name, *counts, item.limit, printing.show_origin(item.data))
    return table


def _costs(chosen: Priced, runner_up: Priced | None) -> Table:
    names = list(chosen.terms)
    table = printing.plain_table("Costs", *(name.strip("_").replace("_", " ") for name in names), "total")
    table.add_column("Split", overflow="fold")
    for title, priced in (("Chosen", chosen), ("Runner-up", runner_up)):
        if priced:
            costs = (f"{cost:z.3f}" for cost in (*(priced.terms[name] for name in names), priced.total))
            table.add_row(title, *costs, show_split(priced.split))
    return table
