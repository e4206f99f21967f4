"""The world that the agent practises in: a likeness of the fleet, small enough to fill many times."""

from collections.abc import Callable, Sequence

import numpy as np

from smartprop.cluster.arrays import Bools, Floats, Ints
from smartprop.cluster.nodes import CPU, MEMORY, PODS, Nodes, ReplicaRequirements
from smartprop.scheduling.learning.mix import RuleSets
from smartprop.scheduling.model.fits import slots_in
from smartprop.scheduling.request import PlacementRequest

# Random workloads leave to keep the offered load under this share of the scarcest resource.
LOAD = 0.88
# These bound the work of one step, and the steps needed to fill the fleet.
_MOST_NODES, _LEAST_NODES, _MOST_CLUSTERS = 320, 48, 12
_MOST_REPLICAS, _MOST_RUNNING, _MOST_KINDS = 64, 250, 2000


class Episode:
    """Workloads drawn from the mix come and go. Their sizes, counts and admitted nodes are kept."""

    def __init__(self, nodes: Nodes, mix: Sequence[PlacementRequest]) -> None:
        sets = RuleSets.of(nodes, mix)
        requests, counts, rules_of = _sizes(nodes, mix, sets.of_workload)
        wanted = len(nodes.cluster_of) * _MOST_RUNNING / _running(nodes, requests, counts)
        self.nodes, admitted = _sample(nodes, sets.admitted, int(np.clip(wanted, _LEAST_NODES, _MOST_NODES)))
        # Where pods are tiny, several workloads arrive as one.
        counts = counts * max(_running(self.nodes, requests, counts) / _MOST_RUNNING, 1)
        capacity = (slots_in(self.nodes.free[:, None], requests[..., None]) * admitted[rules_of]).sum(axis=1)
        self.requests = requests[:, capacity > 0]
        self.counts: Ints = (
            np.minimum(counts, capacity).clip(1, _MOST_REPLICAS).astype(np.int64)[capacity > 0]
        )
        self.rule_sets = RuleSets(sets.rules, admitted, rules_of[capacity > 0])
        self._limits = [None, *np.where(admitted[1:], np.inf, 0)]
        self._allowance = LOAD * self.nodes.free.sum(axis=1)
        self._live: list[tuple[PlacementRequest, Ints]] = []

    def step(
        self, place: Callable[[Nodes, PlacementRequest, np.random.Generator], Ints], rng: np.random.Generator
    ) -> None:
        drawn = rng.integers(len(self.counts))
        limit = self._limits[self.rule_sets.of_workload[drawn]]
        request = PlacementRequest(
            ReplicaRequirements(self.requests[:, drawn, None], node_limit=limit), int(self.counts[drawn])
        )
        self._allowance -= _offered(request)
        while self._live and (self._allowance < 0).any():
            leaving, per_node = self._live.pop(rng.integers(len(self._live)))
            self._allowance += _offered(leaving)
            self.nodes = self.nodes.with_pods(leaving.replica, -per_node)
        per_node = place(self.nodes, request, rng)
        self._live.append((request, per_node))
        self.nodes = self.nodes.with_pods(request.replica, per_node)


def _offered(request: PlacementRequest) -> Floats:
    return request.replica.size[:, 0] * request.count


def _sizes(nodes: Nodes, mix: Sequence[PlacementRequest], rules_of: Ints) -> tuple[Floats, Floats, Ints]:
    """Requests, counts and sets of rules, sorted so that the order of the mix does not matter."""
    rows = [
        (*request.replica.size.max(axis=1), min(request.count, _MOST_REPLICAS), rules)
        for request, rules in zip(mix, rules_of, strict=True)
        if request.count > 0
    ]
    columns = np.array(sorted(rows), dtype=np.float64).reshape(-1, len(nodes.resources) + 2).T
    columns = columns[:, _evenly(len(rows), _MOST_KINDS)]
    return columns[:-2], columns[-2], columns[-1].astype(np.int64)


def _running(nodes: Nodes, requests: Floats, counts: Floats) -> float:
    """How many workloads of the mix fill the scarcest resource that the fleet has."""
    free, mean = nodes.free.sum(axis=1), requests @ counts / max(len(counts), 1)
    shared = (free > 0) & (mean > 0)
    return float((free[shared] / mean[shared]).min()) if shared.any() else 1.0


def _sample(nodes: Nodes, admitted: Bools, size: int) -> tuple[Nodes, Bools]:
    """Nodes taken evenly from every shape, in clusters that each stand for some with like nodes."""
    group = _groups(nodes, admitted)[nodes.cluster_of]
    by_shape = np.lexsort(
        (group, *admitted, *nodes.allocatable[[MEMORY, CPU]], *nodes.allocatable[PODS + 1 :])
    )
    kept = _with_scarce_nodes(by_shape[_evenly(len(by_shape), size)], admitted)
    kept = kept[np.argsort(group[kept], kind="stable")]
    groups, first, cluster_of = np.unique(group[kept], return_index=True, return_inverse=True)
    scoring = nodes.scoring and nodes.scoring.of_clusters(nodes.cluster_of[kept[first]])
    allocatable, requested = nodes.allocatable.take(kept, axis=1), nodes.requested.take(kept, axis=1)
    names, excess = tuple(map(str, groups)), np.zeros((PODS, len(groups)))
    sample = Nodes(names, nodes.resources, cluster_of, allocatable, requested, excess, scoring=scoring)
    return sample, admitted[:, kept]


def _with_scarce_nodes(kept: Ints, admitted: Bools) -> Ints:
    """An even sample misses the very nodes that most need saving, so each set of rules keeps one."""
    missed = admitted[admitted.any(axis=1) & ~admitted[:, kept].any(axis=1)]
    return np.union1d(kept, missed.argmax(axis=1))


def _groups(nodes: Nodes, admitted: Bools) -> Ints:
    sizes = np.maximum(np.bincount(nodes.cluster_of, minlength=len(nodes.clusters)), 1)
    means = [
        nodes.per_cluster(row) / sizes for row in (*nodes.allocatable[[MEMORY, CPU]], admitted.sum(axis=0))
    ]
    order: Ints = np.lexsort([*means, nodes.scoring.packs] if nodes.scoring else means)
    return np.argsort(order) * _MOST_CLUSTERS // max(len(order), 1)


def _evenly(length: int, most: int) -> Ints:
    taken = min(length, most)
    return (2 * np.arange(taken) + 1) * length // max(2 * taken, 1)
