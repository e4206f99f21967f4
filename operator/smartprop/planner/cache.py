"""Spares settled workloads and policies the phases, for as long as nothing about them changes.

A rest ends by itself after some minutes, which refreshes the details of a status that are not watched here.
"""

from collections import Counter
from dataclasses import dataclass, field
from zlib import crc32

from smartprop.api.placement import Placement
from smartprop.api.policy import Policy, PolicyRecord
from smartprop.api.status import Status
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.eligibility import Eligibility, judge_clusters
from smartprop.planner.findings import Finding
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.workloads.workload import Ref

_SHORTEST_REST = 600


@dataclass(frozen=True)
class _Conclusion:
    policy: PolicyRecord
    # The companion and what bears on it, the profiles and the eligibility.
    basis: tuple[object, ...]
    workloads: int
    findings: list[Finding]
    status: Status


@dataclass
class _Record:
    climate: object = None
    eligibility: dict[str, Eligibility] = field(default_factory=dict)
    decisions: dict[Ref, tuple[Decision, float]] = field(default_factory=dict)
    conclusions: dict[Key, _Conclusion] = field(default_factory=dict)


class Rest:
    def __init__(self, cycle: Cycle) -> None:
        self._cycle = cycle
        self._earlier: _Record = cycle.timers.subject("rest") or _Record()
        self._record = _Record(_climate(cycle))
        cycle.timers.restart("rest", subject=self._record)

    def eligibility(self, placement: Placement) -> Eligibility:
        """The same object as in the last cycle, if the verdict is the same."""
        judged, was = self._record.eligibility, self._earlier.eligibility.get(placement.key)
        if placement.key not in judged:
            calm = self._record.climate == self._earlier.climate
            fresh = was if was and calm else judge_clusters(placement, self._cycle)
            judged[placement.key] = was if was and (calm or was.same_as(fresh)) else fresh
        return judged[placement.key]

    def resting_case(self, policy: Policy, info: WorkloadInfo, eligibility: Eligibility) -> Decision | None:
        was, until = self._earlier.decisions.get(info.ref, (None, 0))
        if was is None or was.info is not info or was.eligibility is not eligibility:
            return None
        if self._cycle.now >= until or not _same_rules(was.policy, policy):
            return None
        if was.resting and was.policy is policy and not policy.spec.rebalance.enabled:
            return was
        # A case of its own, since the optimiser's proposals may change it.
        return Decision(
            policy,
            info,
            eligibility,
            Counter(info.counts),
            info.record,
            frozen=was.frozen,
            resting=True,
        )

    def note_case(self, decision: Decision, *, written: bool) -> None:
        ref = decision.info.ref
        if decision.resting:
            self._record.decisions[ref] = decision, self._earlier.decisions[ref][1]
        elif not written and _needs_nothing(decision):
            # Spread out, so that the rests of a whole fleet do not end in one cycle.
            length = _SHORTEST_REST + crc32(repr(ref).encode()) % _SHORTEST_REST
            self._record.decisions[ref] = decision, self._cycle.now + length

    def status(
        self,
        policy: PolicyRecord,
        decisions: list[Decision],
        findings: list[Finding],
        basis: tuple[object, ...],
    ) -> Status | None:
        """The status that the policy has already, if nothing that it came from has changed."""
        was = self._earlier.conclusions.get(policy.key)
        if (
            was is None
            or was.policy is not policy
            or (was.workloads, was.findings) != (len(decisions), findings)
        ):
            return None
        if not all(decision.resting for decision in decisions) or was.basis != basis:
            return None
        self._record.conclusions[policy.key] = was
        return was.status

    def note_status(
        self,
        policy: PolicyRecord,
        decisions: list[Decision],
        findings: list[Finding],
        basis: tuple[object, ...],
        status: Status,
    ) -> None:
        self._record.conclusions[policy.key] = _Conclusion(policy, basis, len(decisions), findings, status)


def is_undisturbed(decision: Decision) -> bool:
    return not decision.findings and decision.record == decision.info.record


def _needs_nothing(decision: Decision) -> bool:
    record, info = decision.record, decision.info
    pending = (
        record.step or record.target or record.home or record.room_in or info.held or decision.untouchable
    )
    return (
        info.steady and not pending and is_undisturbed(decision) and +decision.split == Counter(info.counts)
    )


def _same_rules(was: Policy, now: Policy) -> bool:
    return was is now or (was.name, was.uid, was.spec) == (now.name, now.uid, now.spec)


def _climate(cycle: Cycle) -> object:
    """All that eligibility depends on. Taints that evict do so by the clock."""
    return [
        (
            (name, cluster.labels, cluster.annotations, cluster.provider, cluster.region, cluster.zones),
            (cluster.taints, any(taint.effect == "NoExecute" for taint in cluster.taints) and cycle.now),
            (cluster.ready, cluster.deleted_at, cycle.stale.get(name)),
            (cycle.layout.members[name].source, cycle.layout.members[name].usage_problem),
        )
        for name, cluster in sorted(cycle.snapshot.clusters.items())
    ]
