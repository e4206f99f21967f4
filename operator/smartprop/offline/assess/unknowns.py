"""Why a node might not be all that a workload's replicas lack. Nothing is promised for such a workload."""

from smartprop.planner.constrain.decision import Decision
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.pod_rules import unverified_rules
from smartprop.planner.observe.requirements import capacity_by_name


def why_unknown(decision: Decision, cycle: Cycle) -> str:
    info, workload = decision.info, decision.workload
    for each in decision.permission.objections:
        if each.finding and each.finding.reason != Reason.HeldByOtherPolicy:
            return f"its status would say {each.finding.reason.name}"
    spec, binding = decision.policy.spec, info.binding
    if spec.hands_off or spec.held_clusters or workload.paused or (binding and binding.suspended):
        return "it is paused or suspended"
    if info.in_transit or (binding and binding.evictions):
        return "it is being moved"
    for cluster in sorted({*info.dispatched, *info.pods}):
        if cause := _unknown_in(cluster, decision, cycle):
            return cause
    if info.pod_overridden:
        return "an override changes its pods, so their size in another cluster is unknown"
    rules = unverified_rules(workload, cycle.layout, filter(cycle.sees, decision.eligibility.open))
    return f"its rules cannot be checked: {', '.join(rules)}" if rules else ""


def _unknown_in(cluster: str, decision: Decision, cycle: Cycle) -> str:
    info = decision.info
    report, bound, pending = info.report(cluster), info.bound(cluster), info.pending(cluster)
    if not cycle.sees(cluster):
        return f"it has replicas in {cluster}, whose nodes are not known"
    if report.rejected:
        return f"{cluster} refuses it"
    groups = info.pods.get(cluster, ())
    if report.rolling or len(groups) > 1 or info.terminating(cluster):
        return "it is in a rollout, or has pods that are stopping"
    if bound + pending != info.dispatched.get(cluster, 0):
        return f"{cluster} does not have the pods that Karmada asks of it"
    if report.ready < bound or not info.reported_current(cluster):
        return "it has pods with a node that are not ready"
    if pending and cluster in capacity_by_name(cycle.layout.nodes, cycle.layout, cycle.requirements(info)):
        return f"it has Pending pods that seem to fit {cluster}, so something else stops them"
    return ""
