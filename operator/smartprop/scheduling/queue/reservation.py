"""Capacity kept for a Job that cannot start yet, and who may use it meanwhile."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from smartprop.cluster.arrays import Bools, Floats, Ints
from smartprop.cluster.filters.rules import Rules
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import node_slots
from smartprop.scheduling.queue.capacity import bind_whole, holding_all
from smartprop.scheduling.queue.jobs import Running, Waiting
from smartprop.scheduling.request import PlacementRequest

# Durations have a long tail: a Job past its estimate is expected to go on for this many times its overrun.
_OVERRUN = 3.0
# Once the capacity is expected within this share of the wait so far, keeping it idle costs little.
_NEAR = 0.1


@dataclass(frozen=True, eq=False)
class Leases:
    """Every pod of the running Jobs."""

    node: Ints
    request: Floats  # [resources, pods]
    started: Floats
    seconds: Floats  # expected, at its cluster's speed
    # Each Job that pod rules and quotas can see, and where its pods are in the arrays above.
    ruled: Sequence[tuple[Rules, slice]]

    @classmethod
    def of(cls, nodes: Nodes, running: Sequence[Running], speeds: Floats) -> Self:
        rows = np.concatenate([np.zeros((0, 3 + len(nodes.resources))), *[job.rows for job in running]]).T
        node = rows[0].astype(np.int64)
        spans = pairwise(accumulate((len(job.pods) for job in running), initial=0))
        ruled = [
            (rules, slice(*span))
            for job, span in zip(running, spans, strict=True)
            if (rules := job.replica.rules)
        ]
        return cls(node, rows[3:], rows[1], rows[2] / speeds[nodes.cluster_of[node]], ruled)

    def as_seen_by(self, replica: ReplicaRequirements, nodes: Nodes) -> Self:
        """Refunds are slow, and mean nothing to a Job that no quota or pod rule bears on."""
        rules = replica.rules
        return self if rules and (rules.charge or rules.verdict(nodes.ledger)) else replace(self, ruled=())

    def ends(self, now: float) -> Floats:
        promised = self.started + self.seconds
        return np.maximum(promised, now + _OVERRUN * (now - promised))

    def released(self, nodes: Nodes, ended: Bools) -> Nodes:
        """The fleet once these pods have given back their nodes, their quota and their hold on other pods."""
        size, ledger = len(nodes.cluster_of), nodes.ledger
        freed = [np.bincount(self.node, row * ended, size) for row in self.request]
        for rules, pods in self.ruled:
            if len(gone := self.node[pods][ended[pods]]):
                ledger = rules.after(ledger, -np.bincount(gone, minlength=size))
        return replace(nodes, requested=np.maximum(nodes.requested - freed, 0), ledger=ledger)


@dataclass(frozen=True, eq=False)
class Reservation:
    job: Waiting
    cluster: int
    at: float  # when the room is expected
    firm: bool  # trusts no estimate
    today: Nodes
    then: Nodes  # the fleet at that time, with the Jobs let in meanwhile where they are expected to land
    crowded: Nodes  # the same, with each node given all the pods of theirs that it could get
    guests: int = 0  # those pods
    # The fewest pods of each size that were turned away. No more need be tried.
    refused: dict[ReplicaRequirements, int] = field(default_factory=dict)

    @classmethod
    def soonest(cls, nodes: Nodes, job: Waiting, leases: Leases, now: float, due: float) -> Self:
        """In the cluster where the Job will fit first.

        The Jobs that started before it was `due` end one day. Once none of them is in its way, it trusts
        no estimate: it waits for the rest, oldest first, and no newcomer joins them. So it cannot starve.
        """
        leases = leases.as_seen_by(job.request.replica, nodes)
        recent = leases.started > due
        closing = now >= due and any(holding_all(leases.released(nodes, recent), job.request))
        ends = np.where(recent, leases.started, np.inf) if closing else leases.ends(now)
        times = np.unique(ends)
        first = bisect_left(
            times, True, key=lambda time: any(holding_all(leases.released(nodes, ends <= time), job.request))
        )
        at = float(times[first]) if first < len(times) else np.inf
        then = leases.released(nodes, ends <= at)
        cluster = int(np.lexsort((-limits(then, job.request), ~holding_all(then, job.request)))[0])
        firm = closing or at - now < _NEAR * (now - job.submitted)
        return cls(job, cluster, at, firm, nodes, then, then)

    def admitting(self, nodes: Nodes, request: PlacementRequest, ends: float | None) -> Self | None:
        """The reservation once another Job starts in its cluster, or None if that could delay this one."""
        if ends is not None and ends <= self.at and not self.firm:
            return self
        if request.count >= self.refused.get(request.replica, request.count + 1):
            return None
        shared = self._sharing(nodes, request)
        if shared is None:
            self.refused[request.replica] = request.count
        return shared

    def _sharing(self, nodes: Nodes, request: PlacementRequest) -> Self | None:
        mine, guests = self.job.request, self.guests + request.count
        most = np.minimum(node_slots(self.today, request.replica), request.count)
        crowded = self.crowded.with_pods(request.replica, most * (nodes.cluster_of == self.cluster))
        # kube-scheduler picks the nodes, so assume that the guests get those where they do most harm.
        slots = self._slots.copy()
        worst = node_slots(crowded, mine.replica)
        hit = np.argsort(worst - slots)[:guests]
        slots[hit] = worst[hit]
        if limits(self.then, mine, slots)[self.cluster] < max(mine.count, 1):
            return None
        then = self.then
        for part in bind_whole(nodes, request, self.cluster)[1]:
            then = then.with_pods(*part)
        if not holding_all(then, mine)[self.cluster]:
            return None
        return replace(self, then=then, crowded=crowded, guests=guests)

    @cached_property
    def _slots(self) -> Ints:
        return node_slots(self.then, self.job.request.replica)
