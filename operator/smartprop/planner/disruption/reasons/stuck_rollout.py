"""A rollout whose new pods have no capacity beside the old ones."""

from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.reasons.request import MoveRequest, calm_caps
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import capacity_by_name, without


def unstick_rollout(decision: Decision, cycle: Cycle) -> MoveRequest | None:
    if not (stuck := [name for name in decision.split if name in decision.stuck_rollouts]):
        return None
    emptied = without(cycle.layout.nodes, cycle.layout, [decision.info.pods])
    holds = capacity_by_name(emptied, cycle.layout, cycle.requirements(decision.info))
    # Where all the new pods would fit, one replica less is enough to make room for the surge.
    surplus = {name: max(decision.split[name] - holds.get(name, 0), 1) for name in stuck}
    cause = f"make room for its rollout in {', '.join(stuck)}"
    return MoveRequest(cause, surplus, calm_caps(decision, cycle), urgent=True)
