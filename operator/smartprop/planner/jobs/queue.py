"""Each Job waits until all its pods fit one cluster, and then never moves."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from smartprop.api.policy import Policy
from smartprop.cluster.filters.registry import admission_key
from smartprop.cluster.members import PodGroup
from smartprop.cluster.nodes import ReplicaRequirements
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import caps_of, request_for
from smartprop.planner.findings import Reason
from smartprop.planner.jobs.reports import report_hold
from smartprop.planner.jobs.times import durations_in, expected_seconds, speeds, stored_history
from smartprop.planner.observe.assumed import Arrival
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.place.overflow import overflow_whole
from smartprop.planner.place.placing import UnderWay, last_recommendation
from smartprop.planner.place.release import safe_to_release
from smartprop.scheduling.queue.dispatch import dispatch
from smartprop.scheduling.queue.durations import Durations
from smartprop.scheduling.queue.jobs import Hold, Running, Start, Waiting, nodes_of
from smartprop.workloads.workload import Ref


class JobQueue:
    def __init__(self, policies: Mapping[Ref, Policy], cycle: Cycle) -> None:
        self._policies, self._cycle = policies, cycle
        self._requirements: dict[Hashable, ReplicaRequirements] = {}
        self._learned: dict[Key, Durations] = {}

    def admit(self, decisions: list[Decision], under_way: UnderWay, *, paused: bool) -> list[Decision]:
        """Starts what the queue allows. It is `paused` while any other workload waits for its turn."""
        cycle = self._cycle
        waiting = {self._waiting(decision): decision for decision in decisions if _is_due(decision)}
        if not waiting:
            return decisions
        # Pods that the source still shows will end too. As lasting load they would void a reservation.
        running = [self._running(each) for each in cycle.infos if each.job and (each.counts or each.pods)]
        running += [
            _leaving(name, group, cycle) for pods in cycle.deleted for name in pods for group in pods[name]
        ]
        verdicts = dispatch(
            cycle.nodes, list(waiting), running, cycle.now, cycle.table, speeds(cycle.snapshot)
        )
        starts = [verdict for verdict in verdicts if isinstance(verdict, Start)]
        released = 0 if paused else self._releasable(starts, under_way)
        decided = [
            *(self._start(waiting[each.job], each, turn, released) for turn, each in enumerate(starts)),
            *self._hold([verdict for verdict in verdicts if isinstance(verdict, Hold)], waiting),
        ]
        return list(({each.ref: each for each in decisions} | {each.ref: each for each in decided}).values())

    def _releasable(self, starts: list[Start], under_way: UnderWay) -> int:
        nodes = self._cycle.nodes
        arrivals = [
            Arrival(
                start.job.request.replica, nodes.per_cluster(start.per_node).astype(np.int64), start.per_node
            )
            for start in starts
        ]
        return len(starts) if under_way is None else safe_to_release([*under_way.values()], arrivals, nodes)

    def _start(self, decision: Decision, start: Start, turn: int, released: int) -> Decision:
        cycle, request = self._cycle, start.job.request
        cycle.free.take(decision.ref, request.replica, start.per_node)
        if turn >= released:
            return decision.reporting(
                Reason.WaitingForTurn, "waits for the pods ahead of it to take their nodes."
            )
        split = Counter({cycle.nodes.clusters[start.cluster]: request.count})
        return replace(decision, split=split, turn=len(cycle.infos) + turn)

    def _hold(self, holds: list[Hold], waiting: dict[Waiting, Decision]) -> list[Decision]:
        """Those that a cluster can add nodes for go there. The rest are numbered."""
        reserved, sent, queued = list[int](), [], []
        for hold in holds:
            decision = waiting[hold.job]
            split, overflowing = overflow_whole(decision, decision.workload.replicas, self._cycle, reserved)
            if split:
                sent.append(replace(decision, split=split, overflowing=overflowing))
            else:
                queued.append(hold)
                reserved += [] if hold.reserves is None else [hold.reserves]
        return sent + [
            report_hold(
                waiting[hold.job], hold, place, waiting[hold.behind] if hold.behind else None, self._cycle
            )
            for place, hold in enumerate(queued, start=1)
        ]

    def _waiting(self, decision: Decision) -> Waiting:
        job, cycle = decision.info.job, self._cycle
        assert job is not None
        caps = caps_of(decision, cycle)
        request = request_for(
            decision,
            job.replicas,
            last_recommendation(decision, caps, cycle) or caps,
            cycle,
        )
        # Alike Jobs share a replica's requirements, so that the queue counts their capacity once.
        if request.replica.rules is None and request.replica.profile is None and not decision.info.pods:
            alike = job.namespace, request.replica.size.tobytes(), admission_key(job.pod)
            request = replace(request, replica=self._requirements.setdefault(alike, request.replica))
        submitted = job.submitted_at.timestamp() if job.submitted_at else cycle.now
        return Waiting(f"{job.namespace}/{job.name}", request, submitted, self._expected(decision.info))

    def _running(self, info: WorkloadInfo) -> Running:
        layout = self._cycle.layout
        bound = layout.per_node(
            (name, group.bound + group.terminating) for name, groups in info.pods.items() for group in groups
        )
        pods = np.concatenate([nodes_of(bound), *self._cycle.free.taken.get(info.ref, ())])
        began = [
            report.started_at.timestamp() for name in info.counts if (report := info.report(name)).started_at
        ]
        replica = replace(self._cycle.requirements(info), resident=None)
        started = min(began, default=info.record.written_at or self._cycle.now)
        return Running(replica, pods, started, self._expected(info) if info.counts else 0)

    def _expected(self, info: WorkloadInfo) -> float | None:
        policy = self._policies.get(info.ref)
        if not policy or not info.job:
            return None
        if policy.key not in self._learned:
            self._learned[policy.key] = durations_in(stored_history(policy))
        return expected_seconds(info.job, policy, self._learned[policy.key])


def _leaving(cluster: str, group: PodGroup, cycle: Cycle) -> Running:
    per_node = cycle.layout.per_node([(cluster, group.bound + group.terminating)])
    return Running(ReplicaRequirements(cycle.layout.columns([group.size])), nodes_of(per_node), cycle.now, 0)


def _is_due(decision: Decision) -> bool:
    """A Job that shows any sign of having been sent is never sent again."""
    info, job = decision.info, decision.info.job
    assert job is not None
    sent = info.weights or info.captured or job.started_at or job.finished
    return bool(job.replicas) and not (sent or job.suspended or decision.frozen)
