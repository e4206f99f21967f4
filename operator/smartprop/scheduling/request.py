"""One request to the agent."""

from dataclasses import dataclass, field

from smartprop.cluster.arrays import Bools, Ints
from smartprop.cluster.nodes import ReplicaRequirements
from smartprop.scheduling.scoring.costs import COSTS, Costs
from smartprop.scheduling.spread import Spread


@dataclass(frozen=True, eq=False)
class PlacementRequest:
    """Place `count` more replicas."""

    replica: ReplicaRequirements
    count: int
    cap: Ints | None = None  # [clusters]: the most that the policy's rules allow in each
    whole: bool = False  # all in one cluster: the one that holds the most, if none holds all
    priority: int = 0
    headroom: float = 0  # the share of each cluster's CPU and RAM to leave free
    # [clusters]: the most that each takes while another has capacity and the rules allow that one.
    soft_cap: Ints | None = None
    spread: Spread | None = None  # not for a whole workload
    # Alternatives in order, each [tiers, clusters]. A tier is used once those before it are full.
    groups: tuple[Bools, ...] = ()
    # For as few clusters as possible: those that it uses already, which are filled first.
    aggregated: Bools | None = None
    # For a whole workload with pods of several sorts, a request for each. `replica` is then as large as any.
    parts: tuple[PlacementRequest, ...] = ()
    costs: Costs = field(default_factory=lambda: COSTS)
