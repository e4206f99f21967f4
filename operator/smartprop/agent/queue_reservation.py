"""Room kept for a Job that cannot start yet, and who may use it meanwhile."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from smartprop.agent.ask import Ask
from smartprop.agent.mask import limits
from smartprop.agent.queue_jobs import ASSUMED_SECONDS, Running, Waiting
from smartprop.fleet.nodes import Bools, Floats, Ints, Nodes
from smartprop.simulator.scheduler import node_slots, request_on


def holding_all(nodes: Nodes, ask: Ask) -> Bools:
    """The clusters that may take every pod of the Job."""
    return limits(nodes, ask) >= max(ask.count, 1)


@dataclass(frozen=True, eq=False)
class Leases:
    """Every pod of the running Jobs."""

    node: Ints
    request: Floats  # [resources, pods]
    started: Floats
    seconds: Floats  # expected, at its cluster's speed

    @classmethod
    def of(cls, nodes: Nodes, running: Sequence[Running], speeds: Floats) -> Self:
        sizes = [len(job.pods) for job in running]
        node = np.concatenate([np.zeros(0, dtype=np.int64), *(job.pods for job in running)])
        columns = [request_on(job.demand, job.pods[:1]) for job in running if len(job.pods)]
        request = np.hstack([nodes.requested[:, :0], *columns]).repeat([n for n in sizes if n], axis=1)
        started = np.repeat([job.started for job in running], sizes)
        expected = [ASSUMED_SECONDS if job.expected is None else job.expected for job in running]
        return cls(node, request, started, np.repeat(expected, sizes) / speeds[nodes.cluster_of[node]])

    def ends(self, as_of: float) -> Floats:
        """A Job that has outlived its estimate is expected to overrun by as much again."""
        promised = self.started + self.seconds
        return np.maximum(promised, 2 * as_of - promised)

    def released(self, nodes: Nodes, ended: Bools) -> Nodes:
        freed = [np.bincount(self.node, row * ended, len(nodes.cluster_of)) for row in self.request]
        return replace(nodes, requested=np.maximum(nodes.requested - freed, 0))


@dataclass(eq=False)
class Reservation:
    job: Waiting
    cluster: int
    at: float  # when the room is expected
    then: Nodes  # the fleet at that time
    spare: int  # pods of the Job that the cluster will hold beyond those it needs
    firm: bool  # trusts no estimate

    @classmethod
    def soonest(cls, nodes: Nodes, job: Waiting, leases: Leases, now: float, due: float) -> Self:
        """In the cluster where the Job will fit first.

        Estimates stop being revised once it is due. From then on the time can only come closer, and the
        pods in its way can only get fewer, so it starts however wrong the estimates are.
        """
        ends = leases.ends(min(now, due))
        times = np.unique(ends)
        first = bisect_left(
            times, True, key=lambda time: any(holding_all(leases.released(nodes, ends <= time), job.ask))
        )
        then = leases.released(nodes, ends <= times[first])
        spare = limits(then, job.ask) - max(job.ask.count, 1)
        return cls(job, int(spare.argmax()), float(times[first]), then, int(spare.max()), now >= due)

    def harm(self, nodes: Nodes, ask: Ask, ends: float | None) -> int:
        """The most slots of the reserved Job that another could cost, whichever nodes its pods are given."""
        if ends is not None and ends <= self.at and not self.firm:
            return 0
        here = nodes.cluster_of == self.cluster
        most = np.minimum(node_slots(nodes, ask.demand), ask.count) * here
        mine = self.job.ask.demand
        lost = node_slots(self.then, mine) - node_slots(self.then.with_pods(ask.demand, most), mine)
        return int(np.sort(lost)[::-1][: ask.count].sum())
