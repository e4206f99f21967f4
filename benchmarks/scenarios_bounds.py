"""What bounds the agent: the same table with no spread, less weight on balance, or the choice of nodes.

python -m benchmarks.scenarios_bounds SCENARIO... | python -m benchmarks.scenarios_ratios
"""

import json
import sys
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np

from benchmarks.scenarios_ratios import BASELINE, FIGURES
from smartprop.scheduling.choice import choose
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.balance import balance
from smartprop.scheduling.scoring.costs import COSTS
from smartprop.scheduling.scoring.scarcity import scarcity
from smartprop.simulate.contest import Contest, choosing
from smartprop.simulate.replay import replay, score
from smartprop.simulate.scenarios import read_scenario


def unspread(table):
    return lambda nodes, replica, replicas, uid: choose(nodes, PlacementRequest(replica, replicas), table)


def runs(contest):
    nodes, events, table = contest.scenario.nodes, contest.scenario.events, contest.tables[-1]
    yield BASELINE, score(replay(nodes, events, contest.strategy(BASELINE)))
    yield "agent", score(replay(nodes, events, choosing(table)))
    yield "no default spread", score(replay(nodes, events, unspread(table)))
    for factor in (0.5, 0.25, 0):
        costs = {**COSTS, balance: COSTS[balance] * factor}
        yield f"balance x {factor}", score(replay(nodes, events, choosing(table, costs)))
    # With a cluster for each node, a split is a choice of nodes. Its imbalance would be another measure.
    count = len(nodes.cluster_of)
    names, excess = tuple(map(str, range(count))), np.zeros((2, count))
    apart = replace(nodes, clusters=names, cluster_of=np.arange(count), excess=excess)
    yield (
        "picks nodes",
        replace(score(replay(apart, events, choosing(table, {scarcity: 1}))), imbalance_pp=np.nan),
    )


if __name__ == "__main__":
    contests = (Contest(read_scenario(Path(name)), seed=0) for name in sys.argv[1:])
    rows = [
        {
            "scenario": contest.scenario.name,
            "strategy": name,
            **dict(zip(FIGURES, astuple(result), strict=True)),
        }
        for contest in contests
        for name, result in runs(contest)
    ]
    print(json.dumps(rows))
