"""Step: which workloads take a step this cycle, under the fleet-wide cap."""

from collections import Counter
from dataclasses import replace

from smartprop.api.record import Split
from smartprop.api.status import ConditionType
from smartprop.planner.constrain.decision import Decision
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


def _is_rebalancing(decision: Decision, cycle: Cycle) -> bool:
    """Until the source stops showing the pods that it left behind, or it has had its turn."""
    cooling = decision.record.rebalance_after > cycle.now
    moves = decision.record.target or (cooling and any(map(decision.info.shrinks, decision.info.pods)))
    if not moves or decision.frozen or decision.recommending:
        return False
    return cycle.timers.age("rebalancing", decision.info.ref) < LONGEST_TURN and not decision.refusal(cycle)


class Mover:
    def __init__(self, decisions: list[Decision], cycle: Cycle) -> None:
        self._decisions, self._cycle, self._agenda = decisions, cycle, Agenda(decisions, cycle)
        keep_room(decisions, cycle)
        self._stepping = sum(decision.record.step is not None for decision in decisions)
        # Two rebalances at once would both spend the same gain. Asking every case keeps its timer running.
        self._rebalancing = sum(_is_rebalancing(decision, cycle) for decision in decisions) > 0

    def advance(self, decision: Decision) -> None:
        if decision.frozen or not decision.split:
            return
        if required := required_move(decision, self._cycle):
            self._end_rebalance(decision)
        move = required or self._rebalance(decision)
        if move is None:
            if decision.record.step:
                decision.report(Reason.Moving, "waits for moved replicas to be ready.", ("Moving",))
            return
        obstacle = self._step(decision, move)
        conditions: tuple[ConditionType, ...] = ("Moving",) if move.optional else ("Ready", "Moving")
        if obstacle:
            decision.report(Reason.MoveBlocked, f"cannot {move.cause}: {obstacle}.", conditions)
            if move.optional:
                self._end_rebalance(decision)
        else:
            reason = Reason.Rebalancing if move.optional else Reason.Moving
            decision.report(
                reason,
                f"{'would take' if decision.recommending else 'takes'} steps to {move.cause}.",
                conditions,
            )

    def optimise(self) -> None:
        """Acts on the optimiser's proposals. It comes last, once it is known what does not fit."""
        for decision, target in self._agenda.targets(busy=self._rebalancing).items():
            if target is None:
                self._end_rebalance(decision)
            elif not self._begin(decision, target) and not decision.recommending:
                self._agenda.give_up()
        for decision in self._decisions:
            report_room(decision, self._cycle, under_way=self._agenda.is_making_room_for(decision))

    def _begin(self, decision: Decision, target: Split) -> bool:
        if decision.record.target or required_move(decision, self._cycle):
            return False
        before = dict(decision.split)
        decision.remember(target=target)
        self.advance(decision)
        if decision.record.target and not decision.recommending:
            note_move(decision, before, target, self._cycle)
        return bool(decision.record.target)

    def _step(self, decision: Decision, move: Move) -> str:
        cycle = self._cycle
        if not decision.movable:
            return "its volumes would stay behind. Set spec.stateful.move to accept that"
        if decision.record.retry_after > cycle.now:
            return "the last step's replicas did not become ready. It was undone, and waits out the cooldown"
        if not self._is_calm(decision) or (self._stepping >= cycle.settings.max_moves and not move.urgent):
            return ""
        obstacle = take_step(decision, move, cycle)
        self._stepping += not obstacle and not decision.recommending
        return obstacle

    def _is_calm(self, decision: Decision) -> bool:
        info, cycle = decision.info, self._cycle
        if info.record.step or decision.split != Counter(info.counts) or not decision.in_force:
            return False
        answered = all(info.has_answered(name) for name in decision.split if cycle.is_ready(name))
        return answered and cycle.now - info.record.written_at > _SETTLING

    def _rebalance(self, decision: Decision) -> Move | None:
        if not decision.policy.spec.rebalance.enabled or not decision.movable:
            decision.remember(target=None, home=None)
            return None
        target = decision.record.target
        if target and (
            Counter(target) == decision.split or sum(target.values()) != decision.workload.replicas
        ):
            if not decision.record.step:
                self._end_rebalance(decision)
            return None
        if (
            not target
            and self._is_calm(decision)
            and (found := way_home(decision, self._cycle))
            and not self._rebalancing
        ):
            target, self._rebalancing = found, not decision.recommending
            decision.remember(target=target)
        if not target:
            return None
        move = toward(target, decision, self._cycle)
        cause = f"make room for another workload, toward {show_split(target)}"
        return replace(move, cause=cause) if self._agenda.makes_room(decision) else move

    def _end_rebalance(self, decision: Decision) -> None:
        if decision.info.record.target:
            decision.remember(rebalance_after=self._cycle.now + decision.policy.spec.moves.cooldown_seconds)
        decision.remember(target=None)
