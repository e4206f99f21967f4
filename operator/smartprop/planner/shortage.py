"""Counts the replicas that have no room, and names the rule that stops them in each cluster."""

from smartprop.api.memory import Split
from smartprop.fleet.quantity import show
from smartprop.planner.case import Case
from smartprop.planner.cycle import Cycle
from smartprop.planner.findings import Reason, show_split
from smartprop.planner.misfit import misfit
from smartprop.planner.spreading import policy_obstacle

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
    return "; ".join(f"{name}: {obstacle(case, name, cycle) or 'has room'}" for name in names)


def obstacle(case: Case, cluster: str, cycle: Cycle) -> str:
    """The rule or resource that stops one more replica in the cluster. Empty if nothing does."""
    return (
        case.obstacle(cluster, cycle)
        or misfit(cycle.nodes, cycle.demand(case.presence), cycle.layout, cluster)
        or policy_obstacle(case, cluster, cycle)
    )
