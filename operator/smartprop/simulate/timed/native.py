"""Karmada by itself, at its best: it sees the true state, retries at once, and deschedules within seconds."""

import math

from smartprop.simulate.karmada import Strategy
from smartprop.simulate.replay import ScenarioWorkload
from smartprop.simulate.timed.clock import Distributor
from smartprop.simulate.timed.members import SimulatedMembers

# The least that karmada-descheduler's interval and threshold are worth setting to.
_DESCHEDULER_SECONDS = 5


class NativeKarmada(Distributor):
    def __init__(self, strategy: Strategy, *, deschedules: bool) -> None:
        self._strategy, self._deschedules = strategy, deschedules
        # The workloads with replicas that no cluster has, the oldest first.
        self._unassigned: dict[ScenarioWorkload, int] = {}
        self._assigned_at: dict[ScenarioWorkload, float] = {}

    def add(self, workload: ScenarioWorkload) -> None:
        self._unassigned[workload] = workload.replicas

    def remove(self, workload: ScenarioWorkload) -> None:
        self._unassigned.pop(workload, None)
        self._assigned_at.pop(workload, None)

    def turn(self, members: SimulatedMembers, now: float) -> float:
        for workload, since in list(self._assigned_at.items()):
            if now - since >= _DESCHEDULER_SECONDS:
                self._deschedule(workload, members, now)
        assigned = [each for each in list(self._unassigned) if self._assign(each, members, now)]
        return now + _DESCHEDULER_SECONDS if assigned and self._deschedules else math.inf

    def _assign(self, workload: ScenarioWorkload, members: SimulatedMembers, now: float) -> bool:
        counts = self._strategy(members.nodes, workload.replica, self._unassigned[workload], workload.name)
        if not counts.any():
            return False
        copies = members.copies[workload.name]
        for cluster, count in enumerate(counts.tolist()):
            members.scale(
                workload, cluster, count + (copies[cluster].wanted if cluster in copies else 0), now
            )
        members.run(now)
        del self._unassigned[workload]
        if self._deschedules:
            self._assigned_at[workload] = now
        return True

    def _deschedule(self, workload: ScenarioWorkload, members: SimulatedMembers, now: float) -> None:
        """Pending pods stay where they are, and may yet start, until the scheduler has a place for them."""
        copies = list(members.copies[workload.name].values())
        if not (pending := sum(each.pending for each in copies)):
            del self._assigned_at[workload]
        elif self._strategy(members.nodes, workload.replica, pending, workload.name).any():
            for copy in copies:
                members.scale(workload, copy.cluster, len(copy.pods), now)
            self._unassigned[workload] = pending
