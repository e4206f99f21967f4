"""Whether a Job waits for quota, and not for nodes."""

from dataclasses import replace

import numpy as np

from smartprop.cluster.nodes import Nodes
from smartprop.scheduling.queue.capacity import holding_all
from smartprop.scheduling.request import PlacementRequest


def short_quotas(request: PlacementRequest, nodes: Nodes) -> dict[str, str]:
    """By cluster, the quota that is too small. Empty unless it stops the Job where nodes are free, or
    wherever they could be.
    """
    rules = request.replica.rules
    if not (rules and rules.charge):
        return {}
    unmetered, empty = _unmetered(request), replace(nodes, requested=np.zeros_like(nodes.requested))
    possible = holding_all(empty, unmetered)
    short = possible & ~holding_all(empty, request)
    blamed = short if (short == possible).all() else short & holding_all(nodes, unmetered)
    tightest = {
        nodes.clusters[each]: rules.charge.tightest(nodes.ledger, each)
        for each in np.flatnonzero(blamed).tolist()
    }
    return {
        name: f"ResourceQuota {quota.name} has too little {key} left"
        for name, (quota, key) in tightest.items()
    }


def _unmetered(request: PlacementRequest) -> PlacementRequest:
    rules = request.replica.rules
    replica = replace(request.replica, rules=rules and replace(rules, charge=None))
    return replace(request, replica=replica, parts=tuple(map(_unmetered, request.parts)))
