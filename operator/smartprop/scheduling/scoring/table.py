"""The learned table, and the prices read from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from smartprop.cluster.arrays import Bools, Floats, Ints
from smartprop.cluster.layout import Layout
from smartprop.cluster.nodes import BASE_RESOURCES, CPU, Nodes
from smartprop.scheduling.scoring.node_rules import NodeRules
from smartprop.scheduling.scoring.tally import Tally, class_slots, slots_lost

# The capacity at each column of the table. Capacity in between is shared by the two nearest columns.
BUCKETS = np.array([0, 1, 2, 3, *np.round(4 * 1.46 ** np.arange(20))])
_COLUMNS = np.arange(len(BUCKETS), dtype=np.float64)
# A slope is taken this far to either side, since one workload destroys many slots at once.
_WINDOW_SHARE, _WINDOW_LEAST = 0.42, 4


@dataclass(frozen=True, eq=False)
class Table:
    """For each class of pod and each amount of capacity left for it, the discounted shortfall to come."""

    resources: tuple[str, ...]
    requests: Floats  # [resources, classes]
    values: Floats  # [classes, buckets]
    # [classes]: a pod outlives today's capacity, so a slot also costs what it usually did in training.
    usual_prices: Floats
    cpu: float  # of the fleet trained on, to rescale the room of a larger one
    replicas: float  # of the mean workload, which sets the objective's weight against pods
    # Each class's rules, or nothing if every class may use every node.
    rules: tuple[NodeRules, ...] = ()
    # [classes, nodes]: what those rules admit in one snapshot. `matched` fills it in.
    admitted: Bools | None = None

    @classmethod
    def empty(cls) -> Self:
        no_classes = np.zeros((len(BASE_RESOURCES), 0))
        return cls(BASE_RESOURCES, no_classes, np.zeros((0, len(BUCKETS))), np.zeros(0), 1.0, 1.0)

    def for_resources(self, resources: tuple[str, ...]) -> Self:
        """The table in a snapshot's rows, less the classes that need a resource it lacks."""
        if resources == self.resources:
            return self
        rows = dict(zip(self.resources, self.requests, strict=True))
        requests = np.array([rows.get(name, np.zeros(len(self.values))) for name in resources])
        kept = ~self.requests[[name not in resources for name in self.resources]].any(axis=0)
        return replace(
            self,
            resources=resources,
            requests=requests[:, kept],
            values=self.values[kept],
            usual_prices=self.usual_prices[kept],
            rules=tuple(compress(self.rules, np.ravel(kept))),
            admitted=None if self.admitted is None else self.admitted[kept],
        )

    def matched(self, layout: Layout) -> Self:
        """The table for this snapshot's nodes, whichever came and went since training."""
        if not self.rules:
            return self
        admitted = {rules: rules.admitted(layout) for rules in set(self.rules)}
        return replace(self, admitted=np.array([admitted[rules] for rules in self.rules]))

    def slots(self, free: Floats) -> Floats:
        """[classes, nodes]: the pods of each class that each node could hold, rules aside."""
        return class_slots(free, self.requests)

    def destroyed(
        self, before: Floats, after: Floats, node: Ints, classes: Ints | slice = slice(None)
    ) -> Floats:
        """[classes, len(node)]: the slots lost when what is free on these nodes shrinks."""
        lost = slots_lost(before, after, self.requests[:, classes])
        return lost if self.admitted is None else lost * self.admitted.take(node, axis=1)[classes]

    def capacity(self, nodes: Nodes) -> Floats:
        """The state: the pods of each class that the fleet could still hold."""
        scale = min(self.cpu / max(float(nodes.total_allocatable[CPU].sum()), 1), 1)
        return self._tally.at(nodes) * scale

    @cached_property
    def _tally(self) -> Tally:
        return Tally(self.requests, self.admitted)

    def value(self, capacity: Floats) -> Floats:
        """The table at `capacity`, whose last axis is the class."""
        column, beyond = locate(capacity)
        row = np.arange(len(self.values))
        return self.values[row, column] * (1 - beyond) + self.values[row, column + 1] * beyond

    def shortfall(self, nodes: Nodes) -> float:
        """The pods to come that this fleet is expected to leave without a node, discounted."""
        own = self.for_resources(nodes.resources)
        return float(own.value(own.capacity(nodes)).sum()) if len(own.values) else 0

    def slopes(self, capacity: Floats) -> Floats:
        reach = np.maximum(capacity * _WINDOW_SHARE, _WINDOW_LEAST)
        less, more = np.maximum(capacity - reach, 0), capacity + reach
        at_less, at_more = self.value(np.array([less, more]))
        return np.asarray((at_less - at_more) / (more - less))

    def prices(self, nodes: Nodes) -> Floats:
        """What destroying one slot of each class costs, in pods left without a node later."""
        return self.slopes(self.capacity(nodes)) + self.usual_prices


def locate(capacity: Floats) -> tuple[Ints, Floats]:
    """The bucket at or below each capacity, and how far the capacity lies toward the next."""
    position = np.interp(capacity, BUCKETS, _COLUMNS)
    column = np.minimum(position.astype(np.int64), len(BUCKETS) - 2)
    return column, position - column
