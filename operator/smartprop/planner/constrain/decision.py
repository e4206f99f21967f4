"""One workload on its way through the phases. Each phase returns a new Decision."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from smartprop.api.policy import Policy
from smartprop.api.propagation import Division
from smartprop.api.record import PlacementRecord, Split
from smartprop.api.schema import MAX_INT32
from smartprop.api.status import QueueStatus
from smartprop.planner.constrain.eligibility import Eligibility
from smartprop.planner.constrain.gate import Permission, is_movable
from smartprop.planner.findings import Conditions, Finding, Reason, about
from smartprop.planner.observe.history import Stall
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.timing import Since
from smartprop.workloads.workload import Ref, Workload, portion_of


class Waits(NamedTuple):
    """What a workload that needs something carries into the next cycle."""

    rollouts: Since[Stall] = frozendict()
    # When it was first passed over for other new workloads of its policy.
    passed_over_at: float | None = None
    # It let another namespace's newcomers go first, which it does not do twice in a row.
    gave_way: bool = False
    # Released workloads that must have their pods before it is planned again, and since when it waits.
    behind: frozenset[Ref] = frozenset()
    behind_since: float | None = None
    rebalancing_since: float | None = None
    # The clusters in which it is unhealthy.
    unhealthy: Since[str] = frozendict()
    # The members of its new affinity group, which waits for more.
    gathering: Since[frozenset[Ref]] = frozendict()


NO_WAITS = Waits()


class Attempt(NamedTuple):
    """A move that was asked for in this cycle, and what stopped it, if anything did."""

    cause: str
    optional: bool
    obstacle: str


@dataclass(frozen=True, eq=False, kw_only=True, slots=True)
class Constraints:
    """What is settled before any replica is placed."""

    policy: Policy
    info: WorkloadInfo
    eligibility: Eligibility
    permission: Permission
    # Karmada runs the weights that we plan from, so the members' reports describe them.
    in_force: bool
    # By cluster: replicas that cannot start, those of them that the nodes had capacity for, and assumed
    # replicas that will find no node.
    unschedulable: Split
    refused: Split
    unmet: Split
    stuck_rollouts: frozenset[str] = frozenset()
    # The clusters in which it has been unhealthy for longer than spec.failover tolerates.
    failing: frozenset[str] = frozenset()
    # Its placement has changed since it last did, and spec.activationPreference is Lazy.
    dormant: bool = False
    # Replicas that may leave without stopping a pod, or because their cluster is lost.
    reassignable: Split = field(default_factory=dict)
    lost: frozenset[str] = frozenset()
    # The count has changed since our last write, and these replicas came of that. They are placed as new.
    scaled: bool = False
    added: Counter[str] = field(default_factory=Counter)
    # Its affinity group has several clusters, and each needs a replica of every member.
    in_each_cluster: bool = False
    earlier: Waits = NO_WAITS

    @property
    def ref(self) -> Ref:
        return self.info.ref

    @property
    def workload(self) -> Workload:
        return self.info.workload

    @property
    def frozen(self) -> bool:
        return self.permission.frozen

    @property
    def whole(self) -> bool:
        workload = self.workload
        return workload.indivisible or (workload.stateful and not self.policy.spec.stateful.divide)

    @property
    def spreads_by_default(self) -> bool:
        spec = self.policy.spec
        return spec.objective == "Balance" and not (self.whole or spec.placement.aggregated)

    @property
    def least_per_cluster(self) -> int:
        return self.policy.spec.placement.min_replicas_per_cluster or int(self.in_each_cluster)

    @property
    def banned(self) -> set[str]:
        """The clusters that it must leave."""
        return self.eligibility.drained if self.dormant else self.eligibility.banned

    @property
    def movable(self) -> bool:
        return is_movable(self.workload, self.policy)

    @property
    def surge(self) -> int:
        """How many replicas a step may start before it stops any. With none, the old ones stop first."""
        workload, portion = self.workload, self.policy.spec.moves.max_surge
        return portion_of(max(workload.replicas, 1), portion, round_up=True) if workload.may_run_twice else 0

    @property
    def recommended(self) -> Split:
        """The split that the status shows for a workload that is only advised on."""
        listed = (
            self.policy.listed.get((self.ref.kind, self.ref.name), {}) if self.permission.advisory else {}
        )
        split: Split = listed.get("split", {})
        return split

    @property
    def limit(self) -> int:
        return self.policy.spec.placement.max_replicas_per_cluster or MAX_INT32


@dataclass(frozen=True, eq=False, kw_only=True, slots=True)
class Decision(Constraints):
    split: Counter[str]
    record: PlacementRecord
    # What to write for the split, where the usual weights would not do.
    division: Division | None = None
    # Replicas of the split that have no capacity, and in the end the count of all that have none.
    waiting: Counter[str]
    unplaced: int = 0
    # Replicas that wait for a cluster to add nodes: those sent earlier, and those sent now.
    growing: Counter[str]
    overflowing: Counter[str] = field(default_factory=Counter)
    # Its place among the workloads that are released together, or that it has none yet.
    turn: int = 0
    waits_for_turn: bool = False
    attempt: Attempt | None = None
    queue: QueueStatus | None = None
    waits: Waits = NO_WAITS
    # For the status. No phase decides by them.
    findings: tuple[Finding, ...] = ()
    # Nothing has changed since a cycle in which it needed nothing, so the phases pass it by.
    cached: bool = False

    @property
    def home(self) -> Split:
        """For an indivisible workload, its cluster and its pods, whether or not any runs just now."""
        if not self.info.indivisible or (self.record.ended and self.record.taken_back):
            return {}
        weights = self.division.weights if self.division else self.info.weights
        return weights if self.workload.runs_to_completion else dict.fromkeys(weights, self.workload.replicas)

    def reporting(self, reason: Reason, message: str, conditions: Conditions = ("Ready",)) -> Self:
        return replace(self, findings=(*self.findings, about(self.ref, reason, message, conditions)))

    def recording(self, **changes: Any) -> Self:
        return replace(self, record=self.record.with_values(**changes))


# In order of namespace, kind and name.
type Decisions = Mapping[Ref, Decision]
