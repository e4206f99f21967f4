"""One cycle: observe, bounds, order, choose, step."""

from collections import Counter
from functools import partial

from smartprop.api.policy import Policy
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.cache import Rest, is_undisturbed
from smartprop.planner.constrain.decision import Decision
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
from smartprop.planner.observe.workloads import WorkloadInfo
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
    for info in cycle.unsteady:
        find_blocked(info, cycle)
    learn_suitability(cycle)
    promises = keep_promises(cycle)

    rest = Rest(cycle)
    decisions = [
        _case(ownership.winners[each.ref], each, rest, cycle) for each in cycle.infos if each.selected
    ]
    awake = [decision for decision in decisions if not decision.resting]
    ration(awake, cycle)
    _bound(awake, promises, cycle)
    _decide(decisions, promises, cycle)
    return conclude(decisions, ownership, rest, failures, cycle)


def _case(policy: Policy, info: WorkloadInfo, rest: Rest, cycle: Cycle) -> Decision:
    eligibility = rest.eligibility(policy.spec.placement)
    return rest.resting_case(policy, info, eligibility) or open_case(policy, info, eligibility, cycle)


def _bound(decisions: list[Decision], promises: Promises, cycle: Cycle) -> None:
    together = lost_together(cycle)
    for decision in decisions:
        decision.growing = Counter(promises.growing.get(decision.info.ref, {}))
        if decision.info.job:
            continue
        bound_by_outages(decision, together, cycle)
        loosen_blocked(decision, cycle)
        if cycle.settings.foresight:
            loosen_unmet(decision, promises.unmet.get(decision.info.ref, {}), cycle)
        recover_step(decision)
        if decision.record.step or not decision.in_force:
            decision.reassignable = {}
        # What cannot be written is not undone, or the status would show a split that Karmada never gets.
        if decision.record.step and (decision.info.held or not decision.policy.spec.hands_off):
            follow_step(decision, decision.record.step, cycle)


def _decide(decisions: list[Decision], promises: Promises, cycle: Cycle) -> None:
    """What will not be written goes last, so that it takes no room and holds nobody back."""
    awake = [decision for decision in decisions if not decision.resting]
    may_move = [
        decision for decision in decisions if not decision.resting or decision.policy.spec.rebalance.enabled
    ]
    mover, queue = Mover(_services(may_move), cycle), JobQueue(decisions, cycle)
    real = [decision for decision in awake if not decision.recommending and not decision.refusal(cycle)]
    unwritten = [decision for decision in awake if decision.recommending or decision.refusal(cycle)]
    for group, under_way in ((real, promises.under_way), (unwritten, None)):
        under_way = None if cycle.settings.printed else under_way
        place(_services(group), under_way, cycle)
        for decision in _services(group):
            mover.advance(decision)
            report_spread(decision, cycle)
        findings = (finding for decision in group if not decision.frozen for finding in decision.findings)
        paused = any(finding.reason == Reason.WaitingForTurn for finding in findings)
        queue.admit([decision for decision in group if decision.info.job], under_way, paused=paused)
        for decision in group:
            report_shortage(decision, promises.unmet.get(decision.info.ref, {}), cycle)
            report_growth(decision)
    mover.optimise()
    for decision in may_move:
        decision.resting = decision.resting and is_undisturbed(decision)


def _services(decisions: list[Decision]) -> list[Decision]:
    return [decision for decision in decisions if not decision.info.job]
