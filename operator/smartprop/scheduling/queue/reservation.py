"""Capacity kept for a Job that cannot start yet, and who may use it meanwhile."""

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from smartprop.cluster.arrays import Ints
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import node_slots
from smartprop.scheduling.queue.capacity import bind_whole, holding_all, per_node_of
from smartprop.scheduling.queue.jobs import Waiting
from smartprop.scheduling.queue.leases import Leases
from smartprop.scheduling.request import PlacementRequest


@dataclass(frozen=True, eq=False)
class Reservation:
    job: Waiting
    cluster: int
    at: float  # when the room is expected
    firm: bool  # trusts no estimate, and weighs no cost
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
        return cls(job, cluster, at, closing, nodes, then, then)

    def admitting(self, nodes: Nodes, request: PlacementRequest) -> Self | None:
        """The reservation once another Job starts in its cluster, or None if that could delay this one."""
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
            then = then.with_pods(part.replica, per_node_of(part.pods, then))
        if not holding_all(then, mine)[self.cluster]:
            return None
        return replace(self, then=then, crowded=crowded, guests=guests)

    @cached_property
    def _slots(self) -> Ints:
        return node_slots(self.then, self.job.request.replica)
