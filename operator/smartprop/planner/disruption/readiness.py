"""Whether a workload is still enough to be moved."""

from collections import Counter

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import caps_of
from smartprop.planner.disruption.availability import can_take_steps
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import WorkloadInfo

# Members report a change within this, so a report is not mistaken for the result of a newer write.
_SETTLING = 2
# Until then an autoscaler may be about to undo its change.
_STEADY_COUNT = 30


def opted_in(decision: Decision) -> bool:
    return decision.policy.spec.rebalance.enabled and decision.movable and not decision.frozen


def may_rebalance(decision: Decision, cycle: Cycle) -> bool:
    """It has opted in, is at rest, and waits out nothing."""
    record, replicas = decision.record, decision.workload.replicas
    waits = record.target or max(record.rebalance_after, record.retry_after) > cycle.now
    if waits or decision.dormant or decision.ref in cycle.disruptions.backed_off:
        return False
    if not (opted_in(decision) and decision.in_force) or decision.permission.refused:
        return False
    whole = replicas and decision.split.total() == replicas and has_steady_count(decision, cycle)
    return bool(whole and has_settled(decision, cycle)) and can_take_steps(decision, cycle)


def may_tidy(decision: Decision) -> bool:
    """A move after a scale breaks no rule if it is left out, so it stops pods first only by consent."""
    return bool(decision.surge) or (
        opted_in(decision) and decision.workload.replicas > 1 and not decision.whole
    )


def has_steady_count(decision: Decision, cycle: Cycle) -> bool:
    return cycle.now - decision.record.scaled_at >= _STEADY_COUNT


def is_calm(decision: Decision, cycle: Cycle) -> bool:
    """Its last write has had its effect, and nothing in this cycle has changed its split."""
    info = decision.info
    if (
        info.record.step
        or decision.record.step
        or decision.scaled
        or decision.split != Counter(info.counts)
        or not decision.in_force
    ):
        return False
    heard = (name for name in decision.split.keys() - decision.record.pinned if cycle.is_ready(name))
    answered = all(info.has_answered(name) and not _is_shrinking(info, name) for name in heard)
    # A lost record is written again first, since its last write may have been a moment ago.
    recorded = info.record.written_at or decision.permission.advisory
    return answered and bool(recorded) and cycle.now - info.record.written_at > _SETTLING


def _is_shrinking(info: WorkloadInfo, cluster: str) -> bool:
    """Pods that are about to stop would be taken for the next step's new ones."""
    report = info.report(cluster)
    return report.ready > info.counts[cluster] and not report.rolling


def is_seen_at_rest(decision: Decision, cycle: Cycle) -> bool:
    info = decision.info
    return all(cycle.has_evidence(info, name) and not info.report(name).rolling for name in +decision.split)


def has_settled(decision: Decision, cycle: Cycle) -> bool:
    """Its pods are where its split says, all ready, and the source shows no others."""
    info = decision.info
    shown = {name: info.bound(name) + info.terminating(name) for name in info.pods}
    if Counter(shown) != decision.split or any(map(info.terminating, info.pods)):
        return False
    # Without a binding, as in a file, the pods are all that there is to go by.
    if not info.binding:
        return True
    ready = all(info.report(name).ready >= count for name, count in decision.split.items())
    return ready and not decision.record.step and is_seen_at_rest(decision, cycle)


def steady_caps(decision: Decision, cycle: Cycle, seconds: float) -> Split:
    """For the clusters that have been Ready for this long."""
    clusters, caps = cycle.snapshot.clusters, caps_of(decision, cycle)
    return {name: cap for name, cap in caps.items() if clusters[name].since <= cycle.now - seconds}


def are_ready(info: WorkloadInfo, counts: Split) -> bool:
    """With minReadySeconds, a pod counts once it has been ready for that long."""
    reports, patient = (
        ((info.report(name), count) for name, count in counts.items()),
        info.workload.min_ready_seconds,
    )
    return all((report.available if patient else report.ready) >= count for report, count in reports)


def is_stepping(decision: Decision) -> bool:
    """A guard moves nothing."""
    return decision.record.step is not None and decision.record.step.kind != "guard"
