"""A cluster that spec.suspension holds keeps its copy and its count."""

from collections import Counter
from dataclasses import replace

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.findings import Reason, show_split
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.scheduling.model.division import divide
from smartprop.scheduling.model.weights import filled


def with_pins(decision: Decision, cycle: Cycle) -> Decision:
    spec, info = decision.policy.spec, decision.info
    if spec.hands_off or not (spec.held_clusters or info.record.pinned):
        return decision
    known = {} if info.holder else info.record.pinned
    pinned = {
        name: 0
        if name in known and _lost_its_copy(info, name, cycle)
        else known.get(name, _running(info, name))
        for name in sorted(spec.held_clusters)
    }
    decision = decision.recording(pinned=pinned)
    if decision.frozen or not decision.split:
        return decision
    # A scale changes their shares like any others', and Karmada deletes a copy whose share is none.
    total, uid = decision.split.total(), info.workload.uid
    fixed = filled(total, pin_ceilings(decision, cycle), uid)
    rest = Counter(divide(total - fixed.total(), decision.split - fixed, uid))
    excess = Counter({name: rest[name] for name in pinned})
    return replace(decision, split=fixed + rest, added=(decision.added & rest) | excess)


def report_withheld(decision: Decision) -> Decision:
    """With no other cluster open, what a scale-up adds is assigned to a held one, and never gets there."""
    pinned = decision.record.pinned
    withheld = Counter({name: decision.split[name] for name in pinned}) - Counter(pinned)
    if not withheld or decision.frozen:
        return decision
    message = f"has replicas that wait for spec.suspension to release their cluster ({show_split(withheld)})."
    return decision.reporting(Reason.Suspended, message)


def pin_ceilings(decision: Decision, cycle: Cycle) -> list[Split]:
    """Each keeps a share before any keeps all of its count."""
    pinned = {
        name: count
        for name, count in decision.record.pinned.items()
        if count and name in cycle.history.clusters
    }
    return [dict.fromkeys(pinned, 1), pinned]


def _running(info: WorkloadInfo, cluster: str) -> int:
    """A surge's extra pods are not its own, and may not be ready."""
    step = info.record.step
    if step and step.kind == "surge":
        return step.before.get(cluster, 0)
    if step and cluster in step.holds:
        return step.held_at(cluster)
    return info.expected.get(cluster, 0)


def _lost_its_copy(info: WorkloadInfo, cluster: str, cycle: Cycle) -> bool:
    """A scale-down left it no share. Karmada then deletes the copy, and the hold keeps a new one away."""
    if info.workload.replicas and cluster not in info.expected:
        return True
    return cycle.has_evidence(info, cluster) and not (info.report(cluster).known or info.pods.get(cluster))
