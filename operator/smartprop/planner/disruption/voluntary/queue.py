"""The last phase that decides: acts on the optimiser's proposals, one workload at a time."""

from collections import ChainMap
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision, Decisions
from smartprop.planner.disruption.machine import Aimed, after
from smartprop.planner.disruption.mover import counting, end_rebalance, move
from smartprop.planner.disruption.readiness import has_settled, opted_in
from smartprop.planner.disruption.voluntary.candidates import is_short, wants_defragmentation
from smartprop.planner.disruption.voluntary.defragmentation import (
    Defragmentation,
    begun,
    released,
    settle_defragmentation,
)
from smartprop.planner.disruption.voluntary.reversals import noting_direction
from smartprop.planner.disruption.voluntary.stabilization import CHECK_EVERY, Shifts, Windows
from smartprop.planner.disruption.voluntary.state import LONGEST_TURN, Command, QueueState, Scope
from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.timing import AFTER_DROP
from smartprop.workloads.workload import Ref

# A short stableSeconds searches sooner than a proposal is checked, down to this.
_SOONEST_SEARCH = 5
_LONGEST_COMMAND = 4 * 3600
# After a workload has come or gone.
_CHURN_LASTS = 600
_ANTICIPATE_EVERY = 300

# The moves to begin, and with None those to end.
type _Targets = dict[Ref, Split | None]


def run_queue(
    active: Decisions, settled: Indexer[Ref, Decision], earlier: QueueState, cycle: Cycle
) -> tuple[Decisions, QueueState, Cycle]:
    """It comes last, once it is known what does not fit. Returns the active, and any that it acted on."""
    backoffs = {ref: until for ref, until in earlier.backoffs.items() if until > cycle.now}
    idle = not (earlier.command or settled.by(_window) or any(map(_window, active.values())))
    queue = _Queue(
        dict(active), settled, replace(QueueState() if idle else earlier, backoffs=backoffs), cycle
    )
    if not idle:
        queue.run()
    command = queue.state.command
    served = command and command.defragmentation and command.defragmentation.ref
    decided = {
        ref: settle_defragmentation(each, cycle, under_way=ref == served)
        for ref, each in queue.active.items()
    }
    return decided, queue.state, queue.cycle


def _window(decision: Decision) -> list[int]:
    """Its stableSeconds, if it may be moved."""
    may_move = opted_in(decision) and not decision.workload.indivisible
    return [decision.policy.spec.rebalance.stable_seconds] if may_move else []


