"""One cycle: observe, bounds, order, choose, step."""

from collections import Counter
from functools import partial

from smartprop.api.policy import Policy
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.cache import Rest, is_undisturbed
from smartprop.planner.constrain.decision import Case
from smartprop.planner.constrain.gate import open_case
from smartprop.planner.constrain.outages import bound_by_outages, lost_together
from smartprop.planner.constrain.rationing import ration
from smartprop.planner.disruption.mover import Mover
from smartprop.planner.disruption.steps import follow_step, recover_step
from smartprop.planner.findings import Reason
from smartprop.planner.isolation import Failures, isolating, report_failed_workloads, without_failed_policies
from smartprop.planner.jobs.queue import JobQueue
from smartprop.planner.observe.assumed import Promises, keep_promises
from smartprop.planner.observe.cycle import Cycle, Settings
from smartprop.planner.observe.ownership import settle_ownership
from smartprop.planner.observe.suitability import learn_suitability
from smartprop.planner.observe.unschedulable import find_blocked
from smartprop.planner.observe.workloads import Presence
from smartprop.planner.output.conclusion import Plan, conclude
from smartprop.planner.output.handover import caretakers
from smartprop.planner.output.spread_reports import report_spread
from smartprop.planner.place.overflow import report_growth
from smartprop.planner.place.placing import place
from smartprop.planner.place.redirects import loosen_blocked, loosen_unmet
from smartprop.planner.place.shortage import report_shortage
from smartprop.planner.timers import Starts, Timers
from smartprop.scheduling.scoring.table import Table

__all__ = ["Plan", "plan"]


def plan(snapshot: Snapshot, table: Table, settings: Settings, timers: Starts | None = None) -> Plan:
    starts = timers or {}
    attempt = partial(_plan_without, snapshot=snapshot, table=table, settings=settings, starts=starts)
    return isolating(attempt, snapshot, Timers(snapshot.now, starts).subject("failures") or {})


def _plan_without(
    failures: Failures, snapshot: Snapshot, table: Table, settings: Settings, starts: Starts
) -> Plan:
    snapshot = without_failed_policies(snapshot, failures)
    ownership = settle_ownership(snapshot)
    report_failed_workloads(ownership, snapshot, failures)
    ownership.winners |= caretakers(snapshot, ownership.winners.keys() | failures, settings.handover_seconds)
    cycle = Cycle(snapshot, ownership.winners, table, settings, starts, failures)
    cycle.timers.restart("failures", subject=failures)
    for presence in cycle.unsteady:
        find_blocked(presence, cycle)
    learn_suitability(cycle)
    promises = keep_promises(cycle)

    rest = Rest(cycle)
    cases = [
        _case(ownership.winners[each.ref], each, rest, cycle) for each in cycle.presences if each.selected
    ]
    awake = [case for case in cases if not case.resting]
    ration(awake, cycle)
    _bound(awake, promises, cycle)
    _decide(cases, promises, cycle)
    return conclude(cases, ownership, rest, failures, cycle)


def _case(policy: Policy, presence: Presence, rest: Rest, cycle: Cycle) -> Case:
    eligibility = rest.eligibility(policy.spec.placement)
    return rest.resting_case(policy, presence, eligibility) or open_case(policy, presence, eligibility, cycle)


def _bound(cases: list[Case], promises: Promises, cycle: Cycle) -> None:
    together = lost_together(cycle)
    for case in cases:
        case.growing = Counter(promises.growing.get(case.presence.ref, {}))
        if case.presence.job:
            continue
        bound_by_outages(case, together, cycle)
        loosen_blocked(case, cycle)
        if cycle.settings.foresight:
            loosen_unmet(case, promises.unmet.get(case.presence.ref, {}), cycle)
        recover_step(case)
        if case.memory.step or not case.in_force:
            case.loose = {}
        # What cannot be written is not undone, or the status would show a split that Karmada never gets.
        if case.memory.step and (case.presence.held or not case.policy.spec.hands_off):
            follow_step(case, case.memory.step, cycle)


def _decide(cases: list[Case], promises: Promises, cycle: Cycle) -> None:
    """What will not be written goes last, so that it takes no room and holds nobody back."""
    awake = [case for case in cases if not case.resting]
    may_move = [case for case in cases if not case.resting or case.policy.spec.rebalance.enabled]
    mover, queue = Mover(_services(may_move), cycle), JobQueue(cases, cycle)
    real = [case for case in awake if not case.recommending and not case.refusal(cycle)]
    unwritten = [case for case in awake if case.recommending or case.refusal(cycle)]
    for group, under_way in ((real, promises.under_way), (unwritten, None)):
        under_way = None if cycle.settings.printed else under_way
        place(_services(group), under_way, cycle)
        for case in _services(group):
            mover.advance(case)
            report_spread(case, cycle)
        findings = (finding for case in group if not case.frozen for finding in case.findings)
        paused = any(finding.reason == Reason.WaitingForTurn for finding in findings)
        queue.admit([case for case in group if case.presence.job], under_way, paused=paused)
        for case in group:
            report_shortage(case, promises.unmet.get(case.presence.ref, {}), cycle)
            report_growth(case)
    mover.optimise()
    for case in may_move:
        case.resting = case.resting and is_undisturbed(case)


def _services(cases: list[Case]) -> list[Case]:
    return [case for case in cases if not case.presence.job]
