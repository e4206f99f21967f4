"""Turns a policy's objective into cost terms for this snapshot's nodes and prices."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from smartprop.api.quantity import Amounts, metric_name
from smartprop.cluster.clusters import Cluster
from smartprop.cluster.layout import Layout
from smartprop.cluster.nodes import PODS
from smartprop.cluster.prices import ANNOTATION, priced_amount, read_prices
from smartprop.planner.findings import Finding, Reason, degraded
from smartprop.scheduling.scoring.costs import Costs
from smartprop.scheduling.scoring.objectives import BALANCE, Consolidate, Cost, Objective, for_movable

# An unknown price counts as this many times the highest known one, and is never zero.
_UNKNOWN_FACTOR, _LEAST_UNKNOWN = 2, 1e-9
_MOST_NAMED = 10


class Objectives:
    def __init__(self, clusters: Mapping[str, Cluster], layout: Layout) -> None:
        self._clusters, self._layout = clusters, layout

    def named(self, name: str) -> Objective:
        if name == Consolidate.name:
            return self._consolidate
        return self._cost if name == Cost.name else BALANCE

    def costs(self, name: str, *, movable: bool) -> Costs:
        costs = self.named(name).costs
        return for_movable(costs) if movable else costs

    def findings(self, name: str, clusters: Iterable[str], sizes: Iterable[Amounts]) -> list[Finding]:
        """The prices that a policy with this objective needs, for pods of these sizes, and lacks."""
        if name != Cost.name:
            return []
        asked = {resource for size in sizes for resource, amount in size.items() if amount} - {"pods"}
        faults = [fault for cluster in clusters if (fault := self._fault(cluster, asked or {"cpu"}))]
        message = (
            f"Prices are unknown, and count as the highest: {'; '.join(faults[:_MOST_NAMED])}. "
            f"Set the Cluster's {ANNOTATION} annotation, such as cpu=0.04,memory=0.005."
        )
        return [degraded(Reason.InvalidAnnotation, message)] if faults else []

    def _fault(self, cluster: str, asked: set[str]) -> str:
        prices, fault = self._prices[cluster]
        missing = sorted(name for name in asked & self._offered[cluster] if metric_name(name) not in prices)
        return fault or (f"{cluster} has none for {', '.join(missing)}" if missing else "")

    @cached_property
    def _offered(self) -> dict[str, set[str]]:
        nodes = self._layout.nodes
        held = nodes.per_cluster(nodes.allocatable).T
        return {
            cluster: {name for name, amount in zip(nodes.resources, amounts, strict=True) if amount}
            for cluster, amounts in zip(nodes.clusters, held, strict=True)
        }

    @cached_property
    def _prices(self) -> dict[str, tuple[Amounts, str]]:
        return {name: _prices_of(self._clusters[name]) for name in self._layout.members}

    @cached_property
    def _cost(self) -> Cost:
        resources, listed = self._layout.nodes.resources, [prices for prices, _ in self._prices.values()]
        rows = []
        for name in resources:
            highest = max((prices.get(metric_name(name), 0) for prices in listed), default=0)
            unknown = max(_UNKNOWN_FACTOR * highest, _LEAST_UNKNOWN) * (name != "pods")
            rows.append([prices.get(metric_name(name), unknown) / priced_amount(name) for prices in listed])
        return Cost(np.array(rows))

    @cached_property
    def _consolidate(self) -> Consolidate:
        """Only workloads' pods keep a node in use. The rest, mostly DaemonSets', go with their node."""
        layout = self._layout
        owned = layout.per_node(
            (cluster, by_node)
            for cluster, member in layout.members.items()
            for groups in member.pods.values()
            for group in groups
            for by_node in (group.bound, group.terminating)
        )
        return Consolidate(np.maximum(layout.nodes.requested[PODS] - owned, 0))


def _prices_of(cluster: Cluster) -> tuple[Amounts, str]:
    if ANNOTATION not in cluster.annotations:
        return {}, f"{cluster.name} has none"
    try:
        return read_prices(cluster.annotations[ANNOTATION]), ""
    except ValueError as error:
        return {}, f"in {cluster.name}, {error}"
