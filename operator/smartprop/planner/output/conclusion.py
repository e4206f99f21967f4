"""The last phase: the policies that should exist."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from smartprop.api.status import Status
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.findings import Finding, Reason
from smartprop.planner.isolation import Failures
from smartprop.planner.jobs.reports import report_job
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.owners.ownership import Ownership
from smartprop.planner.output import render
from smartprop.planner.output.cache import Cache
from smartprop.planner.output.companions import Companions, CompanionWaits
from smartprop.planner.output.handover import reassignments, removals, unused_policies
from smartprop.planner.output.job_writes import for_job, for_started_jobs
from smartprop.planner.output.placeholders import Placeholders, PlaceholderWaits
from smartprop.planner.output.reports.reporter import StatusReporter, StatusReports
from smartprop.planner.output.writes import Write, for_workload
from smartprop.planner.timing import Since
from smartprop.workloads.complaints import quoted
from smartprop.workloads.workload import Ref


class Handovers(NamedTuple):
    """How long generated policies and their objects have waited for a successor."""

    workloads: Since[Key] = frozendict()
    objects: CompanionWaits = CompanionWaits()
    placeholders: PlaceholderWaits = PlaceholderWaits()
    unused: Sequence[Key] = ()


@dataclass(frozen=True)
class Conclusion:
    # The decisions that were made in this cycle, in the order of release, and those that stood.
    active: list[Decision]
    settled: Mapping[Ref, Decision]
    # The generated policies of all that was looked at, in the order to write them. Most need no write.
    writes: list[Write]
    reports: StatusReports

    @cached_property
    def decisions(self) -> list[Decision]:
        return sorted([*self.active, *self.settled.values()], key=_release_order)

    @property
    def statuses(self) -> Mapping[Key, Status]:
        return self.reports.statuses

    @property
    def findings(self) -> Mapping[Key, list[Finding]]:
        return self.reports.findings

    @property
    def outdated(self) -> list[Key]:
        return self.reports.outdated


def conclude(
    decisions: Iterable[Decision],
    ownership: Ownership,
    failures: Failures,
    earlier: tuple[Handovers, StatusReports],
    cache: Cache,
    cycle: Cycle,
) -> tuple[Conclusion, Handovers]:
    waits, reports = earlier
    concluded = [_conclude_workload(each, cache, cycle) for each in sorted(decisions, key=_release_order)]
    active, writes = [decision for decision, _ in concluded], [write for _, write in concluded if write]
    unused = unused_policies(waits.unused, cycle)
    deletions, waiting = removals(unused, ownership, waits.workloads, cycle)
    placeholders = Placeholders(ownership, cache, waits.placeholders, cycle)
    writes += [*placeholders.writes(active, {write.ref for write in writes})]
    writes += [*deletions, *for_started_jobs(cycle)]
    companions = Companions(active, ownership, cache, waits.objects, cycle)
    reporter = StatusReporter(active, writes, ownership, failures, companions, cache, cycle)
    reports, own_objects = reporter.following(reports)
    writes = [*own_objects, *companions.writes_for_orphans(), *writes]
    writes += reassignments(active, {write.key for write in writes}, cycle)
    return Conclusion(active, cache.settled, writes, reports), Handovers(
        waiting, companions.waits, placeholders.waits, unused
    )


def _release_order(decision: Decision) -> tuple[bool, int, Ref]:
    return not decision.split, decision.turn, decision.ref


def _conclude_workload(decision: Decision, cache: Cache, cycle: Cycle) -> tuple[Decision, Write | None]:
    if decision.workload.indivisible:
        decision, write = report_job(_report_wait(decision), cycle), for_job(decision, cycle)
    else:
        decision, write = _report_wait(decision), for_workload(decision, cycle)
    if write and write.body:
        priority = cache.rivals.priority_for(decision.policy, decision.info)
        write = replace(write, body=render.claiming(write.body, priority, write.current))
    return decision, write


def _report_wait(decision: Decision) -> Decision:
    info, binding = decision.info, decision.info.binding
    home = decision.home if not info.workload.runs_to_completion else {}
    if not decision.permission.enforced or not (decision.split or (home and decision.workload.replicas)):
        return decision
    if info.workload.runs_to_completion:
        applied = bool(binding and binding.clusters)
    else:
        applied = bool(info.generated) and (info.dispatched.keys() == home.keys() if home else info.settled)
    # A refusal is only a wait until it has lasted.
    errors = [info.report(name).applied_message for name in decision.split if info.report(name).rejected]
    if any(each.reason is Reason.ApplyFailed and "Ready" in each.conditions for each in decision.findings):
        errors = []
    if binding and applied and not (binding.suspended or errors):
        return decision
    error = next(filter(None, [binding and binding.scheduling_error, *errors]), "")
    cause = f": {quoted(error)}" if error else ""
    return decision.reporting(Reason.WaitingForKarmada, f"waits for Karmada to apply its split{cause}.")
