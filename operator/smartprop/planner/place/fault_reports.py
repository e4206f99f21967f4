"""Gives each refusal and failure in a member its own reason, the member's words and a fix."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from smartprop.planner.constrain.decision import Decision
from smartprop.planner.findings import Conditions, Finding, Reason, Shared, show_names, show_time
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.faults import Fault, faults_in, is_own_fault, standing_refusals
from smartprop.planner.observe.requirements import capacity_by_name
from smartprop.planner.observe.unschedulable import PATIENCE
from smartprop.planner.remedies import Blame

_HEADLINES = {
    Reason.ApplyFailed: "cannot be applied",
    Reason.PodsRefused: "has pods that are not created",
    Reason.Unschedulable: "has pods that get no node",
    Reason.PodsFailing: "has pods that do not run",
}
_LOOK_THERE = {
    Reason.PodsRefused: "the namespace's FailedCreate events",
    Reason.Unschedulable: "the pods' events",
}

# Each fault, and the clusters that have it.
type Faults = Mapping[Fault, list[str]]


def lasting_faults(decision: Decision, cycle: Cycle) -> Faults:
    """Those that are neither a lack of capacity nor about to pass, where the replicas stay."""
    found = defaultdict(list)
    info = decision.info
    # Between its runs, a CronJob has a home and no count.
    for cluster in sorted({*info.counts, *info.weights} & {*+decision.split, *decision.home}):
        for fault in faults_in(info, cluster, cycle):
            if _lasts(fault, decision, cluster, cycle):
                found[fault._replace(since=0)].append(cluster)
    return found


def _lasts(fault: Fault, decision: Decision, cluster: str, cycle: Cycle) -> bool:
    info = decision.info
    if fault.reason is Reason.PodsFailing:
        return True
    # A namespace or a ServiceAccount often arrives a moment after the workload.
    old = cycle.now - max(fault.since, info.record.written_at) >= PATIENCE
    if fault.reason is Reason.ApplyFailed:
        return old or cluster in decision.refused
    blame = fault.remedy.blame if fault.words else Blame.MEMBER
    if old and (blame is Blame.WORKLOAD or (blame is Blame.UNKNOWN and is_own_fault(info, cluster, cycle))):
        return True
    blocked = cluster in blocked_rollouts(decision)
    if blocked and fault.reason is Reason.PodsRefused:
        return True
    stuck = blocked or (cluster in decision.refused and decision.waiting[cluster] > 0)
    return stuck and cluster in capacity_by_name(cycle.layout.nodes, cycle.layout, cycle.requirements(info))


def blocked_rollouts(decision: Decision) -> frozenset[str]:
    """The clusters where a rollout is stuck, unless a move is about to free it."""
    helped = not decision.attempt.obstacle if decision.attempt else decision.record.step
    return frozenset() if helped else decision.stuck_rollouts


def report_faults(decision: Decision, faults: Faults, cycle: Cycle) -> Decision:
    findings = [_finding(fault, clusters, decision, cycle) for fault, clusters in faults.items()]
    findings += _back_offs(decision, {*clusters for clusters in faults.values()}, cycle)
    return replace(decision, findings=(*decision.findings, *findings)) if findings else decision


def _finding(fault: Fault, clusters: list[str], decision: Decision, cycle: Cycle) -> Finding:
    if fault.words:
        detail = f": {fault.words}. {fault.remedy.fix}."
    else:
        detail = f", though it seems to have room there. {_why_wordless(fault, clusters[0], cycle)}."
    # Ready is about placement, and a crash loop would switch it at every restart.
    conditions: Conditions = ("Degraded",) if fault.reason is Reason.PodsFailing else ("Ready",)
    if fault.reason is not Reason.PodsFailing and decision.workload.runs_to_completion:
        detail += " To send it elsewhere or change its pods, delete it and create it again."
    headline, where = _HEADLINES[fault.reason], show_names(clusters)
    shared = Shared(f"{decision.ref} ({where})", headline + detail)
    return Finding(fault.reason, f"{decision.ref} {headline} in {where}{detail}", conditions, shared)


def _why_wordless(fault: Fault, cluster: str, cycle: Cycle) -> str:
    member, look = cycle.layout.members[cluster], f"Read {_LOOK_THERE[fault.reason]} in the member"
    if member.source == "prometheus":
        return f"{look}: Prometheus does not show the cause"
    if member.event_problem and fault.reason is Reason.PodsRefused:
        return f"{look}: smartprop {member.event_problem}"
    return look


def _back_offs(decision: Decision, reported: set[str], cycle: Cycle) -> Iterator[Finding]:
    """The replicas have gone elsewhere, so nothing else would show that a cluster turned them down."""
    for cluster, fault in standing_refusals(decision.info, cycle).items():
        if cluster not in reported and cluster in decision.eligibility.allowed:
            detail = f"{fault.words}. {fault.remedy.fix}."
            until = show_time(decision.info.record.avoid[cluster])
            yield Finding(
                fault.reason,
                f"{decision.ref} did not start in {cluster}, and avoids it until {until}: {detail}",
                ("Degraded",),
                Shared(
                    f"{decision.ref} ({cluster})", f"did not start, and avoids that cluster for now: {detail}"
                ),
            )
