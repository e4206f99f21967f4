"""What the status says of a Job."""

from dataclasses import replace

from smartprop.api.schema import positive
from smartprop.api.status import QueueStatus
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import why_closed
from smartprop.planner.findings import Reason
from smartprop.planner.jobs.quotas import short_quotas
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.place.misfit import misfit
from smartprop.planner.place.shortage import MOST_EXPLAINED, limits_of, show_fixes, show_size
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.queue.jobs import Hold, Wait
from smartprop.workloads.indivisible import EXPECTED_SECONDS


def report_hold(
    decision: Decision, hold: Hold, place: int, behind: Decision | None, cycle: Cycle
) -> Decision:
    count, unusable = (
        decision.workload.replicas,
        [name for name in decision.eligibility.allowed if not cycle.sees(name)],
    )
    pods, unsure = f"{count} pod{'s' * (count != 1)}", hold.reason == Wait.NEVER_FITS and unusable
    hiding = hold.reason == Wait.NEVER_FITS and _hiding_devices(decision, cycle)
    short = {} if unsure or hiding or behind else short_quotas(hold.job.request, cycle.nodes)
    quotas = "; ".join(f"{name}: {short[name]}" for name in list(short)[:MOST_EXPLAINED])
    reason = Wait.NO_ROOM if unsure or hiding else hold.reason
    reason = Wait.NO_QUOTA if short and reason == Wait.NO_ROOM else reason
    decision = replace(decision, queue=QueueStatus(place=place, waits_for=reason.value), unplaced=count)
    if unsure:
        message = f"waits until {', '.join(unusable[:5])} can be seen, since no other cluster holds {pods}."
        return decision.reporting(Reason.Queued, message)
    if hiding:
        message = f"waits until the devices that DRA serves in {', '.join(hiding[:5])} can be read."
        return decision.reporting(Reason.Queued, f"{message} `smartprop doctor` says how.")
    if hold.reason == Wait.NEVER_FITS:
        return _report_never(decision, pods, quotas, cycle)
    cause = f"room for {pods} in one cluster"
    if behind:
        # Another namespace's Job is never named.
        ahead = behind.ref if behind.policy.namespace == decision.policy.namespace else "a Job ahead"
        cause = f"{ahead}, for which the free room is kept"
    elif short:
        cause = f"quota for {pods}. {quotas}"
    elif hold.reserves is not None:
        cause += f", which is kept for it in {cycle.nodes.clusters[hold.reserves]} as other Jobs end"
    return decision.reporting(Reason.Queued, f"is number {place} in the queue, and waits for {cause}.")


def _report_never(decision: Decision, pods: str, quotas: str, cycle: Cycle) -> Decision:
    if quotas:
        lack, causes, fixes = "quota", quotas, ["raise the quota"]
    elif decision.info.parts:
        lack, causes, fixes = "room", _part_obstacles(decision, cycle), ["add nodes"]
    else:
        found = limits_of(decision, cycle)
        lack, causes, fixes = "room", str(found), found.fixes
        if found.reason is Reason.PodsRefused:
            return decision.reporting(
                found.reason, f"has pods that no cluster admits. {causes}. {show_fixes(fixes)}."
            )
    if decision.workload.replicas > 1:
        fixes.append("lower its parallelism" if decision.ref.kind == "Job" else "lower its counts")
    message = f"needs {lack} for {pods} in one cluster, and would have none even if all Jobs ended."
    return decision.reporting(
        Reason.DoesNotFit, f"{message} {causes or 'No cluster is eligible'}. {show_fixes(fixes)}."
    )


def _hiding_devices(decision: Decision, cycle: Cycle) -> list[str]:
    resources = decision.workload.pod.size
    return [name for name in decision.eligibility.open if cycle.layout.hidden_devices(name, resources)]


def _part_obstacles(decision: Decision, cycle: Cycle) -> str:
    names = decision.eligibility.allowed[:MOST_EXPLAINED]
    return "; ".join(
        f"{name}: {why_closed(decision, name, cycle) or _first_misfit(decision, name, cycle)}"
        for name in names
    )


def _first_misfit(decision: Decision, cluster: str, cycle: Cycle) -> str:
    nodes, layout = cycle.nodes, cycle.layout
    for part, (replica, count) in zip(
        decision.info.parts, cycle.part_requirements(decision.info), strict=True
    ):
        per_node = bind(nodes, replica, layout.per_cluster({cluster: count}))
        nodes = nodes.with_pods(replica, per_node)
        if per_node.sum() < count:
            held = f"{per_node.sum()} of the {count} pods of {show_size(part.workload.pod)}"
            return f"has room for {held}, and then {misfit(nodes, replica, layout, cluster)}"
    return "its pods do not fit in every order, or within spec.placement"


def report_job(decision: Decision, cycle: Cycle) -> Decision:
    job, info = decision.info.indivisible, decision.info
    assert job is not None
    if info.has_finished:
        return replace(decision, findings=())
    if job.expected_seconds and not positive(job.expected_seconds):
        message = f"has an annotation {EXPECTED_SECONDS} that is no positive number. It is ignored."
        decision = decision.reporting(Reason.InvalidAnnotation, message, ("Degraded",))
    if not job.runs_to_completion:
        return decision
    if info.record.taken_back or (decision.division and decision.reassignable):
        return _report_take_back(decision)
    if info.record.ended:
        return decision.reporting(
            Reason.ClusterLost,
            f"was sent to {', '.join(info.weights)}, which left before the Job was seen to finish. "
            "It is not started again. To run it once more, delete it and create it again.",
        )
    if lost := [name for name in info.weights if not cycle.is_ready(name)]:
        return decision.reporting(
            Reason.ClusterLost,
            f"was sent to {lost[0]}, which is not Ready and may still be running it. Restore the cluster, "
            "or delete the Job and create it again.",
        )
    if info.captured and not info.weights and not decision.frozen:
        message = "waits for the policy of an earlier Job of its name to go."
        return decision.reporting(Reason.WaitingForKarmada, message)
    return decision


def _report_take_back(decision: Decision) -> Decision:
    record = decision.info.record
    old = record.taken_back.cluster if record.taken_back else ", ".join(decision.reassignable)
    decision = replace(decision, findings=())
    if record.ended:
        return replace(decision, unplaced=decision.workload.replicas).reporting(
            Reason.Unschedulable,
            f"was taken back from {old}, and a pod may have run there meanwhile. "
            "It is not started again. To run it, delete it and create it again.",
        )
    message = f"is being taken back from {old}, where its pods do not start."
    return decision.reporting(Reason.WaitingForKarmada, message)
