"""Keeps freed capacity for the workload that it is meant for, and checks that moves free what was predicted.

No message here names the workloads that move or the one that waits, since they may be in other namespaces.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from smartprop.cluster.proposal import Proposal, Shift
from smartprop.planner.constrain.decision import Decision, Decisions
from smartprop.planner.disruption.voluntary.candidates import need_of, relocation_of, wants_defragmentation
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.timing import after_defragmentation
from smartprop.scheduling.search.defragmentation import fitting
from smartprop.scheduling.search.tenants import played
from smartprop.workloads.workload import Ref

# Beyond a step's own time-out: for stopped pods to leave, and for the source to show it.
_GRACE = 120
# One try closes a cluster to other tenants for no longer, whatever the policies say. Its moves may go on.
_LONGEST_KEPT = 600


def kept_clusters(decisions: Iterable[Decision], now: float) -> dict[str, tuple[Ref, int]]:
    """Whole clusters are kept: kube-scheduler would put any newcomer on the very nodes that were emptied."""
    return {
        each.record.defrag_cluster: (each.ref, each.policy.spec.priority)
        for each in decisions
        if each.record.defrag_cluster and not each.frozen
        if 0 < each.record.defrag_until - now <= _LONGEST_KEPT + 1
    }


def settle_defragmentation(decision: Decision, cycle: Cycle, *, under_way: bool) -> Decision:
    record = decision.record
    if (
        record.defrag_cluster
        and not under_way
        and (not decision.unplaced or record.defrag_until <= cycle.now)
    ):
        decision = released(decision, cycle)
    if decision.record.defrag_cluster:
        message = f"waits while other workloads move to make room in {record.defrag_cluster}."
        return decision.reporting(Reason.Rebalancing, message, ("Moving",))
    if record.defrag_tries and _bound(decision) >= min(record.defrag_bound + 1, decision.workload.replicas):
        return decision.recording(defrag_tries=0, defrag_bound=0, defrag_after=0)
    if decision.unplaced and decision.record.defrag_after > cycle.now:
        message = (
            "did not get the room that moving other workloads should have freed, or did not start in it. "
            "It is tried again after a pause, which doubles each time."
        )
        return decision.reporting(Reason.MoveBlocked, message, ("Moving",))
    return decision


def begun(decision: Decision) -> Decision:
    """A try counts as a failure until one more pod has a node."""
    return decision.recording(defrag_tries=decision.record.defrag_tries + 1, defrag_bound=_bound(decision))


def released(decision: Decision, cycle: Cycle) -> Decision:
    pause = after_defragmentation(decision.policy.spec.moves).pause(decision.record.defrag_tries - 1)
    return decision.recording(defrag_cluster="", defrag_until=0, defrag_after=cycle.now + pause)


@dataclass(frozen=True)
class Defragmentation:
    ref: Ref
    cluster: str
    # Its replicas that will have capacity in the end, those that have it already included.
    goal: int
    kept_until: float

    @classmethod
    def proposed(cls, proposal: Proposal, decisions: Decisions, cycle: Cycle) -> Self | None:
        beneficiary = proposal.beneficiary
        decision = decisions.get(beneficiary.ref) if beneficiary else None
        if not (beneficiary and decision and wants_defragmentation(decision, cycle)):
            return None
        goal = _placed(decision) + min(beneficiary.replicas, decision.unplaced)
        proposed = cls(beneficiary.ref, beneficiary.cluster, goal, cycle.now + _LONGEST_KEPT)
        return proposed if proposed.would_fit(proposal.shifts, decisions, cycle) else None

    def continued(
        self, decision: Decision, mover: Decision | None, started: float, cycle: Cycle
    ) -> Decision | None:
        """Keeps the cluster for as long as the workload needs it and the moves make progress."""
        until = started + _GRACE
        if mover:
            timeout = mover.policy.spec.moves.ready_timeout_seconds
            until = max(started, mover.record.written_at) + _GRACE + timeout
        done = _placed(decision) >= min(self.goal, decision.workload.replicas)
        if done or until <= cycle.now or not decision.permission.takes_effect:
            return None
        return decision.recording(
            defrag_cluster=self.cluster, defrag_until=round(min(until, self.kept_until))
        )

    def would_fit(self, shifts: tuple[Shift, ...], decisions: Decisions, cycle: Cycle) -> bool:
        """On the nodes as they are seen now, once these shifts are done."""
        decision, cluster = decisions[self.ref], cycle.layout.cluster_index.get(self.cluster)
        wanted = (
            relocation_of(shift, mover, cycle, defragmenting=True)
            for shift in shifts
            if (mover := decisions.get(shift.ref)) and mover.permission.takes_effect
        )
        nodes, made = played(cycle.nodes, filter(None, wanted), cycle.table, surely=True)
        if cluster is None or len(made) < len(shifts):
            return False
        fits = fitting(nodes, need_of(decision, cycle), cluster, cycle.table)
        return _placed(decision) + fits >= min(self.goal, decision.workload.replicas)


def _placed(decision: Decision) -> int:
    return decision.workload.replicas - decision.unplaced


def _bound(decision: Decision) -> int:
    return sum(map(decision.info.bound, decision.info.pods))
