"""Decides which of the optimiser's proposals to act on, and carries it out one workload at a time.

Only the move under way is stored. After a restart the optimiser finds the rest again.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto

from smartprop.agent.optimiser import Improvement, assess
from smartprop.api.memory import Split
from smartprop.fleet.proposal import Proposal, Shift
from smartprop.fleet.workloads import Ref
from smartprop.planner.case import Case
from smartprop.planner.cycle import Cycle
from smartprop.planner.rebalance import has_settled, opted_in, relocation_of, wants_room
from smartprop.planner.room_making import RoomMaking

# Searching, and checking a proposal that waits, are done this often. A short stableSeconds searches sooner.
_LOOK_EVERY, _SOONEST_LOOK = 30, 5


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
    room: RoomMaking | None = None


class Agenda:
    def __init__(self, cases: list[Case], cycle: Cycle) -> None:
        self._cycle, self._timers = cycle, cycle.timers
        self._cases: dict[Ref, Case] = {case.presence.ref: case for case in cases}
        self._course: _Course | None = cycle.timers.subject("course")

    def makes_room(self, case: Case) -> bool:
        course = self._course
        return bool(course and course.room and course.shifts and course.shifts[0].ref == case.presence.ref)

    def targets(self, *, busy: bool) -> dict[Case, Split | None]:
        """The moves to begin, and with None those to end. While a rebalance is `busy` none begins."""
        opted = [case for case in self._cases.values() if opted_in(case)]
        if not opted and not self._course:
            return {}
        fresh = self._fresh_proposals()
        if not (self._course and self._course.room):
            self._adopt(fresh, busy)
        targets = self._recommendations(fresh) | self._follow(busy)
        self._ask_for_search(opted)
        return targets

    def _fresh_proposals(self) -> tuple[Proposal, ...]:
        """Each is considered once."""
        proposals, seen = self._cycle.snapshot.proposals, self._timers.subject("proposals") or ()
        self._timers.restart("proposals", subject=proposals)
        return tuple(proposal for proposal in proposals if proposal not in seen)

    def _adopt(self, fresh: tuple[Proposal, ...], busy: bool) -> None:
        """Making room takes the place of whatever a rebalance has left to do."""
        for proposal in fresh:
            if room := RoomMaking.proposed(proposal, self._cases, self._cycle):
                self._set(_Course(proposal.shifts, room))
                return
        if not (self._course or busy) and (shifts := self._ripe(fresh, recommended=False)):
            self._set(_Course(shifts))

    def _recommendations(self, fresh: tuple[Proposal, ...]) -> dict[Case, Split | None]:
        shifts = self._ripe(fresh, recommended=True)
        cases = ((self._cases.get(shift.ref), shift) for shift in shifts)
        return {case: shift.after for case, shift in cases if case and case.recommending and opted_in(case)}

    def _ripe(self, fresh: tuple[Proposal, ...], *, recommended: bool) -> tuple[Shift, ...]:
        """One and the same plan must keep its gain for stableSeconds. Noise always offers some plan."""
        timers, key = self._timers, ("gain", recommended)
        shifts: tuple[Shift, ...] = timers.subject(*key) or ()
        was_checked = bool(shifts) and timers.age("checked", recommended) < _LOOK_EVERY
        if not was_checked and not self._gains(shifts, recommended):
            offered = (each.shifts for each in fresh if not each.room and each.recommended == recommended)
            if not (shifts := next((each for each in offered if self._gains(each, recommended)), ())):
                return ()
            timers.restart(*key, subject=shifts)
        if not was_checked:
            timers.restart("checked", recommended)
        policies = (case.policy for shift in shifts if (case := self._cases.get(shift.ref)))
        if timers.age(*key) < max((each.spec.rebalance.stable_seconds for each in policies), default=0):
            return ()
        if recommended:
            return shifts
        del timers.starts[key]
        return shifts if self._gains(shifts, recommended) else ()

    def _gains(self, shifts: tuple[Shift, ...], recommended: bool) -> bool:
        return bool(shifts) and self._assess(shifts, recommended).is_worthwhile

    def _assess(self, shifts: tuple[Shift, ...], recommended: bool = False) -> Improvement:
        """Shifts that no longer apply are left out."""
        relocations = (
            relocation_of(shift, case, self._cycle, for_room=False)
            for shift in shifts
            if (case := self._cases.get(shift.ref)) and case.recommending == recommended
        )
        return assess(self._cycle.nodes, [each for each in relocations if each], self._cycle.table)

    def _follow(self, busy: bool) -> dict[Case, Split | None]:
        course = self._course
        if course is None:
            return {}
        started, shift = self._started(), course.shifts[0] if course.shifts else None
        mover = self._cases.get(shift.ref) if shift else None
        moving = mover if mover and mover.memory.target else None
        if course.room and not course.room.goes_on(self._cases, mover, started, self._cycle):
            self._set(None)
            return {moving: None} if moving else {}
        if moving:
            return {}
        if shift and mover and dict(+mover.split) == shift.after:
            if has_settled(mover, self._cycle) or self._is_overdue(mover):
                self._set(replace(course, shifts=course.shifts[1:]))
                return self._follow(busy)
            return {}
        return {} if busy else self._next(course)

    def _next(self, course: _Course) -> dict[Case, Split | None]:
        """What is left must still do what it was meant to, in this snapshot."""
        if course.room:
            if not course.room.is_on_track(course.shifts, self._cases, self._cycle):
                self._set(None)
                return {}
            shifts = course.shifts
        else:
            left = self._assess(course.shifts)
            kept = {each.tenant.key for each in left.relocations if left.gain > 0}
            shifts = tuple(shift for shift in course.shifts if shift.ref in kept)
            if shifts != course.shifts or not shifts:
                self._set(_Course(shifts) if shifts else None)
        return {self._cases[shift.ref]: shift.after for shift in shifts[:1]}

    def give_up(self) -> None:
        """The move that was to begin could not."""
        if self._course and self._course.room:
            self._course.room.fail(self._cases, self._cycle)
        self._set(None)

    def _started(self) -> float:
        return self._cycle.now - self._timers.age("course")

    def _is_overdue(self, mover: Case) -> bool:
        return self._cycle.now - mover.memory.written_at > mover.policy.spec.moves.ready_timeout_seconds

    def _set(self, course: _Course | None) -> None:
        self._course = course
        self._timers.restart("course", subject=course)

    def _ask_for_search(self, opted: list[Case]) -> None:
        """At once when a workload starts to wait for room, and otherwise at intervals."""
        timers, course = self._timers, self._course
        waiting = {ref: case.unplaced for ref, case in self._cases.items() if wants_room(case, self._cycle)}
        if not opted or (course and course.room):
            return
        stable = min(case.policy.spec.rebalance.stable_seconds for case in opted)
        every = min(max(stable, _SOONEST_LOOK), _LOOK_EVERY)
        changed = bool(waiting) and waiting != timers.subject("looked")
        if changed or not timers.running("looked") or timers.age("looked") >= every:
            timers.restart("looked", subject=waiting)
            modes = {case.recommending for case in opted if case.recommending or not course}
            if any(("gain", mode) not in timers.starts for mode in modes):
                timers.restart("look", subject=Look.EVERYTHING)
            elif waiting:
                timers.restart("look", subject=Look.ROOM)
