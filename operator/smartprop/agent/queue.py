"""Decides which waiting Jobs start now, and where. It remembers nothing between calls."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from smartprop.agent.queue_choice import Picker, by_prices
from smartprop.agent.queue_jobs import Hold, Running, Start, Verdict, Wait, Waiting, nodes_of
from smartprop.agent.queue_order import Discipline, in_order
from smartprop.agent.queue_reservation import Leases, Reservation, holding_all
from smartprop.agent.table import Table
from smartprop.fleet.nodes import Bools, Floats, Nodes
from smartprop.simulator.scheduler import bind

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
) -> list[Verdict]:
    """A verdict for each waiting Job, in queue order. `speeds` has a positive number for each cluster."""
    turn = _Turn(nodes, running, now, speeds, discipline, pick or by_prices(table, speeds))
    return [turn.decide(job) for job in in_order(nodes, waiting, now, discipline)]


class _Turn:
    """One pass down the queue. Each start takes its room from the Jobs behind it."""

    def __init__(
        self,
        nodes: Nodes,
        running: Sequence[Running],
        now: float,
        speeds: Floats,
        discipline: Discipline,
        pick: Picker,
    ) -> None:
        self.nodes, self.running, self.now = nodes, list(running), now
        self.speeds, self.discipline, self.pick = speeds, discipline, pick
        self.reservations: dict[int, Reservation] = {}

    def decide(self, job: Waiting) -> Verdict:
        fitting = holding_all(self.nodes, job.ask)
        harms = {
            cluster: kept.harm(self.nodes, job.ask, self._end(job, cluster))
            for cluster, kept in self.reservations.items()
            if fitting[cluster]
        }
        barred = [cluster for cluster, harm in harms.items() if harm > self.reservations[cluster].spare]
        fitting[barred] = False
        if fitting.any():
            return self._start(job, fitting, harms)
        if barred:
            return Hold(job, Wait.RESERVED, behind=self.reservations[barred[0]].job)
        return self._hold(job)

    def _start(self, job: Waiting, allowed: Bools, harms: dict[int, int]) -> Start:
        cluster = int(allowed.argmax()) if allowed.sum() == 1 else self.pick(self.nodes, job, allowed)
        if cluster in harms:
            self.reservations[cluster].spare -= harms[cluster]
        per_node = bind(self.nodes, job.ask.demand, job.ask.count * (np.arange(len(allowed)) == cluster))
        self.nodes = self.nodes.with_pods(job.ask.demand, per_node)
        self.running.append(Running(job.ask.demand, nodes_of(per_node), self.now, job.expected))
        return Start(job, cluster, per_node)

    def _hold(self, job: Waiting) -> Hold:
        """A Job reserves room unless one ahead of it has, in a cluster that it could use."""
        possible = holding_all(self._without_jobs, job.ask)
        if not possible.any():
            return Hold(job, Wait.NEVER_FITS)
        if any(possible[cluster] for cluster in self.reservations):
            return Hold(job, Wait.NO_ROOM)
        leases = Leases.of(self.nodes, self.running, self.speeds)
        kept = Reservation.soonest(self.nodes, job, leases, self.now, self.discipline.due(job))
        self.reservations[kept.cluster] = kept
        return Hold(job, Wait.NO_ROOM, reserves=kept.cluster)

    def _end(self, job: Waiting, cluster: int) -> float | None:
        return None if job.expected is None else self.now + job.expected / float(self.speeds[cluster])

    @cached_property
    def _without_jobs(self) -> Nodes:
        leases = Leases.of(self.nodes, self.running, self.speeds)
        return leases.released(self.nodes, np.ones(len(leases.node), dtype=np.bool_))
