"""Karmada's own ways to split a new workload."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from smartprop.cluster.nodes import BASE_RESOURCES, CPU, MEMORY, PODS, Demand, Floats, Ints, Nodes
from smartprop.scheduling.model.division import divide
from smartprop.scheduling.model.kube_scheduler import node_slots, slots_in

# Gives replicas per cluster, from the fleet, one replica, their number and the workload's UID.
Strategy = Callable[[Nodes, Demand, int, str], Ints]

# The lower bounds of Karmada's default resource grades, in millicores and bytes.
_GRADE_CPU = np.array([0, 1, 2, 4, 8, 16, 32, 64, 128]) * 1000.0
_GRADE_MEMORY = np.array([0, 4, 16, 32, 64, 128, 256, 512, 1024]) * 2.0**30
_GRADE_PODS = 110.0


def by_weights(nodes: Nodes, weights: Floats, replicas: int, uid: str) -> Ints:
    split = divide(replicas, dict(zip(nodes.clusters, map(int, weights), strict=True)), uid)
    return np.array([split.get(name, 0) for name in nodes.clusters], dtype=np.int64)


def equal(nodes: Nodes, demand: Demand, replicas: int, uid: str) -> Ints:
    return by_weights(nodes, np.ones(len(nodes.clusters)), replicas, uid)


def static(nodes: Nodes, demand: Demand, replicas: int, uid: str) -> Ints:
    return by_weights(nodes, nodes.per_cluster(nodes.allocatable[CPU]), replicas, uid)


def dynamic(nodes: Nodes, demand: Demand, replicas: int, uid: str) -> Ints:
    """Stock dynamic weights. Real Karmada refuses a GPU pod; here it gets cluster totals, which is kinder."""
    extended = demand.request[len(BASE_RESOURCES) :].any()
    estimate = room_by_totals if extended else _room_by_grades
    return _all_or_nothing(nodes, estimate(nodes, demand), replicas, uid)


def summary(nodes: Nodes, demand: Demand, replicas: int, uid: str) -> Ints:
    return _all_or_nothing(nodes, room_by_totals(nodes, demand), replicas, uid)


def estimator(nodes: Nodes, demand: Demand, replicas: int, uid: str) -> Ints:
    return _all_or_nothing(nodes, _room_by_nodes(nodes, demand), replicas, uid)


def aggregated(nodes: Nodes, demand: Demand, replicas: int, uid: str) -> Ints:
    """The fewest clusters that hold the workload, roomiest first."""
    room = _room_by_nodes(nodes, demand)
    order = np.argsort(-room, kind="stable")
    room[order[room[order].cumsum() - room[order] >= replicas]] = 0
    return _all_or_nothing(nodes, room, replicas, uid)


def _room_by_nodes(nodes: Nodes, demand: Demand) -> Floats:
    """Karmada's estimator knows no rules between pods."""
    return nodes.per_cluster(node_slots(nodes, replace(demand, rules=None)))


def room_by_totals(nodes: Nodes, demand: Demand) -> Floats:
    """Room as if each cluster were one big node."""
    return slots_in(nodes.per_cluster(nodes.free), _template(demand))


def _room_by_grades(nodes: Nodes, demand: Demand) -> Floats:
    """Room as if each node had only the lower bound of its grade."""
    by_cpu = np.searchsorted(_GRADE_CPU, nodes.free[CPU], side="right")
    by_memory = np.searchsorted(_GRADE_MEMORY, nodes.free[MEMORY], side="right")
    grade = np.minimum(by_cpu, by_memory) - 1
    graded = np.array([_GRADE_CPU[grade], _GRADE_MEMORY[grade], _GRADE_PODS * (nodes.free[PODS] > 0)])
    slots = slots_in(graded, _template(demand)[: len(BASE_RESOURCES)])
    return np.minimum(nodes.per_cluster(slots), nodes.per_cluster(nodes.free[PODS]))


def _template(demand: Demand) -> Floats:
    """Karmada's summaries know one size of pod for the whole fleet."""
    return np.asarray(demand.request.max(axis=1, keepdims=True, initial=0))


def _all_or_nothing(nodes: Nodes, room: Floats, replicas: int, uid: str) -> Ints:
    return by_weights(nodes, room, replicas if room.sum() >= replicas else 0, uid)


STRATEGIES: dict[str, Strategy] = {
    "karmada-equal": equal,
    "karmada-static": static,
    "karmada-dynamic": dynamic,
    "karmada-summary": summary,
    "karmada-estimator": estimator,
    "karmada-aggregated": aggregated,
}
