"""Counts the replicas that have no room, and names the rule that stops them in each cluster."""

from collections import Counter
from copy import copy
from dataclasses import replace

from smartprop.api.quantity import show
from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Case
from smartprop.planner.constrain.spreading import policy_obstacle
from smartprop.planner.findings import Reason, show_split
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.place.misfit import misfit
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import bind

_MOST_EXPLAINED = 8


def report_shortage(case: Case, unmet: Split, cycle: Cycle) -> None:
    presence = case.presence
    if presence.holder and not case.recommending:
        return
    for name, count in presence.counts.items():
        if cycle.sees(name) and not presence.report(name).rolling:
            short = min(unmet.get(name, 0) + presence.refused.get(name, 0), count - presence.floor(name))
            case.unplaced += max(short - max(count - case.split[name], 0), 0)
    stranded = {name: case.split[name] for name in case.lost if case.split[name]}
    if stranded:
        message = f"has replicas in lost clusters ({show_split(stranded)}) and nowhere to start them. "
        message += f"{obstacles(case, cycle)}."
        case.report(Reason.ClusterLost, message)
    if case.unplaced and case.split:
        case.report(Reason.DoesNotFit, _explain(case, cycle))
    case.unplaced += sum(stranded.values())


def _explain(case: Case, cycle: Cycle) -> str:
    size = ", ".join(
        show(name, amount) for name, amount in sorted(case.workload.pod.size.items()) if name != "pods"
    )
    advice = "Add nodes, lower the requests or widen spec.placement"
    if case.workload.stateful:
        advice = "It has volumes, so add nodes where it is, or see spec.stateful"
    return (
        f"has no room for {case.unplaced} of {case.workload.replicas} replicas "
        f"({size or 'no requests'} each). {obstacles(case, cycle)}. {advice}."
    )


def obstacles(case: Case, cycle: Cycle) -> str:
    names = sorted(case.eligibility.allowed, key=lambda name: -case.split[name])[:_MOST_EXPLAINED]
    return "; ".join(
        f"{name}: {obstacle(case, name, cycle) or _too_little(case, name, cycle)}" for name in names
    )


def _too_little(case: Case, cluster: str, cycle: Cycle) -> str:
    """For a cluster that would take one more replica, which is of no use if they must stay together."""
    wanted = case.workload.replicas
    more, full = fill(case, {cluster: min(case.limit - case.split[cluster], wanted)}, cycle)
    count = more.total()
    held = f"{count} of the {wanted} pods" if case.whole else f"{count} more"
    cause = obstacle(replace(case, split=case.split + more), cluster, full) if count < wanted else ""
    return f"has room for {held}" + (f", and then {cause}" if cause else "")


def fill(case: Case, caps: Split, cycle: Cycle) -> tuple[Counter[str], Cycle]:
    """As many more of its replicas as these clusters hold, and the fleet once it has them."""
    ask, full = case.ask(1, caps, cycle), copy(cycle)
    counts = limits(cycle.nodes, ask)
    full.nodes = cycle.nodes.with_pods(ask.demand, bind(cycle.nodes, ask.demand, counts))
    return Counter(cycle.layout.by_name(counts)), full


def obstacle(case: Case, cluster: str, cycle: Cycle) -> str:
    """The rule or resource that stops one more replica in the cluster. Empty if nothing does."""
    return (
        case.obstacle(cluster, cycle)
        or misfit(cycle.nodes, cycle.demand(case.presence), cycle.layout, cluster)
        or policy_obstacle(case, cluster, cycle)
    )
