"""What the status says of a Job."""

from smartprop.api.schema import positive
from smartprop.api.status import QueueStatus
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.place.shortage import obstacles
from smartprop.scheduling.queue.jobs import Hold, Wait
from smartprop.workloads.kinds.job import EXPECTED_SECONDS


def report_hold(decision: Decision, hold: Hold, place: int, behind: Decision | None, cycle: Cycle) -> None:
    decision.queue, decision.unplaced = (
        QueueStatus(place=place, waits_for=hold.reason.value),
        decision.workload.replicas,
    )
    pods = f"{decision.unplaced} pod{'s' * (decision.unplaced != 1)}"
    unusable = [name for name in decision.eligibility.allowed if not cycle.sees(name)]
    if hold.reason == Wait.NEVER_FITS and unusable:
        decision.queue = QueueStatus(place=place, waits_for=Wait.NO_ROOM.value)
        message = f"waits until {', '.join(unusable[:5])} can be seen, since no other cluster holds {pods}."
        decision.report(Reason.Queued, message)
        return
    if hold.reason == Wait.NEVER_FITS:
        message = f"needs room for {pods} in one cluster, and would have none even if all Jobs ended. "
        message += (
            f"{obstacles(decision, cycle) or 'No cluster is eligible'}. Add nodes, or lower its parallelism."
        )
        decision.report(Reason.DoesNotFit, message)
        return
    cause = f"room for {pods} in one cluster"
    if behind:
        # Another namespace's Job is never named.
        ahead = behind.info.ref if behind.policy.namespace == decision.policy.namespace else "a Job ahead"
        cause = f"{ahead}, for which the free room is kept"
    elif hold.reserves is not None:
        cause += f", which is kept for it in {cycle.nodes.clusters[hold.reserves]} as other Jobs end"
    decision.report(Reason.Queued, f"is number {place} in the queue, and waits for {cause}.")


def report_job(decision: Decision, cycle: Cycle) -> None:
    job, info = decision.info.job, decision.info
    assert job is not None
    if info.has_finished:
        decision.findings.clear()
        return
    if job.expected_seconds and not positive(job.expected_seconds):
        message = f"has an annotation {EXPECTED_SECONDS} that is no positive number. It is ignored."
        decision.report(Reason.InvalidAnnotation, message, ("Degraded",))
    if info.record.ended:
        decision.report(
            Reason.ClusterLost,
            f"was sent to {', '.join(info.weights)}, which left before the Job was seen to finish. "
            "It is not started again. To run it once more, delete it and create it again.",
        )
    elif lost := [name for name in info.weights if not cycle.is_ready(name)]:
        decision.report(
            Reason.ClusterLost,
            f"was sent to {lost[0]}, which is not Ready and may still be running it. Restore the cluster, "
            "or delete the Job and create it again.",
        )
    elif info.refused:
        decision.findings[:] = [item for item in decision.findings if item.reason != Reason.DoesNotFit]
        decision.report(
            Reason.DoesNotFit,
            f"was sent to {', '.join(info.refused)}, where its pods do not start. It is never moved: "
            "see the pods' events, or delete the Job and create it again.",
        )
    elif info.captured and not info.weights and not decision.frozen:
        decision.report(Reason.WaitingForKarmada, "waits for the policy of an earlier Job of its name to go.")
