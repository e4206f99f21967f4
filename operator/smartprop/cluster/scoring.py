"""How each cluster's kube-scheduler scores nodes."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

import numpy as np

from smartprop.cluster.arrays import Bools, Ints

ANNOTATION = "smartprop.io/scoring-strategy"
ScoringStrategy = Literal["LeastAllocated", "MostAllocated"]
STRATEGIES: tuple[ScoringStrategy, ...] = get_args(ScoringStrategy)


class Scheduler(NamedTuple):
    strategy: ScoringStrategy = "LeastAllocated"
    # BalancedAllocation scores how much a pod improves a node's balance, and not the balance that it leaves.
    scores_improvement: bool = False


class Scoring(NamedTuple):
    """The same for a fleet. Both are [clusters]."""

    packs: Bools
    scores_improvement: Bools

    @classmethod
    def of(cls, schedulers: Iterable[Scheduler]) -> Scoring | None:
        """None if all have the defaults."""
        flags = [(each.strategy == "MostAllocated", each.scores_improvement) for each in schedulers]
        return cls(*np.array(flags).T) if any(map(any, flags)) else None

    def of_clusters(self, clusters: Ints) -> Scoring:
        return Scoring(self.packs[clusters], self.scores_improvement[clusters])
