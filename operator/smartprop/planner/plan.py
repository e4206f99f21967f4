"""One cycle: observe, constrain, follow, confine, place, move, admit, rebalance, conclude."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from smartprop.cluster.proposal import Proposal
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.affinity.confining import confine
from smartprop.planner.constrain.constraining import constrain
from smartprop.planner.constrain.decision import NO_WAITS, Decision, Waits
from smartprop.planner.constrain.rationing import ration
from smartprop.planner.disruption.following import follow
from smartprop.planner.disruption.mover import move_each
from smartprop.planner.disruption.voluntary.candidates import wants_defragmentation
from smartprop.planner.disruption.voluntary.queue import run_queue
from smartprop.planner.disruption.voluntary.search import proposing
from smartprop.planner.disruption.voluntary.state import Scope, disruptions_in, with_turn
from smartprop.planner.isolation import Failures, isolating, without_failed_policies
from smartprop.planner.jobs.queue import JobQueue
from smartprop.planner.observe.cycle import Cycle, Settings, start_cycle
from smartprop.planner.observe.observation import Observation, observe
from smartprop.planner.observe.owners.ownership import Ownership, settle_ownership
from smartprop.planner.output.cache import Cache
from smartprop.planner.output.conclusion import Conclusion, conclude
from smartprop.planner.output.handover import caretakers
from smartprop.planner.output.reports.spread import report_spread
from smartprop.planner.place.overflow import report_overflow
from smartprop.planner.place.placing import place
from smartprop.planner.place.shortage import count_shortage
from smartprop.planner.place.turns import UnderWay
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
        queue = self.state.queue
        windows = queue.windows if scope is Scope.EVERYTHING else None
        yield from proposing(self.decisions, waiting, windows, self.cycle, queue)


def plan(snapshot: Snapshot, table: Table, settings: Settings, state: PlannerState | None = None) -> Plan:
    state = state or PlannerState()
    attempt = partial(_plan_without, snapshot=snapshot, table=table, settings=settings, earlier=state)
    return isolating(attempt, snapshot, state.failures)


def _plan_without(
    failures: Failures, snapshot: Snapshot, table: Table, settings: Settings, earlier: PlannerState
) -> Plan:
    snapshot = without_failed_policies(snapshot, failures)
    ownership = settle_ownership(snapshot, earlier.ownership)
    ownership = replace(ownership, caretakers=caretakers(ownership, failures))
    cycle = start_cycle(snapshot, ownership, table, settings, earlier.history, failures)
    cache = Cache(earlier.cache, ownership, cycle)
    seen = observe(cycle.having(unsteady=[each for each in cycle.unsteady if each.ref not in cache.settled]))
    cycle = seen.cycle
    active = [
        with_turn(follow(each, cycle), cycle) for each in _constrain(ownership, earlier.waits, cache, seen)
    ]
    cycle = cycle.having(disruptions=disruptions_in(active, earlier.queue, cycle.now))
    active = ration(confine(active, cycle), cycle)

    # What will not be written goes last, so that it takes no capacity and holds nobody back.
    unwritten = {each.ref for each in active if each.permission.advisory or each.permission.refused}
    under_way = seen.assumed.under_way if settings.release_in_turns else None
    first, cycle = _decide(
        [each for each in active if each.ref not in unwritten], under_way, ownership, cycle
    )
    last, cycle = _decide([each for each in active if each.ref in unwritten], None, ownership, cycle)

    decided, queue, cycle = run_queue(
        {each.ref: each for each in (*first, *last)}, cache.settled, earlier.queue, cycle
    )
    decisions = cache.waking(decided.values())
    conclusion, handovers = conclude(
        decisions, ownership, failures, (earlier.handovers, earlier.reports), cache, cycle
    )
    entries = cache.entries(
        conclusion.active, {write.ref for write in conclusion.writes if write.needed}, cycle
    )
    waits = {each.ref: each.waits for each in (*first, *last) if each.waits != NO_WAITS}
    state = PlannerState(
        failures, cycle.history, waits, queue, handovers, entries, ownership, conclusion.reports
    )
    return Plan(**vars(conclusion), cycle=cycle, state=state)


def _constrain(
    ownership: Ownership, waits: Mapping[Ref, Waits], cache: Cache, seen: Observation
) -> Iterator[Decision]:
    for ref in sorted(cache.awake):
        if (info := seen.cycle.history.infos.get(ref)) and info.selected:
            policy = ownership.winners[ref]
            eligibility = cache.eligibility(policy.spec.placement, info.workload)
            yield constrain(policy, info, eligibility, cache.waits_of(ref, waits), seen)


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
    ahead = {each.ref.namespace for each in services if each.waits_for_turn}
    jobs = JobQueue(ownership.winners, cycle).admit(jobs, under_way, ahead)
    return [report_overflow(count_shortage(each, cycle)) for each in (*services, *jobs)], cycle
