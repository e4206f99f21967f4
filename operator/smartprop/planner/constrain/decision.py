"""One selected workload on its way through the phases."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from smartprop.api.policy import Policy
from smartprop.api.propagation import companion_key
from smartprop.api.record import PlacementRecord, Split
from smartprop.api.schema import MAX_INT32
from smartprop.api.status import ConditionType, QueueStatus
from smartprop.cluster.nodes import Ints
from smartprop.planner.constrain.eligibility import Eligibility
from smartprop.planner.findings import Finding, Reason
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.suitability import suitability_costs
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.scheduling.mask import limits
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.spread import Spread
from smartprop.workloads.workload import Workload


@dataclass(eq=False)
class Decision:
    policy: Policy
    info: WorkloadInfo
    eligibility: Eligibility
    split: Counter[str]
    record: PlacementRecord
    findings: list[Finding] = field(default_factory=list)
    # The split may not change; its policy may not be written at all.
    frozen: bool = False
    untouchable: bool = False
    # Replicas that may leave without stopping a pod, or because their cluster is lost.
    reassignable: Split = field(default_factory=dict)
    lost: set[str] = field(default_factory=set)
    unplaced: int = 0
    # Replicas that wait for a cluster to add nodes: those sent earlier, and those sent now.
    growing: Counter[str] = field(default_factory=Counter)
    overflowing: Counter[str] = field(default_factory=Counter)
    turn: int = 0
    # Nothing has changed since a cycle in which it needed nothing, so the phases pass it by.
    resting: bool = False
    queue: QueueStatus | None = None

    @property
    def workload(self) -> Workload:
        return self.info.workload

    @property
    def recommending(self) -> bool:
        return self.policy.spec.mode == "Recommend"

    @property
    def whole(self) -> bool:
        return bool(self.info.job) or (self.workload.stateful and not self.policy.spec.stateful.divide)

    @property
    def movable(self) -> bool:
        return not self.info.job and (not self.workload.stateful or self.policy.spec.stateful.move)

    @property
    def limit(self) -> int:
        return self.policy.spec.placement.max_replicas_per_cluster or MAX_INT32

    @property
    def in_force(self) -> bool:
        """Karmada runs our weights, so the members' reports describe them."""
        info, binding = self.info, self.info.binding
        if not binding or not info.settled or not binding.dispatched:
            return False
        # A hold that outlasts its step is about to be lifted.
        if info.held and not info.record.step:
            return False
        return self.recommending or (info.ours_stand and binding.weights == info.weights)

    def report(
        self, reason: Reason, message: str, conditions: tuple[ConditionType, ...] = ("Ready",)
    ) -> None:
        self.findings.append(Finding(reason, f"{self.info.ref} {message}", conditions))

    def remember(self, **changes: Any) -> None:
        self.record = self.record.model_copy(update=changes)

    def avoid(self, clusters: list[str], until: float) -> None:
        self.remember(avoid=self.record.avoid | dict.fromkeys(clusters, until))

    def refusal(self, cycle: Cycle) -> str:
        """Why the control plane does not take this workload's writes, if it does not."""
        refusals = cycle.snapshot.refusals
        return refusals.get(self.workload.generated_key) or refusals.get(companion_key(self.policy), "")

    def obstacle(self, cluster: str, cycle: Cycle) -> str:
        """Why a cluster gets no more replicas, whatever its room."""
        info = self.info
        if cluster in self.eligibility.closed:
            return self.eligibility.closed[cluster]
        # A printed plan takes a resized workload for a new one.
        pinned = cycle.settings.printed and not (self.movable or info.job or info.counts)
        if pinned and cluster not in info.pods and info.pods.keys() & self.eligibility.allowed:
            return "without its volumes"
        # Summaries are for a workload that has nowhere else to start.
        if cluster in cycle.stale and (info.counts or any(map(cycle.sees, self.eligibility.open))):
            return "no trusted metrics"
        if info.binding and cluster in info.binding.evicting:
            return "Karmada is evicting the workload"
        # A new count rescales both ReplicaSets, which can stop old pods. Only an outage is worth that.
        if info.report(cluster).rolling and info.counts and not self.lost:
            return "in the middle of a rollout"
        if info.report(cluster).rejected:
            return "refusing the workload; see its ResourceBinding"
        if cluster in info.refused or self.record.avoid.get(cluster, 0) > cycle.now:
            return "replicas do not start there; see the pods' events, and any quota"
        owner, priority = cycle.kept.get(cluster, (info.ref, 0))
        yields = owner != info.ref and self.policy.spec.priority <= priority and not self.lost
        if yields and not cycle.kept.keys() >= set(self.eligibility.open):
            return "keeping its free room for a workload that waits, for some minutes"
        return f"at maxReplicasPerCluster, {self.limit}" if self.split[cluster] >= self.limit else ""

    def caps(self, cycle: Cycle) -> Split:
        """How many more replicas the rules allow in each cluster."""
        return {
            name: self.limit - self.split[name]
            for name in self.eligibility.allowed
            if not self.obstacle(name, cycle) and name not in self.info.blocked
        }

    def request(
        self, count: int, caps: Split, cycle: Cycle, staying: Split | None = None
    ) -> PlacementRequest:
        """`staying` is what these replicas join: by default, the split less its loose replicas."""
        spec = self.policy.spec
        rebalances = spec.rebalance.enabled and self.movable and self.workload.replicas > 1
        kept = cycle.layout.per_cluster(
            self.split - Counter(self.reassignable) if staying is None else staying
        )
        request = PlacementRequest(
            cycle.replica(self.info),
            count,
            cycle.layout.per_cluster(caps),
            whole=self.whole,
            priority=self.policy.spec.priority,
            costs={
                **cycle.objectives.costs(spec.objective, movable=rebalances),
                **suitability_costs(self.info, cycle),
                **cycle.profiles.costs(self.policy.spec),
            },
            headroom=(self.policy.spec.placement.headroom_percent or 0) / 100,
            spread=self.spread(kept),
        )
        if not self.eligibility.grouped:
            return request
        fixed = limits(cycle.nodes, request)
        grown = (fixed + cycle.autoscaling.capacity(self.info)).clip(0, request.cap)
        return replace(request, groups=self.eligibility.groups_for(kept, fixed, grown, count))

    def spread(self, staying: Ints) -> Spread | None:
        groupings, least = self.eligibility.groupings, self.policy.spec.placement.min_replicas_per_cluster
        return (
            Spread(tuple(groupings), least or 0, staying) if (groupings or least) and not self.whole else None
        )
