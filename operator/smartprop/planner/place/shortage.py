"""Counts the replicas that have no room, and names the rule that stops them in each cluster."""

from collections import Counter
from copy import copy
from dataclasses import replace

from smartprop.api.quantity import show
from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.spreading import policy_obstacle
from smartprop.planner.findings import Reason, show_split
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.place.misfit import misfit
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import bind

_MOST_EXPLAINED = 8


def report_shortage(decision: Decision, unmet: Split, cycle: Cycle) -> None:
    info = decision.info
    if info.holder and not decision.recommending:
        return
    for name, count in info.counts.items():
        if cycle.sees(name) and not info.report(name).rolling:
            short = min(unmet.get(name, 0) + info.refused.get(name, 0), count - info.floor(name))
            decision.unplaced += max(short - max(count - decision.split[name], 0), 0)
    stranded = {name: decision.split[name] for name in decision.lost if decision.split[name]}
    if stranded:
        message = f"has replicas in lost clusters ({show_split(stranded)}) and nowhere to start them. "
        message += f"{obstacles(decision, cycle)}."
        decision.report(Reason.ClusterLost, message)
    if decision.unplaced and decision.split:
        decision.report(Reason.DoesNotFit, _explain(decision, cycle))
    decision.unplaced += sum(stranded.values())


def _explain(decision: Decision, cycle: Cycle) -> str:
    size = ", ".join(
        show(name, amount) for name, amount in sorted(decision.workload.pod.size.items()) if name != "pods"
    )
    advice = "Add nodes, lower the requests or widen spec.placement"
    if decision.workload.stateful:
        advice = "It has volumes, so add nodes where it is, or see spec.stateful"
    return (
        f"has no room for {decision.unplaced} of {decision.workload.replicas} replicas "
        f"({size or 'no requests'} each). {obstacles(decision, cycle)}. {advice}."
    )


def obstacles(decision: Decision, cycle: Cycle) -> str:
    names = sorted(decision.eligibility.allowed, key=lambda name: -decision.split[name])[:_MOST_EXPLAINED]
    return "; ".join(
        f"{name}: {obstacle(decision, name, cycle) or _too_little(decision, name, cycle)}" for name in names
    )


def _too_little(decision: Decision, cluster: str, cycle: Cycle) -> str:
    """For a cluster that would take one more replica, which is of no use if they must stay together."""
    wanted = decision.workload.replicas
    more, full = fill(decision, {cluster: min(decision.limit - decision.split[cluster], wanted)}, cycle)
    count = more.total()
    held = f"{count} of the {wanted} pods" if decision.whole else f"{count} more"
    cause = obstacle(replace(decision, split=decision.split + more), cluster, full) if count < wanted else ""
    return f"has room for {held}" + (f", and then {cause}" if cause else "")


def fill(decision: Decision, caps: Split, cycle: Cycle) -> tuple[Counter[str], Cycle]:
    """As many more of its replicas as these clusters hold, and the fleet once it has them."""
    request, full = decision.request(1, caps, cycle), copy(cycle)
    counts = limits(cycle.nodes, request)
    full.nodes = cycle.nodes.with_pods(request.replica, bind(cycle.nodes, request.replica, counts))
    return Counter(cycle.layout.by_name(counts)), full


def obstacle(decision: Decision, cluster: str, cycle: Cycle) -> str:
    """The rule or resource that stops one more replica in the cluster. Empty if nothing does."""
    return (
        decision.obstacle(cluster, cycle)
        or misfit(cycle.nodes, cycle.replica(decision.info), cycle.layout, cluster)
        or policy_obstacle(decision, cluster, cycle)
    )
