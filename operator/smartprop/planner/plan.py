"""One cycle: observe, constrain, follow, confine, place, move, admit, rebalance, conclude."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from smartprop.cluster.proposal import Proposal
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.affinity.confining import confine
from smartprop.planner.affinity.groups import related
from smartprop.planner.constrain.constraining import constrain
from smartprop.planner.constrain.decision import NO_WAITS, Decision, Decisions, Waits
from smartprop.planner.constrain.rationing import ration
from smartprop.planner.disruption.following import follow
from smartprop.planner.disruption.mover import move_each
from smartprop.planner.disruption.voluntary.candidates import wants_defragmentation
from smartprop.planner.disruption.voluntary.queue import run_queue
from smartprop.planner.disruption.voluntary.search import proposing
from smartprop.planner.disruption.voluntary.state import Scope, disruptions_in, with_turn
from smartprop.planner.isolation import Failures, isolating, report_failed_workloads, without_failed_policies
from smartprop.planner.jobs.queue import JobQueue
from smartprop.planner.observe.cycle import Cycle, Settings, start_cycle
from smartprop.planner.observe.observation import Observation, observe
from smartprop.planner.observe.owners.ownership import Ownership, settle_ownership
from smartprop.planner.output.cache import Cache, awake_if_changed
from smartprop.planner.output.conclusion import Conclusion, conclude
from smartprop.planner.output.handover import caretakers
from smartprop.planner.output.spread_reports import report_spread
from smartprop.planner.place.overflow import report_overflow
from smartprop.planner.place.placing import UnderWay, place
from smartprop.planner.place.shortage import count_shortage
from smartprop.planner.state import PlannerState
from smartprop.scheduling.scoring.table import Table
from smartprop.workloads.workload import Ref


@dataclass(frozen=True, kw_only=True)
class Plan(Conclusion):
    cycle: Cycle
    state: PlannerState

    def search(self, scope: Scope) -> Iterator[tuple[Proposal, ...]]:
        """The optimiser's work on this cycle, whose proposals go into a later snapshot."""
        waiting = [each for each in self.decisions if wants_defragmentation(each, self.cycle)]
        queue, now = self.state.queue, self.cycle.now
        windows = queue.windows if scope is Scope.EVERYTHING else None
        yield from proposing(
            self.decisions, waiting, windows, self.cycle, int(now), churning=queue.churning_until > now
        )


def plan(snapshot: Snapshot, table: Table, settings: Settings, state: PlannerState | None = None) -> Plan:
    state = state or PlannerState()
    attempt = partial(_plan_without, snapshot=snapshot, table=table, settings=settings, earlier=state)
    return isolating(attempt, snapshot, state.failures)


def _plan_without(
    failures: Failures, snapshot: Snapshot, table: Table, settings: Settings, earlier: PlannerState
) -> Plan:
    snapshot = without_failed_policies(snapshot, failures)
    ownership = _ownership(snapshot, failures, earlier.ownership)
    seen = observe(start_cycle(snapshot, ownership.winners, table, settings, earlier.history, failures))
    cycle, cache = seen.cycle, Cache(earlier.cache, seen.cycle)

    decisions = _constrain(ownership, earlier.waits, cache, seen)
    active = [with_turn(follow(each, cycle), cycle) for each in decisions.values() if not each.cached]
    cycle = cycle.having(disruptions=disruptions_in(active, earlier.queue, cycle.now))
    active = ration(confine(active, cycle), cycle)

    # What will not be written goes last, so that it takes no capacity and holds nobody back.
    unwritten = {each.ref for each in active if each.permission.advisory or each.permission.refused}
    under_way = seen.assumed.under_way if settings.release_in_turns else None
    first, cycle = _decide(
        [each for each in active if each.ref not in unwritten], under_way, ownership, cycle
    )
    last, cycle = _decide([each for each in active if each.ref in unwritten], None, ownership, cycle)
    decisions |= {each.ref: each for each in (*first, *last)}

    rebalanced, queue, cycle = run_queue(_may_rebalance(decisions), earlier.queue, cycle)
    decisions |= {ref: awake_if_changed(each) for ref, each in rebalanced.items()}

    conclusion, handovers = conclude(decisions.values(), ownership, earlier.handovers, cache, cycle)
    waits = {each.ref: each.waits for each in (*first, *last) if each.waits != NO_WAITS}
    state = PlannerState(failures, cycle.history, waits, queue, handovers, cache.entries, ownership)
    return Plan(**vars(conclusion), cycle=cycle, state=state)


def _ownership(snapshot: Snapshot, failures: Failures, earlier: Ownership | None) -> Ownership:
    ownership = settle_ownership(snapshot, earlier)
    report_failed_workloads(ownership, snapshot, failures)
    ownership.winners |= caretakers(snapshot, ownership.winners.keys() | failures)
    return ownership


def _constrain(
    ownership: Ownership, waits: Mapping[Ref, Waits], cache: Cache, seen: Observation
) -> dict[Ref, Decision]:
    subjects = {
        info.ref: (policy, info, cache.eligibility(policy.spec.placement, info.workload))
        for info in seen.cycle.infos
        if info.selected and (policy := ownership.winners[info.ref])
    }
    cached = {ref: decision for ref, subject in subjects.items() if (decision := cache.decision(*subject))}
    for refs in related((policy, info.workload) for policy, info, _ in subjects.values()):
        for ref in () if refs <= cached.keys() else refs:
            cached.pop(ref, None)
    return {
        ref: cached.get(ref) or constrain(*subject, waits.get(ref, NO_WAITS), seen)
        for ref, subject in subjects.items()
    }


def _decide(
    decisions: list[Decision], under_way: UnderWay, ownership: Ownership, cycle: Cycle
) -> tuple[list[Decision], Cycle]:
    """Place, move and admit."""
    services, under_way = place(
        [each for each in decisions if not each.workload.indivisible], under_way, cycle
    )
    services, cycle = move_each(services, cycle)
    services = [report_spread(each, cycle) for each in services]
    jobs = [each for each in decisions if each.workload.indivisible]
    paused = any(each.waits_for_turn for each in services)
    jobs = JobQueue(ownership.winners, cycle).admit(jobs, under_way, paused=paused)
    return [report_overflow(count_shortage(each, cycle)) for each in (*services, *jobs)], cycle


def _may_rebalance(decisions: Decisions) -> Decisions:
    """Those that could be moved, and those that could need it."""
    return {
        ref: each
        for ref, each in decisions.items()
        if (not each.cached or each.policy.spec.rebalance.enabled) and not each.workload.indivisible
    }
