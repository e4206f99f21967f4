"""Order and choose, for Jobs: each waits until all its pods fit one cluster, and then never moves."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from smartprop.cluster.members import PodGroup
from smartprop.cluster.nodes import Demand
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Case
from smartprop.planner.findings import Reason
from smartprop.planner.jobs.reports import report_hold
from smartprop.planner.jobs.times import durations_in, expected_seconds, speeds, stored_history
from smartprop.planner.observe.assumed import Arrival
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import Presence
from smartprop.planner.place.overflow import spill_whole
from smartprop.planner.place.placing import last_recommendation
from smartprop.planner.place.release import safe_to_release
from smartprop.scheduling.queue.dispatch import dispatch
from smartprop.scheduling.queue.durations import Durations
from smartprop.scheduling.queue.jobs import Hold, Running, Start, Waiting, nodes_of
from smartprop.workloads.workload import Ref


class JobQueue:
    def __init__(self, cases: list[Case], cycle: Cycle) -> None:
        self._cases = {case.presence.ref: case for case in cases if case.presence.job}
        self._cycle = cycle
        self._demands: dict[Hashable, Demand] = {}
        self._learned: dict[Key, Durations] = {}

    def admit(self, cases: list[Case], under_way: dict[Ref, Arrival] | None, *, paused: bool) -> None:
        """Starts what the queue allows: with `under_way`, only as many as cannot take each other's room."""
        cycle = self._cycle
        waiting = {self._waiting(case): case for case in cases if _is_due(case)}
        if not waiting:
            return
        # Pods that the source still shows will end too. As lasting load they would void a reservation.
        running = [self._running(each) for each in cycle.presences if each.job and (each.counts or each.pods)]
        running += [
            _leaving(name, group, cycle) for pods in cycle.deleted for name in pods for group in pods[name]
        ]
        verdicts = dispatch(
            cycle.nodes, list(waiting), running, cycle.now, cycle.table, speeds(cycle.snapshot)
        )
        starts = [verdict for verdict in verdicts if isinstance(verdict, Start)]
        self._start(starts, waiting, 0 if paused else self._releasable(starts, under_way))
        holds = [verdict for verdict in verdicts if isinstance(verdict, Hold)]
        reserved: list[int] = []
        for hold in holds:
            case = waiting[hold.job]
            case.split = spill_whole(case, case.workload.replicas, cycle, reserved)
            if hold.reserves is not None and not case.split:
                reserved.append(hold.reserves)
        for place, hold in enumerate((hold for hold in holds if not waiting[hold.job].split), start=1):
            report_hold(waiting[hold.job], hold, place, waiting[hold.behind] if hold.behind else None, cycle)

    def _releasable(self, starts: list[Start], under_way: dict[Ref, Arrival] | None) -> int:
        nodes = self._cycle.nodes
        arrivals = [
            Arrival(start.job.ask.demand, nodes.per_cluster(start.per_node).astype(np.int64), start.per_node)
            for start in starts
        ]
        return len(starts) if under_way is None else safe_to_release([*under_way.values()], arrivals, nodes)

    def _start(self, starts: list[Start], waiting: dict[Waiting, Case], released: int) -> None:
        cycle = self._cycle
        first_turn = len(cycle.presences)
        for turn, start in enumerate(starts):
            case, ask = waiting[start.job], start.job.ask
            cycle.take(case.presence.ref, ask.demand, start.per_node)
            if turn < released:
                case.split, case.turn = (
                    Counter({cycle.nodes.clusters[start.cluster]: ask.count}),
                    first_turn + turn,
                )
            else:
                case.report(Reason.WaitingForTurn, "waits for the pods ahead of it to take their nodes.")

    def _waiting(self, case: Case) -> Waiting:
        job, cycle = case.presence.job, self._cycle
        assert job is not None
        caps = case.caps(cycle)
        ask = case.ask(
            job.replicas, (case.recommending and last_recommendation(case, caps, cycle)) or caps, cycle
        )
        # Alike Jobs share a demand, so that the queue counts their room once.
        if ask.demand.rules is None and ask.demand.profile is None and not case.presence.pods:
            alike = job.namespace, ask.demand.request.tobytes(), job.pod.admission_key
            ask = replace(ask, demand=self._demands.setdefault(alike, ask.demand))
        submitted = job.submitted_at.timestamp() if job.submitted_at else cycle.now
        return Waiting(f"{job.namespace}/{job.name}", ask, submitted, self._expected(case.presence))

    def _running(self, presence: Presence) -> Running:
        layout = self._cycle.layout
        bound = layout.per_node(
            (name, group.bound + group.terminating)
            for name, groups in presence.pods.items()
            for group in groups
        )
        pods = np.concatenate([nodes_of(bound), *self._cycle.taken.get(presence.ref, ())])
        began = [
            report.started_at.timestamp()
            for name in presence.counts
            if (report := presence.report(name)).started_at
        ]
        demand = replace(self._cycle.demand(presence), resident=None)
        started = min(began, default=presence.memory.written_at or self._cycle.now)
        return Running(demand, pods, started, self._expected(presence) if presence.counts else 0)

    def _expected(self, presence: Presence) -> float | None:
        case = self._cases.get(presence.ref)
        if not case or not presence.job:
            return None
        if case.policy.key not in self._learned:
            self._learned[case.policy.key] = durations_in(stored_history(case.policy))
        return expected_seconds(presence.job, case, self._learned[case.policy.key])


def _leaving(cluster: str, group: PodGroup, cycle: Cycle) -> Running:
    per_node = cycle.layout.per_node([(cluster, group.bound + group.terminating)])
    return Running(Demand(cycle.layout.columns([group.size])), nodes_of(per_node), cycle.now, 0)


def _is_due(case: Case) -> bool:
    """A Job that shows any sign of having been sent is never sent again."""
    presence, job = case.presence, case.presence.job
    assert job is not None
    sent = presence.weights or presence.captured or job.started_at or job.finished
    return bool(job.replicas) and not (sent or job.suspended or case.frozen)
