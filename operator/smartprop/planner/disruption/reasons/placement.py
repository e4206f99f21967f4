"""Replicas in a cluster that is drained or excluded, or beyond maxReplicasPerCluster."""

from collections import Counter

from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.reasons.request import MoveRequest, calm_caps
from smartprop.planner.findings import show_split
from smartprop.planner.observe.cycle import Cycle


def obey_placement(decision: Decision, cycle: Cycle) -> MoveRequest | None:
    # A workload that goes whole cannot shed what is over its limit.
    banned, sheds = decision.banned, not (decision.whole or decision.dormant)
    surplus = +Counter(
        {
            name: count if name in banned else (count - decision.limit) * sheds
            for name, count in decision.split.items()
            if cycle.is_ready(name)
        }
    )
    if not surplus:
        return None
    cause = f"move {show_split(surplus)}, which its placement no longer allows"
    return MoveRequest(cause, surplus, calm_caps(decision, cycle))
