"""One selected workload on its way through the phases."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from smartprop.api.policy import Policy
from smartprop.api.propagation import companion_key
from smartprop.api.record import Memory, Split
from smartprop.api.schema import MAX_INT32
from smartprop.api.status import ConditionType, QueueStatus
from smartprop.cluster.nodes import Ints
from smartprop.planner.constrain.eligibility import Eligibility
from smartprop.planner.findings import Finding, Reason
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.suitability import suitability_costs
from smartprop.planner.observe.workloads import Presence
from smartprop.scheduling.mask import limits
from smartprop.scheduling.request import Ask
from smartprop.scheduling.spread import Spread
from smartprop.workloads.workload import Workload


@dataclass(eq=False)
class Case:
    policy: Policy
    presence: Presence
    eligibility: Eligibility
    split: Counter[str]
    memory: Memory
    findings: list[Finding] = field(default_factory=list)
    # The split may not change; its policy may not be written at all.
    frozen: bool = False
    untouchable: bool = False
    # Replicas that may leave without stopping a pod, or because their cluster is lost.
    loose: Split = field(default_factory=dict)
    lost: set[str] = field(default_factory=set)
    unplaced: int = 0
    # Replicas that wait for a cluster to add nodes: those sent earlier, and those sent now.
    growing: Counter[str] = field(default_factory=Counter)
    spilled: Counter[str] = field(default_factory=Counter)
    turn: int = 0
    # Nothing has changed since a cycle in which it needed nothing, so the phases pass it by.
    resting: bool = False
    queue: QueueStatus | None = None

    @property
    def workload(self) -> Workload:
        return self.presence.workload

    @property
    def recommending(self) -> bool:
        return self.policy.spec.mode == "Recommend"

    @property
    def whole(self) -> bool:
        return bool(self.presence.job) or (self.workload.stateful and not self.policy.spec.stateful.divide)

    @property
    def movable(self) -> bool:
        return not self.presence.job and (not self.workload.stateful or self.policy.spec.stateful.move)

    @property
    def limit(self) -> int:
        return self.policy.spec.placement.max_replicas_per_cluster or MAX_INT32

    @property
    def in_force(self) -> bool:
        """Karmada runs our weights, so the members' reports describe them."""
        presence, binding = self.presence, self.presence.binding
        if not binding or not presence.settled or not binding.dispatched:
            return False
        # A hold that outlasts its step is about to be lifted.
        if presence.held and not presence.memory.step:
            return False
        return self.recommending or (presence.ours_stand and binding.weights == presence.weights)

    def report(
        self, reason: Reason, message: str, conditions: tuple[ConditionType, ...] = ("Ready",)
    ) -> None:
        self.findings.append(Finding(reason, f"{self.presence.ref} {message}", conditions))

    def remember(self, **changes: Any) -> None:
        self.memory = self.memory.model_copy(update=changes)

    def avoid(self, clusters: list[str], until: float) -> None:
        self.remember(avoid=self.memory.avoid | dict.fromkeys(clusters, until))

    def refusal(self, cycle: Cycle) -> str:
        """Why the control plane does not take this workload's writes, if it does not."""
        refusals = cycle.snapshot.refusals
        return refusals.get(self.workload.generated_key) or refusals.get(companion_key(self.policy), "")

    def obstacle(self, cluster: str, cycle: Cycle) -> str:
        """Why a cluster gets no more replicas, whatever its room."""
        presence = self.presence
        if cluster in self.eligibility.closed:
            return self.eligibility.closed[cluster]
        # A printed plan takes a resized workload for a new one.
        pinned = cycle.settings.printed and not (self.movable or presence.job or presence.counts)
        if pinned and cluster not in presence.pods and presence.pods.keys() & self.eligibility.allowed:
            return "without its volumes"
        # Summaries are for a workload that has nowhere else to start.
        if cluster in cycle.doubts and (presence.counts or any(map(cycle.sees, self.eligibility.open))):
            return "no trusted metrics"
        if presence.binding and cluster in presence.binding.evicting:
            return "Karmada is evicting the workload"
        # A new count rescales both ReplicaSets, which can stop old pods. Only an outage is worth that.
        if presence.report(cluster).rolling and presence.counts and not self.lost:
            return "in the middle of a rollout"
        if presence.report(cluster).rejected:
            return "refusing the workload; see its ResourceBinding"
        if cluster in presence.refused or self.memory.avoid.get(cluster, 0) > cycle.now:
            return "replicas do not start there; see the pods' events, and any quota"
        owner, priority = cycle.kept.get(cluster, (presence.ref, 0))
        yields = owner != presence.ref and self.policy.spec.priority <= priority and not self.lost
        if yields and not cycle.kept.keys() >= set(self.eligibility.open):
            return "keeping its free room for a workload that waits, for some minutes"
        return f"at maxReplicasPerCluster, {self.limit}" if self.split[cluster] >= self.limit else ""

    def caps(self, cycle: Cycle) -> Split:
        """How many more replicas the rules allow in each cluster."""
        return {
            name: self.limit - self.split[name]
            for name in self.eligibility.allowed
            if not self.obstacle(name, cycle) and name not in self.presence.blocked
        }

    def ask(self, count: int, caps: Split, cycle: Cycle, staying: Split | None = None) -> Ask:
        """`staying` is what these replicas join: by default, the split less its loose replicas."""
        spec = self.policy.spec
        rebalances = spec.rebalance.enabled and self.movable and self.workload.replicas > 1
        kept = cycle.layout.per_cluster(self.split - Counter(self.loose) if staying is None else staying)
        ask = Ask(
            cycle.demand(self.presence),
            count,
            cycle.layout.per_cluster(caps),
            whole=self.whole,
            priority=self.policy.spec.priority,
            costs={
                **cycle.objectives.costs(spec.objective, movable=rebalances),
                **suitability_costs(self.presence, cycle),
                **cycle.profiles.costs(self.policy.spec),
            },
            headroom=(self.policy.spec.placement.headroom_percent or 0) / 100,
            spread=self.spread(kept),
        )
        if not self.eligibility.grouped:
            return ask
        fixed = limits(cycle.nodes, ask)
        grown = (fixed + cycle.growth.room(self.presence)).clip(0, ask.cap)
        return replace(ask, groups=self.eligibility.groups_for(kept, fixed, grown, count))

    def spread(self, staying: Ints) -> Spread | None:
        groupings, least = self.eligibility.groupings, self.policy.spec.placement.min_replicas_per_cluster
        return (
            Spread(tuple(groupings), least or 0, staying) if (groupings or least) and not self.whole else None
        )
