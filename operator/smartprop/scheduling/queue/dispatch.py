"""Decides which waiting Jobs start now, and where. It remembers nothing between calls."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from smartprop.cluster.arrays import Floats
from smartprop.cluster.nodes import Nodes
from smartprop.scheduling.queue.capacity import ClusterCapacity, bind_whole
from smartprop.scheduling.queue.choice import Picker, by_prices
from smartprop.scheduling.queue.jobs import Hold, Ruling, Running, Start, Wait, Waiting
from smartprop.scheduling.queue.leases import Leases
from smartprop.scheduling.queue.order import Discipline, in_order
from smartprop.scheduling.queue.reservation import Reservation
from smartprop.scheduling.queue.stake import Stake, arrival_rate
from smartprop.scheduling.scoring.table import Table

DISCIPLINE = Discipline()


def dispatch(
    nodes: Nodes,
    waiting: Sequence[Waiting],
    running: Sequence[Running],
    now: float,
    table: Table,
    speeds: Floats,
    discipline: Discipline = DISCIPLINE,
    pick: Picker | None = None,
) -> list[Ruling]:
    """A verdict for each waiting Job, in queue order. `speeds` has a positive number for each cluster."""
    turn = _Turn(nodes, waiting, running, now, speeds, discipline, pick or by_prices(table, speeds))
    return [turn.decide(job) for job in in_order(nodes, waiting, now, discipline)]


class _Turn:
    """One pass down the queue. Each start takes its capacity from the Jobs behind it."""

    def __init__(
        self,
        nodes: Nodes,
        waiting: Sequence[Waiting],
        running: Sequence[Running],
        now: float,
        speeds: Floats,
        discipline: Discipline,
        pick: Picker,
    ) -> None:
        self.capacity, self.running, self.now = ClusterCapacity(nodes), list(running), now
        self.waiting, self.speeds, self.discipline, self.pick = waiting, speeds, discipline, pick
        self.reservations: dict[int, Reservation] = {}
        self.stakes: dict[int, Stake] = {}
        self._known_leases: Leases | None = None

    def decide(self, job: Waiting) -> Ruling:
        fitting = self.capacity.holding(job.request)
        if not fitting:
            return self._hold(job)
        after = {
            cluster: self.reservations[cluster].admitting(self.capacity.nodes, job.request)
            for cluster in fitting
            if cluster in self.reservations
        }
        harmless = [cluster for cluster in fitting if after.get(cluster, True)]
        allowed = harmless or [cluster for cluster in fitting if self._yields(cluster, job)]
        if not allowed:
            for cluster in fitting:
                self.stakes[cluster].held += 1
            return Hold(job, Wait.RESERVED, behind=self.reservations[fitting[0]].job)
        cluster = allowed[0] if len(allowed) == 1 else self.pick(self.capacity.nodes, job, allowed)
        if kept := after.get(cluster):
            self.reservations[cluster] = kept
        return self._start(job, cluster)

    def _start(self, job: Waiting, cluster: int) -> Start:
        nodes, parts = bind_whole(self.capacity.nodes, job.request, cluster)
        self.capacity = ClusterCapacity(nodes)
        self.running += [
            Running(part.replica, part.pods, self.now, job.expected, job.declared) for part in parts
        ]
        self._known_leases = None
        return Start(job, cluster, parts)

    def _hold(self, job: Waiting) -> Hold:
        """A Job reserves capacity unless one ahead of it has, in a cluster that it could use."""
        possible = self._without_jobs.holding(job.request)
        if not possible:
            return Hold(job, Wait.NEVER_FITS)
        if not self.reservations.keys().isdisjoint(possible):
            return Hold(job, Wait.NO_ROOM)
        due = job.submitted + self.discipline.deadline
        kept = Reservation.soonest(self.capacity.nodes, job, self._leases(), self.now, due)
        self.reservations[kept.cluster] = kept
        speed = float(self.speeds[kept.cluster])
        arrivals = arrival_rate(self._running_in(kept.cluster), speed)
        self.stakes[kept.cluster] = Stake.of(kept, self._shapes[_shape(job)], arrivals, speed, self.now)
        return Hold(job, Wait.NO_ROOM, reserves=kept.cluster)

    def _running_in(self, cluster: int) -> list[Running]:
        cluster_of = self.capacity.nodes.cluster_of
        return [job for job in self.running if len(job.pods) and cluster_of[job.pods[0]] == cluster]

    def _yields(self, cluster: int, job: Waiting) -> bool:
        return not self.reservations[cluster].firm and self.stakes[cluster].yields_to(job)

    def _leases(self) -> Leases:
        self._known_leases = self._known_leases or Leases.of(self.capacity.nodes, self.running, self.speeds)
        return self._known_leases

    @cached_property
    def _shapes(self) -> Counter[Hashable]:
        return Counter(map(_shape, self.waiting))

    @cached_property
    def _without_jobs(self) -> ClusterCapacity:
        leases = self._leases()
        return ClusterCapacity(
            leases.released(self.capacity.nodes, np.ones(len(leases.node), dtype=np.bool_))
        )


def _shape(job: Waiting) -> Hashable:
    return job.request.count, job.request.replica.size.max(axis=1, initial=0).tobytes()
