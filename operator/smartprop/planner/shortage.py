"""Counts the replicas that have no room, and names the rule that stops them in each cluster."""

import numpy as np

from smartprop.api.memory import Split
from smartprop.fleet.nodes import Bools
from smartprop.fleet.quantity import show
from smartprop.planner.case import Case
from smartprop.planner.cycle import Cycle
from smartprop.planner.findings import Reason, show_split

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
        message += f"{_obstacles(case, cycle)}."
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
        f"({size or 'no requests'} each). {_obstacles(case, cycle)}. {advice}."
    )


def _obstacles(case: Case, cycle: Cycle) -> str:
    names = sorted(case.eligibility.allowed, key=lambda name: -case.split[name])[:_MOST_EXPLAINED]
    return "; ".join(f"{name}: {case.obstacle(name, cycle) or _misfit(case, name, cycle)}" for name in names)


def _misfit(case: Case, cluster: str, cycle: Cycle) -> str:
    """Applies the mask's rules one by one, and names the one that removes the last node."""
    nodes, demand = cycle.nodes, cycle.demand(case.presence)
    left = nodes.cluster_of == cycle.layout.cluster_index[cluster]
    if not left.any():
        return "no node is Ready and schedulable"
    left &= cycle.layout.admitted(case.workload.pod)
    if not left.any():
        return "no node passes the pod's node selector and tolerations"
    if resource := _exhausts(left, nodes.allocatable >= demand.request, nodes.resources):
        return f"no node is large enough ({resource})"
    if resource := _exhausts(left, nodes.free >= demand.request, nodes.resources):
        return f"no node has enough {resource} free"
    return "has room"


def _exhausts(candidates: Bools, enough: Bools, resources: tuple[str, ...]) -> str:
    remaining = np.logical_and.accumulate(enough[:, candidates], axis=0).sum(axis=1) > 0
    return "" if remaining[-1] else resources[int(remaining.argmin())]
