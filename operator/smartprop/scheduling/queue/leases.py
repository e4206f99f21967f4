"""The pods of running Jobs, and when they are expected to give back their capacity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from smartprop.cluster.arrays import Bools, Floats, Ints
from smartprop.cluster.filters.rules import Rules
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.scheduling.queue.jobs import Running

# Durations have a long tail: a Job is expected to go on for this many times its age, or if its duration
# was declared, its overrun.
_TAIL = 2.0


@dataclass(frozen=True, eq=False)
class Leases:
    """Every pod of the running Jobs."""

    node: Ints
    request: Floats  # [resources, pods]
    started: Floats
    seconds: Floats  # expected, at its cluster's speed
    declared: Bools
    # Each Job that pod rules and quotas can see, and where its pods are in the arrays above.
    ruled: Sequence[tuple[Rules, slice]]

    @classmethod
    def of(cls, nodes: Nodes, running: Sequence[Running], speeds: Floats) -> Self:
        rows = np.concatenate([np.zeros((0, 4 + len(nodes.resources))), *[job.rows for job in running]]).T
        node = rows[0].astype(np.int64)
        spans = pairwise(accumulate((len(job.pods) for job in running), initial=0))
        ruled = [
            (rules, slice(*span))
            for job, span in zip(running, spans, strict=True)
            if (rules := job.replica.rules)
        ]
        return cls(node, rows[4:], rows[1], rows[2] / speeds[nodes.cluster_of[node]], rows[3] > 0, ruled)

    def as_seen_by(self, replica: ReplicaRequirements, nodes: Nodes) -> Self:
        """Refunds are slow, and mean nothing to a Job that no quota or pod rule bears on."""
        rules = replica.rules
        return self if rules and (rules.charge or rules.verdict(nodes.ledger)) else replace(self, ruled=())

    def ends(self, now: float) -> Floats:
        promised = self.started + self.seconds
        doubted = np.maximum(now - np.where(self.declared, promised, self.started), 0)
        return np.maximum(promised, now) + _TAIL * doubted

    def released(self, nodes: Nodes, ended: Bools) -> Nodes:
        """The fleet once these pods have given back their nodes, their quota and their hold on other pods."""
        size, ledger = len(nodes.cluster_of), nodes.ledger
        freed = [np.bincount(self.node, row * ended, size) for row in self.request]
        for rules, pods in self.ruled:
            if len(gone := self.node[pods][ended[pods]]):
                ledger = rules.after(ledger, -np.bincount(gone, minlength=size))
        return replace(nodes, requested=np.maximum(nodes.requested - freed, 0), ledger=ledger)
