"""Trains a table from a fleet and its mix of workloads, with a fixed amount of work."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from smartprop.cluster.nodes import Nodes
from smartprop.scheduling.learning.episodes import Episode
from smartprop.scheduling.learning.q_learning import Learner
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.costs import COSTS, Costs
from smartprop.scheduling.scoring.table import Table

ROUNDS, ARRIVALS_PER_ROUND = 6, 200


def train(nodes: Nodes, mix: Sequence[PlacementRequest], seed: int = 0) -> Table:
    """`nodes.requested` holds only the load that is not in the mix. A table with rules must be `matched`."""
    return list(tables_by_round(nodes, mix, seed))[-1]


def tables_by_round(
    nodes: Nodes, mix: Sequence[PlacementRequest], seed: int, costs: Costs = COSTS
) -> Iterator[Table]:
    """The empty table, then the table after each round."""
    yield Table.empty()
    if not len(nodes.cluster_of):
        return
    episode = Episode(nodes, mix)
    if not len(episode.counts):
        return
    learner = Learner(episode.nodes, episode.requests, episode.counts, costs, episode.rule_sets)
    rng = np.random.default_rng(seed)
    for _ in range(ROUNDS):
        for _ in range(ARRIVALS_PER_ROUND):
            episode.step(learner.act, rng)
        learner.replay()
        yield replace(learner.table, admitted=None)
