"""One request to the agent."""

from dataclasses import dataclass, field

from smartprop.agent.costs import COSTS, Costs
from smartprop.fleet.nodes import Demand, Ints


@dataclass(frozen=True, eq=False)
class Ask:
    """Place `count` more replicas."""

    demand: Demand
    count: int
    cap: Ints | None = None  # [clusters]: the most that the policy's rules allow in each
    whole: bool = False  # all in one cluster: the one that holds the most, if none holds all
    priority: int = 0
    costs: Costs = field(default_factory=lambda: COSTS)
