"""Spares settled workloads and policies the phases, for as long as nothing about them changes.

An entry expires after some minutes, which refreshes the details of a status that are not watched here.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from zlib import crc32

from smartprop.api.placement import Placement
from smartprop.api.policy import Policy, PolicyRecord
from smartprop.api.status import Status
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.eligibility import Eligibility, judge_clusters
from smartprop.planner.constrain.gate import is_refused
from smartprop.planner.findings import Finding
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.output.rivals import Rivals
from smartprop.workloads.registry import KindName
from smartprop.workloads.workload import Ref, Workload

_SHORTEST_LIFE = 600


@dataclass(frozen=True)
class _StoredStatus:
    policy: PolicyRecord
    # The companion and what bears on it, the profiles and the eligibility.
    basis: tuple[object, ...]
    workloads: int
    findings: list[Finding]
    status: Status


@dataclass
class CacheEntries:
    climate: object = None
    eligibility: dict[tuple[str, KindName | None], Eligibility] = field(default_factory=dict)
    decisions: dict[Ref, tuple[Decision, float]] = field(default_factory=dict)
    conclusions: dict[Key, _StoredStatus] = field(default_factory=dict)


class Cache:
    """Answers from the last cycle's entries, and collects this cycle's."""

    def __init__(self, earlier: CacheEntries, cycle: Cycle) -> None:
        self._earlier, self._cycle = earlier, cycle
        self._kinds: dict[type[Workload], KindName | None] = {}
        self.rivals = Rivals(cycle.snapshot.propagations.values())
        self.entries = CacheEntries(_climate(cycle))

    def eligibility(self, placement: Placement, workload: Workload | None = None) -> Eligibility:
        """The same object as in the last cycle, if the verdict is the same."""
        kind = self._partly_served(workload) if workload else None
        key = placement.key, kind
        judged, was = self.entries.eligibility, self._earlier.eligibility.get(key)
        if key not in judged:
            calm = self.entries.climate == self._earlier.climate
            fresh = was if was and calm else judge_clusters(placement, self._cycle, kind)
            judged[key] = was if was and (calm or was.same_as(fresh)) else fresh
        return judged[key]

    def _partly_served(self, workload: Workload) -> KindName | None:
        """Its kind, unless every cluster serves that."""
        if (adapter := type(workload)) not in self._kinds:
            kind, clusters = (workload.api_version, workload.kind), self._cycle.snapshot.clusters.values()
            self._kinds[adapter] = None if all(cluster.serves(*kind) for cluster in clusters) else kind
        return self._kinds[adapter]

    def decision(self, policy: Policy, info: WorkloadInfo, eligibility: Eligibility) -> Decision | None:
        was, until = self._earlier.decisions.get(info.ref, (None, 0))
        if was is None or was.info is not info or was.eligibility.of_policy is not eligibility:
            return None
        if self._cycle.now >= until or not _same_rules(was.policy, policy):
            return None
        if was.permission.refused != is_refused(policy, info, self._cycle) or self.rivals.is_news(
            policy, info
        ):
            return None
        return (
            was if was.cached and was.policy is policy else replace(was, policy=policy, turn=0, cached=True)
        )

    def note_decision(self, decision: Decision, *, written: bool) -> None:
        ref = decision.ref
        if decision.cached:
            self.entries.decisions[ref] = decision, self._earlier.decisions[ref][1]
        elif not written and _needs_nothing(decision):
            # Spread out, so that the entries of a whole fleet do not expire in one cycle.
            length = _SHORTEST_LIFE + crc32(repr(ref).encode()) % _SHORTEST_LIFE
            self.entries.decisions[ref] = decision, self._cycle.now + length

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
        if not all(decision.cached for decision in decisions) or was.basis != basis:
            return None
        self.entries.conclusions[policy.key] = was
        return was.status

    def note_status(
        self,
        policy: PolicyRecord,
        decisions: list[Decision],
        findings: list[Finding],
        basis: tuple[object, ...],
        status: Status,
    ) -> None:
        self.entries.conclusions[policy.key] = _StoredStatus(policy, basis, len(decisions), findings, status)


def awake_if_changed(decision: Decision) -> Decision:
    return replace(decision, cached=False) if decision.cached and not _is_undisturbed(decision) else decision


def _is_undisturbed(decision: Decision) -> bool:
    return not decision.findings and decision.record == decision.info.record


def _needs_nothing(decision: Decision) -> bool:
    record, info = decision.record, decision.info
    pending = (
        record.step
        or record.shrunk
        or record.late
        or record.target
        or record.failback
        or record.defrag_cluster
        or info.in_transit
        or decision.permission.untouchable
        or decision.waits.unhealthy
        or not (info.generated or info.holder or decision.policy.spec.hands_off or info.workload.is_reserved)
    )
    return (
        info.steady and not pending and _is_undisturbed(decision) and +decision.split == Counter(info.counts)
    )


def _same_rules(was: Policy, now: Policy) -> bool:
    return was is now or (was.name, was.uid, was.spec.fingerprint) == (
        now.name,
        now.uid,
        now.spec.fingerprint,
    )


def _climate(cycle: Cycle) -> object:
    """All that eligibility depends on. Taints that evict do so by the clock."""
    return [
        (
            (name, cluster.labels, cluster.annotations, cluster.provider, cluster.region, cluster.zones),
            (cluster.taints, any(taint.effect == "NoExecute" for taint in cluster.taints) and cycle.now),
            (cluster.ready, cluster.deleted_at, cluster.kinds, cycle.stale.get(name)),
            (cycle.layout.members[name].source, cycle.layout.members[name].usage_problem),
        )
        for name, cluster in sorted(cycle.snapshot.clusters.items())
    ]
