"""The cluster for a Job that can start."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from smartprop.cluster.arrays import Floats
from smartprop.cluster.nodes import Nodes
from smartprop.scheduling.choice import choose
from smartprop.scheduling.queue.jobs import Waiting
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.table import Table

# Gives one of the clusters that the mask allows.
Picker = Callable[[Nodes, Waiting, list[int]], int]

# What a pod that takes twice as long as it could costs, in pods left without a node.
SLOWNESS_WEIGHT = 1.0


def by_prices(table: Table, speeds: Floats) -> Picker:
    """The agent's costs, and the time lost on a cluster that is slower than the fastest."""

    def slowness(options: Options, table: Table) -> Floats:
        lost = speeds[options.usable].max() / speeds - 1
        return np.outer(lost, np.arange(options.allowed.shape[1]))

    def pick(nodes: Nodes, job: Waiting, allowed: list[int]) -> int:
        # Every part fits these clusters, so the most numerous can stand for them all.
        main = max(job.request.parts, key=lambda part: part.count, default=job.request)
        count = max(main.count, 1)
        request = replace(
            main,
            groups=job.request.groups,
            count=count,
            cap=np.bincount(allowed, minlength=len(speeds)) * count,
            whole=True,
        )
        return int(choose(nodes, request, table, {**request.costs, slowness: SLOWNESS_WEIGHT}).argmax())

    return pick
