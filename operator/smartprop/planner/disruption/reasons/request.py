"""What a reason to move asks for. It changes nothing itself."""

from collections import Counter
from dataclasses import dataclass

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import caps_of
from smartprop.planner.findings import show_split
from smartprop.planner.observe.cycle import Cycle


@dataclass(frozen=True)
class MoveRequest:
    # Completes "takes steps to" and "cannot".
    cause: str
    # How many replicas should leave each cluster, and the most that each other one may take.
    surplus: Split
    caps: Split
    # Where a rebalance is heading. A workload is Ready during one, since it could do without.
    target: Split | None = None
    # It does not queue behind other workloads' moves.
    urgent: bool = False


def toward(target: Split, decision: Decision, cycle: Cycle) -> MoveRequest:
    wanted = Counter(target) - decision.split
    caps = {name: min(cap, wanted[name]) for name, cap in calm_caps(decision, cycle).items()}
    return MoveRequest(
        f"rebalance toward {show_split(target)}", decision.split - Counter(target), caps, target
    )


def calm_caps(decision: Decision, cycle: Cycle) -> Split:
    """Even during an outage: a step into a rollout could not be undone safely."""
    caps = caps_of(decision, cycle)
    return {name: cap for name, cap in caps.items() if not decision.info.report(name).rolling}
