"""The world that the agent practises in: a likeness of the fleet, small enough to fill many times."""

from collections.abc import Callable, Sequence

import numpy as np

from smartprop.agent.ask import Ask
from smartprop.fleet.nodes import CPU, MEMORY, PODS, Demand, Floats, Ints, Nodes
from smartprop.simulator.scheduler import slots_in

# Random workloads leave to keep the offered load under this share of the scarcest resource.
LOAD = 0.88
# These bound the work of one step, and the steps needed to fill the fleet.
_MOST_NODES, _LEAST_NODES, _MOST_CLUSTERS = 320, 48, 12
_MOST_REPLICAS, _MOST_RUNNING, _MOST_KINDS = 64, 250, 2000


class Episode:
    """Workloads drawn from the mix come and go. Their sizes and counts are kept, their rules are not."""

    def __init__(self, nodes: Nodes, mix: Sequence[Ask]) -> None:
        requests, counts = _sizes(nodes, mix)
        wanted = len(nodes.cluster_of) * _MOST_RUNNING / _running(nodes, requests, counts)
        self.nodes = _sample(nodes, int(np.clip(wanted, _LEAST_NODES, _MOST_NODES)))
        # Where pods are tiny, several workloads arrive as one.
        counts = counts * max(_running(self.nodes, requests, counts) / _MOST_RUNNING, 1)
        room = slots_in(self.nodes.free[:, None], requests[..., None]).sum(axis=1)
        self.requests = requests[:, room > 0]
        self.counts: Ints = np.minimum(counts, room).clip(1, _MOST_REPLICAS).astype(np.int64)[room > 0]
        self._allowance = LOAD * self.nodes.free.sum(axis=1)
        self._live: list[tuple[Ask, Ints]] = []

    def step(
        self, place: Callable[[Nodes, Ask, np.random.Generator], Ints], rng: np.random.Generator
    ) -> None:
        drawn = rng.integers(len(self.counts))
        ask = Ask(Demand(self.requests[:, drawn, None]), int(self.counts[drawn]))
        self._allowance -= _offered(ask)
        while self._live and (self._allowance < 0).any():
            leaving, per_node = self._live.pop(rng.integers(len(self._live)))
            self._allowance += _offered(leaving)
            self.nodes = self.nodes.with_pods(leaving.demand, -per_node)
        per_node = place(self.nodes, ask, rng)
        self._live.append((ask, per_node))
        self.nodes = self.nodes.with_pods(ask.demand, per_node)


def _offered(ask: Ask) -> Floats:
    return ask.demand.request[:, 0] * ask.count


def _sizes(nodes: Nodes, mix: Sequence[Ask]) -> tuple[Floats, Floats]:
    """Requests and counts, sorted so that the order of the mix does not matter."""
    rows = [(*ask.demand.request.max(axis=1), min(ask.count, _MOST_REPLICAS)) for ask in mix if ask.count > 0]
    columns = np.array(sorted(rows), dtype=np.float64).reshape(-1, len(nodes.resources) + 1).T
    columns = columns[:, _evenly(len(rows), _MOST_KINDS)]
    return columns[:-1], columns[-1]


def _running(nodes: Nodes, requests: Floats, counts: Floats) -> float:
    """How many workloads of the mix fill the scarcest resource that the fleet has."""
    free, mean = nodes.free.sum(axis=1), requests @ counts / max(len(counts), 1)
    shared = (free > 0) & (mean > 0)
    return float((free[shared] / mean[shared]).min()) if shared.any() else 1.0


def _sample(nodes: Nodes, size: int) -> Nodes:
    """Nodes taken evenly from every shape, in clusters that each stand for some with like nodes."""
    group = _groups(nodes)[nodes.cluster_of]
    by_shape = np.lexsort((group, *nodes.allocatable[[MEMORY, CPU]], *nodes.allocatable[PODS + 1 :]))
    kept = np.sort(by_shape[_evenly(len(by_shape), size)])
    kept = kept[np.argsort(group[kept], kind="stable")]
    groups, cluster_of = np.unique(group[kept], return_inverse=True)
    allocatable, requested = nodes.allocatable.take(kept, axis=1), nodes.requested.take(kept, axis=1)
    names, excess = tuple(map(str, groups)), np.zeros((PODS, len(groups)))
    return Nodes(names, nodes.resources, cluster_of, allocatable, requested, excess)


def _groups(nodes: Nodes) -> Ints:
    sizes = np.maximum(np.bincount(nodes.cluster_of, minlength=len(nodes.clusters)), 1)
    order = np.lexsort([nodes.per_cluster(nodes.allocatable[row]) / sizes for row in (MEMORY, CPU)])
    return np.argsort(order) * _MOST_CLUSTERS // max(len(order), 1)


def _evenly(length: int, most: int) -> Ints:
    taken = min(length, most)
    return (2 * np.arange(taken) + 1) * length // max(2 * taken, 1)
