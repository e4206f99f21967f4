"""Plans that wait out stableSeconds. One and the same plan must keep its gain: noise always offers some plan.

While one waits, workloads with a shorter stableSeconds are still searched, so none waits for a slower one.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from smartprop.cluster.proposal import Proposal, Shift
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.voluntary.candidates import relocation_of
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.search.improvement import Improvement, assess
from smartprop.workloads.workload import Ref

CHECK_EVERY = 30
Shifts = tuple[Shift, ...]


@dataclass(frozen=True)
class _Plan:
    shifts: Shifts
    found_at: float
    checked_at: float
    # The longest stableSeconds of its workloads.
    wait: float


def is_searched(decision: Decision, cycle: Cycle) -> bool:
    """For its objective, given the plans that wait at the end of this cycle."""
    start = cycle.timers.starts.get(("ripening", decision.recommending))
    return decision.policy.spec.rebalance.stable_seconds < _shortest_wait(start.subject if start else ())


def _shortest_wait(plans: Iterable[_Plan]) -> float:
    return min((plan.wait for plan in plans), default=math.inf)


class Ripening:
    def __init__(self, decisions: Mapping[Ref, Decision], cycle: Cycle, *, recommended: bool) -> None:
        self._decisions, self._cycle, self._recommended = decisions, cycle, recommended
        self._plans: list[_Plan] = []

    def update(self, fresh: Iterable[Proposal]) -> None:
        """Drops the plans that have lost their gain, and adds those that are quicker than the rest."""
        now = self._cycle.now
        earlier = self._cycle.timers.subject("ripening", self._recommended) or ()
        plans = [checked for plan in earlier if (checked := self._checked(plan))]
        for shifts in (each.shifts for each in fresh if each.recommended == self._recommended):
            if self._wait(shifts) < _shortest_wait(plans) and self.assess(shifts).is_worthwhile:
                plans.append(_Plan(shifts, now, now, self._wait(shifts)))
        self._keep(plans)

    def ripe(self) -> list[Shifts]:
        return [plan.shifts for plan in self._plans if self._cycle.now - plan.found_at >= plan.wait]

    def take(self) -> Shifts:
        """The oldest ripe plan, if it still gains."""
        shifts = next(iter(self.ripe()), ())
        self._keep([plan for plan in self._plans if plan.shifts is not shifts])
        return shifts if shifts and self.assess(shifts).is_worthwhile else ()

    def assess(self, shifts: Shifts) -> Improvement:
        """Shifts that no longer apply are left out."""
        relocations = (
            relocation_of(shift, decision, self._cycle, defragmenting=False)
            for shift in shifts
            if (decision := self._decisions.get(shift.ref)) and decision.recommending == self._recommended
        )
        return assess(self._cycle.nodes, [each for each in relocations if each], self._cycle.table)

    def _checked(self, plan: _Plan) -> _Plan | None:
        plan = replace(plan, wait=self._wait(plan.shifts))
        if self._cycle.now - plan.checked_at < CHECK_EVERY:
            return plan
        return replace(plan, checked_at=self._cycle.now) if self.assess(plan.shifts).is_worthwhile else None

    def _wait(self, shifts: Shifts) -> float:
        policies = (decision.policy for shift in shifts if (decision := self._decisions.get(shift.ref)))
        return max((each.spec.rebalance.stable_seconds for each in policies), default=0)

    def _keep(self, plans: list[_Plan]) -> None:
        self._plans = plans
        self._cycle.timers.restart("ripening", self._recommended, subject=plans)