@dataclass
class _Queue:
    """Working copies of the three values that `run_queue` returns."""

    active: dict[Ref, Decision]
    settled: Indexer[Ref, Decision]
    state: QueueState
    cycle: Cycle

    @cached_property
    def decisions(self) -> ChainMap[Ref, Decision]:
        return ChainMap(self.active, self.settled)

    def run(self) -> None:
        self._consider_proposals()
        targets = self._recommendations() | self._follow()
        self._ask_for_search()
        under_way = replace(self.cycle.disruptions, defragmenting=self.state.defragmenting)
        self.cycle = self.cycle.having(disruptions=under_way)
        for ref, target in targets.items():
            if target is None:
                self.decisions[ref] = end_rebalance(self.decisions[ref], self.cycle)
            elif not self._begin(self.decisions[ref], target) and self.decisions[ref].permission.enforced:
                self._give_up()

    def _consider_proposals(self) -> None:
        cycle, state, decisions = self.cycle, self.state, self.decisions
        fresh = [each for each in cycle.snapshot.proposals if each not in state.considered]
        for_gain = [each for each in fresh if not each.beneficiary]
        busy, churning = state.command or cycle.disruptions.rebalancing, state.churning_until > cycle.now
        windows = Windows(
            state.windows.enforced.updated(() if busy else for_gain, decisions, cycle, churning=churning),
            state.windows.advisory.updated(for_gain, decisions, cycle, churning=churning),
        )
        self.state = replace(state, windows=windows, considered=cycle.snapshot.proposals)
        if state.command and state.command.defragmentation:
            return
        deadline = cycle.now + _LONGEST_COMMAND
        # Defragmentation takes the place of whatever a rebalance has left to do.
        for proposal in fresh:
            if found := Defragmentation.proposed(proposal, decisions, cycle):
                decisions[found.ref] = begun(decisions[found.ref])
                self._set(Command(proposal.shifts, deadline, cycle.now, found))
                return
        if not busy and (stable := windows.enforced.stable(cycle.now)):
            self.state = replace(
                self.state, windows=windows._replace(enforced=windows.enforced.without(stable[0]))
            )
            if windows.enforced.assess(stable[0], decisions, cycle).is_worthwhile:
                self._set(Command(stable[0], deadline, cycle.now))

    def _recommendations(self) -> _Targets:
        return {
            shift.ref: shift.after
            for shifts in self.state.windows.advisory.stable(self.cycle.now)
            for shift in shifts
            if (each := self.decisions.get(shift.ref)) and each.permission.advisory and opted_in(each)
        }

    def _follow(self) -> _Targets:
        command, now = self.state.command, self.cycle.now
        if command is None:
            return {}
        mover = self.decisions.get(command.shifts[0].ref) if command.shifts else None
        ended: _Targets = {mover.ref: None} if mover and mover.record.target else {}
        if not self._is_still_wanted(command, mover) or now > command.deadline:
            self._give_up()
            return ended
        if mover and (now - command.started_at >= LONGEST_TURN or not _may_go_on(mover)):
            # Whether the rest is still worth doing is checked when its turn comes.
            backoffs = {**self.state.backoffs, mover.ref: now + AFTER_DROP.pause()}
            self.state = replace(self.state, backoffs=backoffs)
            self._leave(command.shifts[1:], command)
            return ended
        if ended:
            return {}
        if mover and dict(+mover.split) == command.shifts[0].after:
            overdue = now - mover.record.written_at > mover.policy.spec.moves.ready_timeout_seconds
            if not (overdue or has_settled(mover, self.cycle)):
                return {}
            self._leave(command.shifts[1:], command)
            return self._follow()
        return {} if self.cycle.disruptions.rebalancing else self._next(command)

    def _is_still_wanted(self, command: Command, mover: Decision | None) -> bool:
        if not (purpose := command.defragmentation):
            return True
        waiting = self.decisions.get(purpose.ref)
        if continued := waiting and purpose.continued(waiting, mover, command.started_at, self.cycle):
            self.decisions[purpose.ref] = continued
        return bool(continued)

    def _next(self, command: Command) -> _Targets:
        """What is left must still do what it was meant to, in this snapshot."""
        shifts = command.shifts
        if command.defragmentation:
            if not command.defragmentation.would_fit(shifts, self.decisions, self.cycle):
                self._give_up()
                return {}
        else:
            left = self.state.windows.enforced.assess(shifts, self.decisions, self.cycle)
            kept = {
                each.tenant.key
                for each in left.relocations
                if left.gain > 0 or left.averted > 0 or each.spreads
            }
            if not (shifts := tuple(shift for shift in shifts if shift.ref in kept)):
                self._set(None)
            elif shifts != command.shifts:
                self._leave(shifts, command)
        return {shift.ref: shift.after for shift in shifts[:1]}

    def _begin(self, decision: Decision, target: Split) -> bool:
        cycle = self.cycle
        if decision.record.target or (decision.attempt and not decision.attempt.optional):
            return False
        moved = move(after(Aimed(target), decision, cycle.now), cycle)
        if moved.record.target and moved.permission.enforced:
            moved = noting_direction(moved, decision.split, target, cycle.now)
        self.decisions[decision.ref], self.cycle = moved, counting(decision, moved, cycle)
        return bool(moved.record.target)

    def _give_up(self) -> None:
        purpose = self.state.command and self.state.command.defragmentation
        if purpose and purpose.ref in self.decisions:
            self.decisions[purpose.ref] = released(self.decisions[purpose.ref], self.cycle)
        self._set(None)

    def _leave(self, shifts: Shifts, command: Command) -> None:
        self._set(replace(command, shifts=shifts, started_at=self.cycle.now))

    def _set(self, command: Command | None) -> None:
        self.state = replace(self.state, command=command)

    def _ask_for_search(self) -> None:
        """At once when a workload starts to wait for capacity, and otherwise at intervals."""
        state, cycle = replace(self.state, search=None), self.cycle
        windows = {*self.settled.by(_window), *chain.from_iterable(map(_window, self.active.values()))}
        if not windows or (state.command and state.command.defragmentation):
            self.state = replace(state, searched_at=None, searched_for={})
            return
        waiting = {
            ref: each.unplaced for ref, each in self.active.items() if wants_defragmentation(each, cycle)
        }
        every = min(max(min(windows), _SOONEST_SEARCH), CHECK_EVERY)
        due = state.searched_at is None or cycle.now - state.searched_at >= every
        if due or (waiting and waiting != state.searched_for):
            opted = list(filter(_window, {**self.settled, **self.active}.values()))
            idle = (each for each in opted if each.permission.advisory or not state.command)
            scope = Scope.DEFRAGMENTATION if waiting or self.settled.where(is_short) else None
            scope = Scope.EVERYTHING if any(map(state.windows.is_searched, idle)) else scope
            population = frozenset(each.ref for each in opted)
            if state.population not in (None, population):
                state = replace(state, churning_until=cycle.now + _CHURN_LASTS)
            if (
                scope is Scope.EVERYTHING
                and state.churning_until > cycle.now >= state.anticipated_at + _ANTICIPATE_EVERY
            ):
                state = replace(state, anticipated_at=cycle.now)
            state = replace(
                state, searched_at=cycle.now, searched_for=waiting, search=scope, population=population
            )
        self.state = state


def _may_go_on(mover: Decision) -> bool:
    return opted_in(mover) and mover.permission.takes_effect
