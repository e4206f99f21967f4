"""Each Job, and any other indivisible workload, waits until all its pods fit one cluster."""

from collections import Counter
from collections.abc import Hashable, Mapping, Set
from dataclasses import replace

import numpy as np

from smartprop.api.policy import Policy
from smartprop.api.propagation import Division
from smartprop.api.schema import positive
from smartprop.cluster.arrays import narrowed
from smartprop.cluster.filters.registry import admission_key
from smartprop.cluster.members import PodGroup
from smartprop.cluster.nodes import ReplicaRequirements
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import caps_of, request_for
from smartprop.planner.jobs.reports import report_hold
from smartprop.planner.jobs.take_back import with_take_back
from smartprop.planner.jobs.times import durations_in, expected_seconds, speeds, stored_history
from smartprop.planner.observe.assumed import Arrival
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.place.overflow import overflow_whole
from smartprop.planner.place.placing import last_recommendation
from smartprop.planner.place.release import safe_to_release
from smartprop.planner.place.turns import UnderWay, held_back, not_released
from smartprop.scheduling.queue.capacity import nodes_of, per_node_of
from smartprop.scheduling.queue.dispatch import dispatch
from smartprop.scheduling.queue.durations import Durations
from smartprop.scheduling.queue.jobs import Hold, Running, Start, Waiting
from smartprop.workloads.workload import Ref


