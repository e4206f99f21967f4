"""Keeps freed room for the workload that it is made for, and checks that moves free what was predicted.

No message here names the workloads that move or the one that waits, since they may be in other namespaces.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from smartprop.cluster.proposal import Proposal, Shift
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.backoff import room_pause
from smartprop.planner.disruption.voluntary.candidates import need_of, relocation_of, wants_room
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.search.defragmentation import fitting
from smartprop.scheduling.search.tenants import played
from smartprop.workloads.workload import Ref

Cases = Mapping[Ref, Decision]
# Beyond a step's own time-out: for stopped pods to leave, and for the source to show it.
_GRACE = 120
# One try closes a cluster to other tenants for no longer, whatever the policies say. Its moves may go on.
_LONGEST_KEPT = 600


def keep_room(decisions: list[Decision], cycle: Cycle) -> None:
    """Whole clusters are kept: kube-scheduler would put any newcomer on the very nodes that were emptied."""
    for decision in decisions:
        record = decision.record
        if record.room_in and 0 < record.room_until - cycle.now <= _LONGEST_KEPT + 1 and not decision.frozen:
            cycle.kept[record.room_in] = decision.info.ref, decision.policy.spec.priority


def report_room(decision: Decision, cycle: Cycle, *, under_way: bool) -> None:
    record = decision.record
    if record.room_in and not under_way and (not decision.unplaced or record.room_until <= cycle.now):
        _release(decision, cycle)
    if decision.record.room_in:
        message = f"waits while other workloads move to make room in {record.room_in}."
        decision.report(Reason.Rebalancing, message, ("Moving",))
    elif record.room_tries and _bound(decision) >= min(record.room_bound + 1, decision.workload.replicas):
        decision.remember(room_tries=0, room_bound=0, room_after=0)
    elif decision.unplaced and decision.record.room_after > cycle.now:
        message = (
            "did not get the room that moving other workloads should have freed, or did not start in it. "
            "It is tried again after a pause, which doubles each time."
        )
        decision.report(Reason.MoveBlocked, message, ("Moving",))


@dataclass(frozen=True)
class RoomMaking:
    ref: Ref
    cluster: str
    # Its replicas that will have room in the end, those that have it already included.
    goal: int
    kept_until: float

    @classmethod
    def proposed(cls, proposal: Proposal, decisions: Cases, cycle: Cycle) -> RoomMaking | None:
        room = proposal.room
        if (
            room is None
            or room.ref not in decisions
            or not wants_room(decision := decisions[room.ref], cycle)
        ):
            return None
        goal = _placed(decision) + min(room.replicas, decision.unplaced)
        making = cls(room.ref, room.cluster, goal, cycle.now + _LONGEST_KEPT)
        return making if making._would_fit(proposal.shifts, decisions, cycle) else None

    def begin(self, decisions: Cases) -> None:
        """A try counts as a failure until one more pod has a node."""
        decision = decisions[self.ref]
        decision.remember(room_tries=decision.record.room_tries + 1, room_bound=_bound(decision))

    def goes_on(self, decisions: Cases, mover: Decision | None, started: float, cycle: Cycle) -> bool:
        """Keeps the room for as long as the workload needs it and the moves make progress."""
        decision = decisions.get(self.ref)
        if decision is None:
            return False
        unwritten = decision.frozen or decision.recommending or decision.refusal(cycle)
        if unwritten or _placed(decision) >= min(self.goal, decision.workload.replicas):
            _release(decision, cycle)
            return False
        until = started + _GRACE
        if mover:
            until = (
                max(started, mover.record.written_at) + _GRACE + mover.policy.spec.moves.ready_timeout_seconds
            )
        if until <= cycle.now:
            self.fail(decisions, cycle)
            return False
        decision.remember(room_in=self.cluster, room_until=round(min(until, self.kept_until)))
        return True

    def is_on_track(self, shifts: tuple[Shift, ...], decisions: Cases, cycle: Cycle) -> bool:
        if not (on_track := self._would_fit(shifts, decisions, cycle)):
            self.fail(decisions, cycle)
        return on_track

    def fail(self, decisions: Cases, cycle: Cycle) -> None:
        if decision := decisions.get(self.ref):
            _release(decision, cycle)

    def _would_fit(self, shifts: tuple[Shift, ...], decisions: Cases, cycle: Cycle) -> bool:
        """On the nodes as they are seen now, once these shifts are done."""
        decision, cluster = decisions[self.ref], cycle.layout.cluster_index.get(self.cluster)
        wanted = (
            relocation_of(shift, mover, cycle, defragmenting=True)
            for shift in shifts
            if (mover := decisions.get(shift.ref)) and not mover.recommending
        )
        after, made = played(cycle.nodes, filter(None, wanted), cycle.table, surely=True)
        if cluster is None or len(made) < len(shifts):
            return False
        fits = fitting(after, need_of(decision, cycle), cluster, cycle.table)
        return _placed(decision) + fits >= min(self.goal, decision.workload.replicas)


def _placed(decision: Decision) -> int:
    return decision.workload.replicas - decision.unplaced


def _bound(decision: Decision) -> int:
    return sum(map(decision.info.bound, decision.info.pods))


def _release(decision: Decision, cycle: Cycle) -> None:
    decision.remember(room_in="", room_until=0, room_after=cycle.now + room_pause(decision))
