"""A Job that cannot start where it was sent, and never has, may go to another cluster.

Karmada cannot delete a Job only if it is still waiting. So one write removes it from its cluster and
suspends it in the next, and it starts there only once a later look shows that no pod can have run.
"""

from dataclasses import replace

from smartprop.api.record import TakeBack
from smartprop.cluster.arrays import Bools
from smartprop.cluster.filters.registry import POD_FILTERS
from smartprop.cluster.nodes import Nodes
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import without
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.scheduling.model.kube_scheduler import node_slots
from smartprop.workloads.report import JobProgress

# A pod that was created later than this after its Job began may have replaced one that ran.
_FIRST_PODS = 60
# After this, nodes and pods may have come and gone unseen, as while the operator was down.
_LONGEST_TAKE_BACK = 600


def with_take_back(decision: Decision, cycle: Cycle) -> Decision:
    """Lets the Job join the queue again. It stays where it is until the queue starts it elsewhere."""
    if len(decision.unschedulable) != 1 or not _may_leave(decision):
        return decision
    (home,), info = decision.unschedulable, decision.info
    if not (cycle.has_evidence(info, home) and _has_never_started(info, home)):
        return decision
    since = max(info.record.written_at, *(group.newest_created for group in info.pods[home]))
    if cycle.now - since < decision.policy.spec.failover_after_seconds or _depends_on_pods(info, cycle):
        return decision
    # Its pods may only be waiting for a node that another Job fills.
    if (
        _open(info, home, _without_jobs(home, cycle), cycle) != _open(info, home, cycle.layout.nodes, cycle)
    ).any():
        return decision
    return replace(decision, reassignable={home: decision.workload.replicas})


def take_back_from(home: str, info: WorkloadInfo, cycle: Cycle) -> TakeBack:
    return TakeBack(cluster=home, open_nodes=int(_open(info, home, _without_jobs(home, cycle), cycle).sum()))


def may_have_run(info: WorkloadInfo, taken: TakeBack, cycle: Cycle) -> bool:
    """Since it was taken back. A node that has come or been freed could have had a pod that we missed."""
    old, job = taken.cluster, info.indivisible
    assert job is not None
    if _shows_progress(job) or _shows_progress(info.report(old)) or info.bound(old) or info.terminating(old):
        return True
    if cycle.now - info.record.written_at > _LONGEST_TAKE_BACK:
        return True
    return cycle.sees(old) and take_back_from(old, info, cycle).open_nodes > taken.open_nodes


def has_left(info: WorkloadInfo, taken: TakeBack, cycle: Cycle) -> bool:
    removed = info.binding is not None and taken.cluster not in info.binding.clusters
    return removed and cycle.has_evidence(info, taken.cluster) and not info.pods.get(taken.cluster)


def _may_leave(decision: Decision) -> bool:
    info, job = decision.info, decision.info.indivisible
    assert job is not None
    ours = decision.in_force and decision.permission.takes_effect and info.has_own_policy and info.captured
    kept = job.stateful or decision.growing or info.weights.keys() & decision.policy.spec.held_clusters
    whole = job.runs_to_completion and job.has_fixed_pods and len(info.weights) == 1
    return ours and whole and not (kept or _shows_progress(job))


def _has_never_started(info: WorkloadInfo, home: str) -> bool:
    report, groups = info.report(home), info.pods.get(home, ())
    if not (groups and report.started_at) or _shows_progress(report):
        return False
    latest = report.started_at.timestamp() + _FIRST_PODS
    first = all(0 < group.newest_created <= latest for group in groups)
    return (
        first and info.pending(home) == info.counts[home] and not (info.bound(home) or info.terminating(home))
    )


def _shows_progress(status: JobProgress) -> bool:
    """A Job that was suspended has a condition, and its earlier pods count as nothing."""
    return bool(status.succeeded or status.failed or status.conditions)


def _depends_on_pods(info: WorkloadInfo, cycle: Cycle) -> bool:
    """Any pod that comes or goes could then let it start."""
    rules = cycle.requirements(info).rules
    return rules is not None and any(each.applies(rules) for each in POD_FILTERS)


def _without_jobs(cluster: str, cycle: Cycle) -> Nodes:
    jobs = [info.pods for info in cycle.infos if info.workload.runs_to_completion]
    there = ({cluster: pods[cluster]} for pods in (*jobs, *cycle.deleted) if cluster in pods)
    return without(cycle.layout.nodes, cycle.layout, there)


def _open(info: WorkloadInfo, cluster: str, nodes: Nodes, cycle: Cycle) -> Bools:
    """For each of the cluster's nodes, whether it would take a pod, as far as its source shows."""
    there = nodes.cluster_of == cycle.layout.cluster_index[cluster]
    return node_slots(nodes, cycle.requirements(info))[there] > 0
