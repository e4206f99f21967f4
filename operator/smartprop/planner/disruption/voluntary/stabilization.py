"""Proposals that wait out stableSeconds. One and the same must keep its gain: noise always offers some.

While one waits, workloads with a shorter stableSeconds are still searched, so none waits for a slower one.

While workloads come and go no proposal lasts. Then a run of them counts as one, if each gains by requests
and comes within stableSeconds of the one before.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from smartprop.cluster.proposal import Proposal, Shift
from smartprop.planner.constrain.decision import Decision, Decisions
from smartprop.planner.disruption.voluntary.candidates import relocation_of
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.search.improvement import Improvement, assess

CHECK_EVERY = 30
Shifts = tuple[Shift, ...]


@dataclass(frozen=True)
class _Candidate:
    shifts: Shifts
    found_at: float
    checked_at: float
    # The longest stableSeconds of its workloads.
    wait: float
    # It does not depend on measured load.
    steady: bool


@dataclass(frozen=True)
class StabilizationWindow:
    # Workloads that are only advised on have a window of their own.
    advisory: bool
    candidates: tuple[_Candidate, ...] = ()
    # The run of proposals: when the first was found, and when one last held.
    run: tuple[float, float] = (0, -math.inf)

    @property
    def shortest_wait(self) -> float:
        return min((each.wait for each in self.candidates), default=math.inf)

    def updated(
        self, fresh: Iterable[Proposal], decisions: Decisions, cycle: Cycle, *, churning: bool
    ) -> Self:
        """Without those that have lost their gain, and with those that are quicker than the rest."""
        checked = (self._checked(each, decisions, cycle) for each in self.candidates)
        window = replace(self, candidates=tuple(filter(None, checked)))
        for shifts in (each.shifts for each in fresh if each.recommended == self.advisory):
            candidate = self._candidate(shifts, decisions, cycle, churning=churning)
            if candidate and candidate.wait < window.shortest_wait:
                window = replace(window, candidates=(*window.candidates, candidate))
        began = [each.found_at for each in window.candidates if each.steady]
        return replace(window, run=(min(began), cycle.now)) if began else window

    def _candidate(
        self, shifts: Shifts, decisions: Decisions, cycle: Cycle, *, churning: bool
    ) -> _Candidate | None:
        found, wait, now = self.assess(shifts, decisions, cycle), _wait(shifts, decisions), cycle.now
        if churning and found.averts:
            return _Candidate(shifts, now, now, wait=0, steady=False)
        if not (found.spreads or found.gain >= found.min_gain):
            return None
        steady, (began, last_held) = found.spreads or found.gain_in_requests >= found.min_gain, self.run
        return _Candidate(
            shifts, began if churning and steady and now - last_held < wait else now, now, wait, steady
        )

    def stable(self, now: float) -> list[Shifts]:
        """The oldest first."""
        return [each.shifts for each in self.candidates if now - each.found_at >= each.wait]

    def without(self, shifts: Shifts) -> Self:
        return replace(self, candidates=tuple(each for each in self.candidates if each.shifts is not shifts))

    def assess(self, shifts: Shifts, decisions: Decisions, cycle: Cycle) -> Improvement:
        """Shifts that no longer apply are left out."""
        relocations = (
            relocation_of(shift, decision, cycle, defragmenting=False)
            for shift in shifts
            if (decision := decisions.get(shift.ref)) and decision.permission.advisory == self.advisory
        )
        return assess(cycle.nodes, [each for each in relocations if each], cycle.table)

    def _checked(self, candidate: _Candidate, decisions: Decisions, cycle: Cycle) -> _Candidate | None:
        candidate = replace(candidate, wait=candidate.wait and _wait(candidate.shifts, decisions))
        if cycle.now - candidate.checked_at < CHECK_EVERY:
            return candidate
        worthwhile = self.assess(candidate.shifts, decisions, cycle).is_worthwhile
        return replace(candidate, checked_at=cycle.now) if worthwhile else None


class Windows(NamedTuple):
    enforced: StabilizationWindow = StabilizationWindow(advisory=False)
    advisory: StabilizationWindow = StabilizationWindow(advisory=True)

    def is_searched(self, decision: Decision) -> bool:
        """For its objective, given the proposals that wait."""
        window = self.advisory if decision.permission.advisory else self.enforced
        return decision.policy.spec.rebalance.stable_seconds < window.shortest_wait


def _wait(shifts: Shifts, decisions: Decisions) -> float:
    policies = (decision.policy for shift in shifts if (decision := decisions.get(shift.ref)))
    return max((each.spec.rebalance.stable_seconds for each in policies), default=0)
