"""Step: which workloads take a step this cycle, under the fleet-wide cap."""

from collections import Counter
from dataclasses import replace

from smartprop.api.record import Split
from smartprop.api.status import ConditionType
from smartprop.planner.constrain.decision import Case
from smartprop.planner.disruption.backoff import note_move
from smartprop.planner.disruption.requests import Move, required_move, toward
from smartprop.planner.disruption.steps import take_step
from smartprop.planner.disruption.voluntary.candidates import way_home
from smartprop.planner.disruption.voluntary.defragmentation import keep_room, report_room
from smartprop.planner.disruption.voluntary.queue import LONGEST_TURN, Agenda
from smartprop.planner.findings import Reason, show_split
from smartprop.planner.observe.cycle import Cycle

# Members report a change within this, so a report is not mistaken for the result of a newer write.
_SETTLING = 2


def _is_rebalancing(case: Case, cycle: Cycle) -> bool:
    """Until the source stops showing the pods that it left behind, or it has had its turn."""
    cooling = case.memory.rebalance_after > cycle.now
    moves = case.memory.target or (cooling and any(map(case.presence.shrinks, case.presence.pods)))
    if not moves or case.frozen or case.recommending:
        return False
    return cycle.timers.age("rebalancing", case.presence.ref) < LONGEST_TURN and not case.refusal(cycle)


class Mover:
    def __init__(self, cases: list[Case], cycle: Cycle) -> None:
        self._cases, self._cycle, self._agenda = cases, cycle, Agenda(cases, cycle)
        keep_room(cases, cycle)
        self._stepping = sum(case.memory.step is not None for case in cases)
        # Two rebalances at once would both spend the same gain. Asking every case keeps its timer running.
        self._rebalancing = sum(_is_rebalancing(case, cycle) for case in cases) > 0

    def advance(self, case: Case) -> None:
        if case.frozen or not case.split:
            return
        if required := required_move(case, self._cycle):
            self._end_rebalance(case)
        move = required or self._rebalance(case)
        if move is None:
            if case.memory.step:
                case.report(Reason.Moving, "waits for moved replicas to be ready.", ("Moving",))
            return
        obstacle = self._step(case, move)
        conditions: tuple[ConditionType, ...] = ("Moving",) if move.optional else ("Ready", "Moving")
        if obstacle:
            case.report(Reason.MoveBlocked, f"cannot {move.cause}: {obstacle}.", conditions)
            if move.optional:
                self._end_rebalance(case)
        else:
            reason = Reason.Rebalancing if move.optional else Reason.Moving
            case.report(
                reason, f"{'would take' if case.recommending else 'takes'} steps to {move.cause}.", conditions
            )

    def optimise(self) -> None:
        """Acts on the optimiser's proposals. It comes last, once it is known what does not fit."""
        for case, target in self._agenda.targets(busy=self._rebalancing).items():
            if target is None:
                self._end_rebalance(case)
            elif not self._begin(case, target) and not case.recommending:
                self._agenda.give_up()
        for case in self._cases:
            report_room(case, self._cycle, under_way=self._agenda.is_making_room_for(case))

    def _begin(self, case: Case, target: Split) -> bool:
        if case.memory.target or required_move(case, self._cycle):
            return False
        before = dict(case.split)
        case.remember(target=target)
        self.advance(case)
        if case.memory.target and not case.recommending:
            note_move(case, before, target, self._cycle)
        return bool(case.memory.target)

    def _step(self, case: Case, move: Move) -> str:
        cycle = self._cycle
        if not case.movable:
            return "its volumes would stay behind. Set spec.stateful.move to accept that"
        if case.memory.retry_after > cycle.now:
            return "the last step's replicas did not become ready. It was undone, and waits out the cooldown"
        if not self._is_calm(case) or (self._stepping >= cycle.settings.max_moves and not move.urgent):
            return ""
        obstacle = take_step(case, move, cycle)
        self._stepping += not obstacle and not case.recommending
        return obstacle

    def _is_calm(self, case: Case) -> bool:
        presence, cycle = case.presence, self._cycle
        if presence.memory.step or case.split != Counter(presence.counts) or not case.in_force:
            return False
        answered = all(presence.has_answered(name) for name in case.split if cycle.is_ready(name))
        return answered and cycle.now - presence.memory.written_at > _SETTLING

    def _rebalance(self, case: Case) -> Move | None:
        if not case.policy.spec.rebalance.enabled or not case.movable:
            case.remember(target=None, home=None)
            return None
        target = case.memory.target
        if target and (Counter(target) == case.split or sum(target.values()) != case.workload.replicas):
            if not case.memory.step:
                self._end_rebalance(case)
            return None
        if (
            not target
            and self._is_calm(case)
            and (found := way_home(case, self._cycle))
            and not self._rebalancing
        ):
            target, self._rebalancing = found, not case.recommending
            case.remember(target=target)
        if not target:
            return None
        move = toward(target, case, self._cycle)
        cause = f"make room for another workload, toward {show_split(target)}"
        return replace(move, cause=cause) if self._agenda.makes_room(case) else move

    def _end_rebalance(self, case: Case) -> None:
        if case.presence.memory.target:
            case.remember(rebalance_after=self._cycle.now + case.policy.spec.moves.cooldown_seconds)
        case.remember(target=None)
