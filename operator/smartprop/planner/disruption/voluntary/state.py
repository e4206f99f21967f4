"""What the disruption queue keeps between cycles. After a restart the optimiser finds it all again."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from smartprop.cluster.proposal import Proposal
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.readiness import is_stepping
from smartprop.planner.disruption.voluntary.defragmentation import Defragmentation, kept_clusters
from smartprop.planner.disruption.voluntary.stabilization import Shifts, Windows
from smartprop.planner.observe.cycle import Cycle, Disruptions
from smartprop.workloads.workload import Ref

# Everyone else waits while a workload rebalances, so it has these many seconds.
LONGEST_TURN = 1800


class Scope(Enum):
    """What a cycle asks the optimiser to search for."""

    DEFRAGMENTATION = auto()
    EVERYTHING = auto()


@dataclass(frozen=True)
class Command:
    """The shifts that are left of a proposal. The first is under way, or is about to be."""

    shifts: Shifts
    deadline: float
    # When the first became the first.
    started_at: float
    defragmentation: Defragmentation | None = None


@dataclass(frozen=True)
class QueueState:
    command: Command | None = None
    windows: Windows = field(default_factory=Windows)
    # Each proposal is considered once.
    considered: tuple[Proposal, ...] = ()
    # Workloads that were dropped from a command, and until when they are not searched.
    backoffs: Mapping[Ref, float] = frozendict()
    # When a search was last due, and the replicas that waited for capacity then.
    searched_at: float | None = None
    searched_for: Mapping[Ref, int] = frozendict()
    search: Scope | None = None
    # The workloads at the last search, and until when they count as coming and going.
    population: frozenset[Ref] | None = None
    churning_until: float = 0
    # The last search that also looked at the pods to come.
    anticipated_at: float = 0

    @property
    def defragmenting(self) -> Ref | None:
        command = self.command
        return command.shifts[0].ref if command and command.defragmentation and command.shifts else None


def with_turn(decision: Decision, cycle: Cycle) -> Decision:
    """A rebalance has the fleet's one turn until the source stops showing the pods that it left behind."""
    info, record = decision.info, decision.record
    leaving = not record.step and record.rebalance_after > cycle.now and any(map(info.shrinks, info.pods))
    if not (record.target or leaving) or not decision.permission.enforced:
        return decision
    since = decision.earlier.rebalancing_since or cycle.now
    return replace(decision, waits=decision.waits._replace(rebalancing_since=since))


def disruptions_in(decisions: Collection[Decision], queue: QueueState, now: float) -> Disruptions:
    turns = (each.waits.rebalancing_since for each in decisions if not each.permission.refused)
    return Disruptions(
        steps=sum(map(is_stepping, decisions)),
        stops=sum(each.record.step.kind == "stop" for each in decisions if each.record.step),
        rebalancing=any(since and now - since < LONGEST_TURN for since in turns),
        kept=kept_clusters(decisions, now),
        defragmenting=queue.defragmenting,
        backed_off=queue.backoffs,
    )