class JobQueue:
    def __init__(self, policies: Mapping[Ref, Policy], cycle: Cycle) -> None:
        self._policies, self._cycle = policies, cycle
        self._requirements: dict[Hashable, ReplicaRequirements] = {}
        self._learned: dict[Key, Durations] = {}

    def admit(self, decisions: list[Decision], under_way: UnderWay, ahead: Set[str]) -> list[Decision]:
        """Starts what the queue allows. In the namespaces `ahead`, other workloads wait for their turn."""
        cycle = self._cycle
        due = filter(_is_due, (with_take_back(decision, cycle) for decision in decisions))
        waiting = {self._waiting(decision): decision for decision in due}
        if not waiting:
            return decisions
        # Pods that the source still shows will end too. As lasting load they would void a reservation.
        started = (
            each for each in cycle.infos if each.workload.runs_to_completion and (each.counts or each.pods)
        )
        running = [*self._running(each) for each in started]
        running += [
            _leaving(name, group, cycle) for pods in cycle.deleted for name in pods for group in pods[name]
        ]
        verdicts = dispatch(
            cycle.nodes, list(waiting), running, cycle.now, cycle.table, speeds(cycle.snapshot)
        )
        starts = [verdict for verdict in verdicts if isinstance(verdict, Start)]
        line = {start: waiting[start.job] for start in starts}
        held = held_back(line, self._must_wait, under_way, cycle, ahead)
        decided = [
            *(self._start(line[each], each, turn, each in held) for turn, each in enumerate(starts)),
            *self._hold([verdict for verdict in verdicts if isinstance(verdict, Hold)], waiting),
        ]
        return list(({each.ref: each for each in decisions} | {each.ref: each for each in decided}).values())

    def _must_wait(self, starts: list[Start], under_way: UnderWay) -> set[Start]:
        if under_way is None:
            return set()
        nodes, arrivals = self._cycle.nodes, []
        for start in starts:
            main = max(start.parts, key=lambda part: len(part.pods))
            per_node = per_node_of(main.pods, nodes)
            arrivals.append(
                Arrival(main.replica, nodes.per_cluster(per_node).astype(np.int64), narrowed(per_node))
            )
        released = safe_to_release([*under_way.values()], arrivals, nodes)
        return set(starts) - {starts[turn] for turn in released}

    def _start(self, decision: Decision, start: Start, turn: int, held: bool) -> Decision:
        cycle, request = self._cycle, start.job.request
        for part in start.parts:
            cycle.free.take(decision.ref, part.replica, per_node_of(part.pods, cycle.nodes))
        if held:
            return not_released(decision, "waits for the pods ahead of it to take their nodes.", cycle)
        split = Counter({cycle.nodes.clusters[start.cluster]: request.count})
        return replace(_sent(decision, split), turn=len(cycle.infos) + turn)

    def _hold(self, holds: list[Hold], waiting: dict[Waiting, Decision]) -> list[Decision]:
        """Those that a cluster can add nodes for go there. The rest are numbered."""
        reserved, sent, queued = list[int](), [], []
        for hold in holds:
            decision = waiting[hold.job]
            split, overflowing = overflow_whole(decision, decision.workload.replicas, self._cycle, reserved)
            if split:
                sent.append(replace(_sent(decision, split), overflowing=overflowing))
                continue
            reserved += [] if hold.reserves is None else [hold.reserves]
            # One that could be taken back stays where it is, and says so.
            if not (decision.workload.runs_to_completion and decision.reassignable):
                queued.append(hold)
        return sent + [
            report_hold(
                waiting[hold.job], hold, place, waiting[hold.behind] if hold.behind else None, self._cycle
            )
            for place, hold in enumerate(queued, start=1)
        ]

    def _waiting(self, decision: Decision) -> Waiting:
        job, cycle = decision.info.indivisible, self._cycle
        assert job is not None
        caps = caps_of(decision, cycle)
        caps = {name: cap for name, cap in caps.items() if name not in decision.reassignable}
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
        if parts := cycle.part_requirements(decision.info):
            cap = cycle.layout.per_cluster({name: cap for name, cap in caps.items() if cap >= job.replicas})
            each = (replace(request, replica=replica, count=count, cap=cap) for replica, count in parts)
            request = replace(request, parts=tuple(each))
        submitted = job.submitted_at.timestamp() if job.submitted_at else cycle.now
        name = f"{job.namespace}/{job.name}/{job.ref.kind}"
        return Waiting(name, request, submitted, *self._expected(decision.info))

    def _running(self, info: WorkloadInfo) -> list[Running]:
        cycle = self._cycle
        began = [
            report.started_at.timestamp() for name in info.counts if (report := info.report(name)).started_at
        ]
        started = min(began, default=info.record.written_at or cycle.now) if info.counts else cycle.now
        expected, declared = self._expected(info) if info.counts else (0, False)
        groups = [(name, group) for name, some in info.pods.items() for group in some]
        if info.parts:
            leaving = (_leaving(*each, cycle) for each in groups)
            return [replace(each, started=started, expected=expected, declared=declared) for each in leaving]
        bound = cycle.layout.per_node((name, group.bound + group.terminating) for name, group in groups)
        pods = np.concatenate([nodes_of(bound), *cycle.free.taken.get(info.ref, ())])
        return [Running(replace(cycle.requirements(info), resident=None), pods, started, expected, declared)]

    def _expected(self, info: WorkloadInfo) -> tuple[float | None, bool]:
        """The seconds, and whether the Job declares them itself."""
        policy = self._policies.get(info.ref)
        if not (policy and info.indivisible and info.workload.runs_to_completion):
            return None, False
        if policy.key not in self._learned:
            self._learned[policy.key] = durations_in(stored_history(policy))
        declared = bool(positive(info.indivisible.expected_seconds))
        return expected_seconds(info.indivisible, policy, self._learned[policy.key]), declared


def _leaving(cluster: str, group: PodGroup, cycle: Cycle) -> Running:
    per_node = cycle.layout.per_node([(cluster, group.bound + group.terminating)])
    return Running(ReplicaRequirements(cycle.layout.columns([group.size])), nodes_of(per_node), cycle.now, 0)


def _is_due(decision: Decision) -> bool:
    """A Job that shows any sign of having been sent is never sent again."""
    info, job = decision.info, decision.info.indivisible
    assert job is not None
    if decision.frozen or decision.reassignable:
        return not decision.frozen
    begun = job.runs_to_completion and (info.captured or job.started_at or job.finished)
    return bool(job.replicas) and not (info.weights or begun or (job.suspended and not job.runs_on_schedule))


def _sent(decision: Decision, split: Counter[str]) -> Decision:
    return replace(decision, split=split, division=Division(dict(split)), lost=frozenset(), waiting=Counter())
