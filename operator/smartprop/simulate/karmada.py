"""Karmada's own ways to split a new workload."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from smartprop.cluster.arrays import Floats, Ints
from smartprop.cluster.nodes import BASE_RESOURCES, CPU, MEMORY, PODS, Nodes, ReplicaRequirements
from smartprop.scheduling.model.division import divide
from smartprop.scheduling.model.fits import slots_in
from smartprop.scheduling.model.kube_scheduler import node_slots

# Gives replicas per cluster, from the fleet, one replica, their number and the workload's UID.
Strategy = Callable[[Nodes, ReplicaRequirements, int, str], Ints]

# The lower bounds of Karmada's default resource grades, in millicores and bytes.
_GRADE_CPU = np.array([0, 1, 2, 4, 8, 16, 32, 64, 128]) * 1000.0
_GRADE_MEMORY = np.array([0, 4, 16, 32, 64, 128, 256, 512, 1024]) * 2.0**30
_GRADE_PODS = 110.0


def by_weights(nodes: Nodes, weights: Floats, replicas: int, uid: str) -> Ints:
    split = divide(replicas, dict(zip(nodes.clusters, map(int, weights), strict=True)), uid)
    return np.array([split.get(name, 0) for name in nodes.clusters], dtype=np.int64)


def equal(nodes: Nodes, replica: ReplicaRequirements, replicas: int, uid: str) -> Ints:
    return by_weights(nodes, np.ones(len(nodes.clusters)), replicas, uid)


def static(nodes: Nodes, replica: ReplicaRequirements, replicas: int, uid: str) -> Ints:
    return by_weights(nodes, nodes.per_cluster(nodes.allocatable[CPU]), replicas, uid)


def dynamic(nodes: Nodes, replica: ReplicaRequirements, replicas: int, uid: str) -> Ints:
    """Stock dynamic weights. Real Karmada refuses a GPU pod; here it gets cluster totals, which is kinder."""
    extended = replica.size[len(BASE_RESOURCES) :].any()
    estimate = capacity_by_totals if extended else _capacity_by_grades
    return _all_or_nothing(nodes, estimate(nodes, replica), replicas, uid)


def summary(nodes: Nodes, replica: ReplicaRequirements, replicas: int, uid: str) -> Ints:
    return _all_or_nothing(nodes, capacity_by_totals(nodes, replica), replicas, uid)


def estimator(nodes: Nodes, replica: ReplicaRequirements, replicas: int, uid: str) -> Ints:
    return _all_or_nothing(nodes, _capacity_by_nodes(nodes, replica), replicas, uid)


def aggregated(nodes: Nodes, replica: ReplicaRequirements, replicas: int, uid: str) -> Ints:
    """The fewest clusters that hold the workload, roomiest first."""
    capacity = _capacity_by_nodes(nodes, replica)
    order = np.argsort(-capacity, kind="stable")
    capacity[order[capacity[order].cumsum() - capacity[order] >= replicas]] = 0
    return _all_or_nothing(nodes, capacity, replicas, uid)


def _capacity_by_nodes(nodes: Nodes, replica: ReplicaRequirements) -> Floats:
    """Karmada's estimator knows no rules between pods."""
    return nodes.per_cluster(node_slots(nodes, replace(replica, rules=None)))


def capacity_by_totals(nodes: Nodes, replica: ReplicaRequirements) -> Floats:
    """Capacity as if each cluster were one big node."""
    return slots_in(nodes.per_cluster(nodes.free), _template(replica))


def _capacity_by_grades(nodes: Nodes, replica: ReplicaRequirements) -> Floats:
    """Capacity as if each node had only the lower bound of its grade."""
    by_cpu = np.searchsorted(_GRADE_CPU, nodes.free[CPU], side="right")
    by_memory = np.searchsorted(_GRADE_MEMORY, nodes.free[MEMORY], side="right")
    grade = np.minimum(by_cpu, by_memory) - 1
    graded = np.array([_GRADE_CPU[grade], _GRADE_MEMORY[grade], _GRADE_PODS * (nodes.free[PODS] > 0)])
    slots = slots_in(graded, _template(replica)[: len(BASE_RESOURCES)])
    return np.minimum(nodes.per_cluster(slots), nodes.per_cluster(nodes.free[PODS]))


def _template(replica: ReplicaRequirements) -> Floats:
    """Karmada's summaries know one size of pod for the whole fleet."""
    return np.asarray(replica.size.max(axis=1, keepdims=True, initial=0))


def _all_or_nothing(nodes: Nodes, capacity: Floats, replicas: int, uid: str) -> Ints:
    return by_weights(nodes, capacity, replicas if capacity.sum() >= replicas else 0, uid)


STRATEGIES: dict[str, Strategy] = {
    "karmada-equal": equal,
    "karmada-static": static,
    "karmada-dynamic": dynamic,
    "karmada-summary": summary,
    "karmada-estimator": estimator,
    "karmada-aggregated": aggregated,
}
