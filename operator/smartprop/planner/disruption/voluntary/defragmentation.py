"""Keeps freed room for the workload that it is made for, and checks that moves free what was predicted.

No message here names the workloads that move or the one that waits, since they may be in other namespaces.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from smartprop.cluster.proposal import Proposal, Shift
from smartprop.planner.constrain.decision import Case
from smartprop.planner.disruption.backoff import room_pause
from smartprop.planner.disruption.voluntary.candidates import need_of, relocation_of, wants_room
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.search.defragmentation import fitting
from smartprop.scheduling.search.tenants import played
from smartprop.workloads.workload import Ref

Cases = Mapping[Ref, Case]
# Beyond a step's own time-out: for stopped pods to leave, and for the source to show it.
_GRACE = 120
# One try closes a cluster to other tenants for no longer, whatever the policies say. Its moves may go on.
_LONGEST_KEPT = 600


def keep_room(cases: list[Case], cycle: Cycle) -> None:
    """Whole clusters are kept: kube-scheduler would put any newcomer on the very nodes that were emptied."""
    for case in cases:
        memory = case.memory
        if memory.room_in and 0 < memory.room_until - cycle.now <= _LONGEST_KEPT + 1 and not case.frozen:
            cycle.kept[memory.room_in] = case.presence.ref, case.policy.spec.priority


def report_room(case: Case, cycle: Cycle, *, under_way: bool) -> None:
    memory = case.memory
    if memory.room_in and not under_way and (not case.unplaced or memory.room_until <= cycle.now):
        _release(case, cycle)
    if case.memory.room_in:
        message = f"waits while other workloads move to make room in {memory.room_in}."
        case.report(Reason.Rebalancing, message, ("Moving",))
    elif memory.room_tries and _bound(case) >= min(memory.room_bound + 1, case.workload.replicas):
        case.remember(room_tries=0, room_bound=0, room_after=0)
    elif case.unplaced and case.memory.room_after > cycle.now:
        message = (
            "did not get the room that moving other workloads should have freed, or did not start in it. "
            "It is tried again after a pause, which doubles each time."
        )
        case.report(Reason.MoveBlocked, message, ("Moving",))


@dataclass(frozen=True)
class RoomMaking:
    ref: Ref
    cluster: str
    # Its replicas that will have room in the end, those that have it already included.
    goal: int
    kept_until: float

    @classmethod
    def proposed(cls, proposal: Proposal, cases: Cases, cycle: Cycle) -> RoomMaking | None:
        room = proposal.room
        if room is None or room.ref not in cases or not wants_room(case := cases[room.ref], cycle):
            return None
        goal = _placed(case) + min(room.replicas, case.unplaced)
        making = cls(room.ref, room.cluster, goal, cycle.now + _LONGEST_KEPT)
        return making if making._would_fit(proposal.shifts, cases, cycle) else None

    def begin(self, cases: Cases) -> None:
        """A try counts as a failure until one more pod has a node."""
        case = cases[self.ref]
        case.remember(room_tries=case.memory.room_tries + 1, room_bound=_bound(case))

    def goes_on(self, cases: Cases, mover: Case | None, started: float, cycle: Cycle) -> bool:
        """Keeps the room for as long as the workload needs it and the moves make progress."""
        case = cases.get(self.ref)
        if case is None:
            return False
        unwritten = case.frozen or case.recommending or case.refusal(cycle)
        if unwritten or _placed(case) >= min(self.goal, case.workload.replicas):
            _release(case, cycle)
            return False
        until = started + _GRACE
        if mover:
            until = (
                max(started, mover.memory.written_at) + _GRACE + mover.policy.spec.moves.ready_timeout_seconds
            )
        if until <= cycle.now:
            self.fail(cases, cycle)
            return False
        case.remember(room_in=self.cluster, room_until=round(min(until, self.kept_until)))
        return True

    def is_on_track(self, shifts: tuple[Shift, ...], cases: Cases, cycle: Cycle) -> bool:
        if not (on_track := self._would_fit(shifts, cases, cycle)):
            self.fail(cases, cycle)
        return on_track

    def fail(self, cases: Cases, cycle: Cycle) -> None:
        if case := cases.get(self.ref):
            _release(case, cycle)

    def _would_fit(self, shifts: tuple[Shift, ...], cases: Cases, cycle: Cycle) -> bool:
        """On the nodes as they are seen now, once these shifts are done."""
        case, cluster = cases[self.ref], cycle.layout.cluster_index.get(self.cluster)
        wanted = (
            relocation_of(shift, mover, cycle, for_room=True)
            for shift in shifts
            if (mover := cases.get(shift.ref)) and not mover.recommending
        )
        after, made = played(cycle.nodes, filter(None, wanted), cycle.table, surely=True)
        if cluster is None or len(made) < len(shifts):
            return False
        fits = fitting(after, need_of(case, cycle), cluster, cycle.table)
        return _placed(case) + fits >= min(self.goal, case.workload.replicas)


def _placed(case: Case) -> int:
    return case.workload.replicas - case.unplaced


def _bound(case: Case) -> int:
    return sum(map(case.presence.bound, case.presence.pods))


def _release(case: Case, cycle: Cycle) -> None:
    case.remember(room_in="", room_until=0, room_after=cycle.now + room_pause(case))
