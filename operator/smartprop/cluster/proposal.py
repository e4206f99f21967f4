"""What the optimiser found in an earlier snapshot. The planner checks it again before it acts."""

from dataclasses import dataclass

from smartprop.api.record import Split
from smartprop.workloads.workload import Ref


@dataclass(frozen=True)
class Shift:
    ref: Ref
    before: Split
    after: Split


@dataclass(frozen=True)
class Beneficiary:
    """Replicas of a waiting workload that will fit in a cluster once the shifts are done."""

    ref: Ref
    cluster: str
    replicas: int


@dataclass(frozen=True, eq=False)
class Proposal:
    """Shifts in the order to make them: for a workload that waits, or else for their objective."""

    shifts: tuple[Shift, ...]
    beneficiary: Beneficiary | None = None
    # In points of the objective.
    gain: float = 0
    # Of policies in Recommend mode, so only shown.
    recommended: bool = False
