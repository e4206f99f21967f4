"""Decides which of the optimiser's proposals to act on, and carries it out one workload at a time.

Only the move under way is stored. After a restart the optimiser finds the rest again.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto

from smartprop.api.record import Split
from smartprop.cluster.proposal import Proposal, Shift
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.voluntary.candidates import has_settled, opted_in, wants_room
from smartprop.planner.disruption.voluntary.defragmentation import RoomMaking
from smartprop.planner.disruption.voluntary.stabilization import CHECK_EVERY, Ripening, is_searched
from smartprop.planner.observe.cycle import Cycle
from smartprop.workloads.workload import Ref

# A short stableSeconds searches sooner than a plan is checked, down to this.
_SOONEST_LOOK = 5
# Everyone else waits while a workload moves, so a shift and a whole course have these many seconds.
LONGEST_TURN, _LONGEST_COURSE = 1800, 4 * 3600
# A workload whose shift was dropped is not searched for this long, or it would take the next turn too.
_BENCHED = 3600


class Look(Enum):
    """What a cycle asks the optimiser to search for."""

    ROOM = auto()
    EVERYTHING = auto()


def look_asked(cycle: Cycle) -> Look | None:
    start = cycle.timers.starts.get(("look",))
    return start.subject if start else None


@dataclass(frozen=True)
class _Course:
    """The shifts that are left. The first is under way, or is about to be."""

    shifts: tuple[Shift, ...]
    deadline: float
    room: RoomMaking | None = None


class Agenda:
    def __init__(self, decisions: list[Decision], cycle: Cycle) -> None:
        self._cycle, self._timers = cycle, cycle.timers
        self._decisions: dict[Ref, Decision] = {decision.info.ref: decision for decision in decisions}
        self._course: _Course | None = cycle.timers.subject("course")
        self._real, self._shown = (
            Ripening(self._decisions, cycle, recommended=mode) for mode in (False, True)
        )
        benched: dict[Ref, float] = cycle.timers.subject("benched") or {}
        self._benched = {ref: until for ref, until in benched.items() if until > cycle.now}
        cycle.timers.restart("benched", subject=self._benched)

    def is_making_room_for(self, decision: Decision) -> bool:
        return bool(self._course and self._course.room and self._course.room.ref == decision.info.ref)

    def makes_room(self, decision: Decision) -> bool:
        course = self._course
        return bool(course and course.room and course.shifts and course.shifts[0].ref == decision.info.ref)

    def targets(self, *, busy: bool) -> dict[Decision, Split | None]:
        """The moves to begin, and with None those to end. While a rebalance is `busy` none begins."""
        opted = [decision for decision in self._decisions.values() if opted_in(decision)]
        if not opted and not self._course:
            return {}
        fresh = self._fresh_proposals()
        plans = [proposal for proposal in fresh if not proposal.room]
        self._shown.update(plans)
        self._real.update(() if self._course or busy else plans)
        if not (self._course and self._course.room):
            self._adopt(fresh, busy)
        targets = self._recommendations() | self._follow(busy)
        self._ask_for_search(opted)
        return targets

    def _fresh_proposals(self) -> tuple[Proposal, ...]:
        """Each is considered once."""
        proposals, seen = self._cycle.snapshot.proposals, self._timers.subject("proposals") or ()
        self._timers.restart("proposals", subject=proposals)
        return tuple(proposal for proposal in proposals if proposal not in seen)

    def _adopt(self, fresh: tuple[Proposal, ...], busy: bool) -> None:
        """Making room takes the place of whatever a rebalance has left to do."""
        deadline = self._cycle.now + _LONGEST_COURSE
        for proposal in fresh:
            if room := RoomMaking.proposed(proposal, self._decisions, self._cycle):
                room.begin(self._decisions)
                self._set(_Course(proposal.shifts, deadline, room))
                return
        if not (self._course or busy) and (shifts := self._real.take()):
            self._set(_Course(shifts, deadline))

    def _recommendations(self) -> dict[Decision, Split | None]:
        decisions = (
            (self._decisions.get(shift.ref), shift) for shifts in self._shown.ripe() for shift in shifts
        )
        return {
            decision: shift.after
            for decision, shift in decisions
            if decision and decision.recommending and opted_in(decision)
        }

    def _follow(self, busy: bool) -> dict[Decision, Split | None]:
        course = self._course
        if course is None:
            return {}
        started, shift = self._started(), course.shifts[0] if course.shifts else None
        mover = self._decisions.get(shift.ref) if shift else None
        ended: dict[Decision, Split | None] = {mover: None} if mover and mover.record.target else {}
        if course.room and not course.room.goes_on(self._decisions, mover, started, self._cycle):
            self._set(None)
            return ended
        if self._cycle.now > course.deadline:
            self.give_up()
            return ended
        if mover and self._is_stuck(mover, started):
            self._drop(course, mover)
            return ended
        if ended:
            return {}
        if shift and mover and dict(+mover.split) == shift.after:
            if has_settled(mover, self._cycle) or self._is_overdue(mover):
                self._set(replace(course, shifts=course.shifts[1:]))
                return self._follow(busy)
            return {}
        return {} if busy else self._next(course)

    def _is_stuck(self, mover: Decision, started: float) -> bool:
        unwritten = not opted_in(mover) or mover.recommending or mover.refusal(self._cycle)
        return bool(unwritten) or self._cycle.now - started >= LONGEST_TURN

    def _drop(self, course: _Course, mover: Decision) -> None:
        """Whether the rest is still worth doing is checked when its turn comes."""
        self._benched[mover.info.ref] = self._cycle.now + _BENCHED
        self._set(replace(course, shifts=course.shifts[1:]))

    def _next(self, course: _Course) -> dict[Decision, Split | None]:
        """What is left must still do what it was meant to, in this snapshot."""
        if course.room:
            if not course.room.is_on_track(course.shifts, self._decisions, self._cycle):
                self._set(None)
                return {}
            shifts = course.shifts
        else:
            left = self._real.assess(course.shifts)
            kept = {each.tenant.key for each in left.relocations if left.gain > 0}
            shifts = tuple(shift for shift in course.shifts if shift.ref in kept)
            if shifts != course.shifts or not shifts:
                self._set(replace(course, shifts=shifts) if shifts else None)
        return {self._decisions[shift.ref]: shift.after for shift in shifts[:1]}

    def give_up(self) -> None:
        """The move that was to begin could not, or time is up."""
        if self._course and self._course.room:
            self._course.room.fail(self._decisions, self._cycle)
        self._set(None)

    def _started(self) -> float:
        return self._cycle.now - self._timers.age("course")

    def _is_overdue(self, mover: Decision) -> bool:
        return self._cycle.now - mover.record.written_at > mover.policy.spec.moves.ready_timeout_seconds

    def _set(self, course: _Course | None) -> None:
        self._course = course
        self._timers.restart("course", subject=course)

    def _ask_for_search(self, opted: list[Decision]) -> None:
        """At once when a workload starts to wait for room, and otherwise at intervals."""
        timers, course = self._timers, self._course
        waiting = {
            ref: decision.unplaced
            for ref, decision in self._decisions.items()
            if wants_room(decision, self._cycle)
        }
        if not opted or (course and course.room):
            return
        stable = min(decision.policy.spec.rebalance.stable_seconds for decision in opted)
        every = min(max(stable, _SOONEST_LOOK), CHECK_EVERY)
        changed = bool(waiting) and waiting != timers.subject("looked")
        if changed or not timers.running("looked") or timers.age("looked") >= every:
            timers.restart("looked", subject=waiting)
            if any(
                is_searched(decision, self._cycle)
                for decision in opted
                if decision.recommending or not course
            ):
                timers.restart("look", subject=Look.EVERYTHING)
            elif waiting:
                timers.restart("look", subject=Look.ROOM)
