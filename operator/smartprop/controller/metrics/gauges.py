"""The state of the last plan, as metrics. Labels name clusters and fixed words, never users' objects."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from smartprop.cluster.load import deviation, totals
from smartprop.cluster.nodes import CPU, MEMORY
from smartprop.planner.disruption.readiness import is_stepping
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.fleet.sources import origin_of
from smartprop.planner.plan import Plan


class Gauges(Collector):
    """Worked out at each scrape, so that a cluster that has left takes its series with it."""

    def __init__(
        self, ready: Callable[[], bool], leading: Callable[[], bool], last_plan: Callable[[], Plan | None]
    ) -> None:
        self._ready, self._leading, self._last_plan = ready, leading, last_plan

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield _single("ready", "1 while /readyz passes.", self._ready())
        yield _single("leader", "1 on the replica that plans and writes.", self._leading())
        # A standby reports no plan, so that sums over the replicas count each thing once.
        if self._leading() and (plan := self._last_plan()):
            yield from _outcome(plan)
            yield from _sources(plan.cycle)
            yield from _load(plan.cycle)


def _outcome(plan: Plan) -> Iterator[GaugeMetricFamily]:
    assigned, decisions = (
        Counter[str](),
        [decision for decision in plan.decisions if not decision.permission.advisory],
    )
    for decision in decisions:
        assigned.update(decision.split)
    conditions = Counter(
        (condition.type, condition.status, condition.reason)
        for status in plan.statuses.values()
        for condition in status.conditions or ()
    )
    unplaced = sum(decision.unplaced for decision in decisions)
    moving = sum(bool(is_stepping(decision) or decision.record.target) for decision in decisions)
    yield _single("last_plan_timestamp_seconds", "When the last plan was made.", plan.cycle.now)
    yield _single("unplaced_replicas", "Replicas with no room to start.", unplaced)
    yield _single("moving_workloads", "Workloads whose running replicas are on the move.", moving)
    in_transit = (each.record for each in plan.cycle.snapshot.propagations.values() if each.in_transit)
    oldest = max(
        (plan.cycle.now - each.written_at for each in in_transit if each and each.written_at), default=0
    )
    yield _single("oldest_hold_seconds", "How long a move has held a cluster, or run extra pods.", oldest)
    yield _labelled("policies", "Policies by condition.", "condition status reason", conditions)
    by_cluster = {(name,): assigned[name] for name in plan.cycle.snapshot.clusters}
    yield _labelled("assigned_replicas", "Replicas that policies give a cluster.", "cluster", by_cluster)


def _sources(cycle: Cycle) -> Iterator[GaugeMetricFamily]:
    members = cycle.snapshot.members
    used = {
        (name, origin_of(name, cycle.snapshot, cycle.stale).source): 1 for name in cycle.snapshot.clusters
    }
    ages = {(name,): cycle.now - item.observed_at for name, item in members.items() if not item.problem}
    yield _labelled("cluster_source", "1 for the source of a cluster's data.", "cluster source", used)
    yield _labelled("data_age_seconds", "The age of a cluster's data at the last plan.", "cluster", ages)


def _load(cycle: Cycle) -> Iterator[GaugeMetricFamily]:
    nodes = cycle.layout.nodes
    load, allocatable = totals(nodes, nodes.requested) + nodes.excess, totals(nodes, nodes.allocatable)
    shares = {
        (name, nodes.resources[row]): load[row, column] / allocatable[row, column]
        for column, name in enumerate(nodes.clusters)
        for row in (CPU, MEMORY)
        if allocatable[row, column]
    }
    yield _labelled("cluster_load_ratio", "Load as a share of allocatable.", "cluster resource", shares)
    yield _single(
        "imbalance_ratio", "The standard deviation of clusters' load.", deviation(load, allocatable) / 100
    )


def _single(name: str, text: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"smartprop_{name}", text, float(value))


def _labelled(name: str, text: str, labels: str, values: Mapping[Any, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"smartprop_{name}", text, labels=labels.split())
    for key, value in sorted(values.items()):
        family.add_metric(key, float(value))
    return family
