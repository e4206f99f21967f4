"""Counts the replicas that have no capacity, and names the rule that stops them in each cluster."""

from collections import Counter
from dataclasses import replace

from smartprop.api.quantity import show
from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.gate import belongings
from smartprop.planner.constrain.limits import request_for, why_closed
from smartprop.planner.constrain.spreading import policy_obstacle
from smartprop.planner.findings import Reason, show_split
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.place.misfit import misfit
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.workloads.pod.spec import PodSpec

MOST_EXPLAINED = 8


def count_shortage(decision: Decision, cycle: Cycle) -> Decision:
    if decision.info.holder and not decision.permission.advisory:
        return decision
    unplaced = decision.unplaced + decision.waiting.total()
    stranded = {
        name: decision.split[name] for name in decision.lost if decision.split[name] and not decision.queue
    }
    if stranded:
        message = f"has replicas in lost clusters ({show_split(stranded)}) and nowhere to start them. "
        decision = decision.reporting(Reason.ClusterLost, f"{message}{obstacles(decision, cycle)}.")
    if unplaced and decision.split and not decision.queue:
        decision = decision.reporting(Reason.DoesNotFit, _explain(decision, unplaced, cycle))
    unplaced += sum(stranded.values())
    return decision if unplaced == decision.unplaced else replace(decision, unplaced=unplaced)


def _explain(decision: Decision, unplaced: int, cycle: Cycle) -> str:
    size = "up to " * bool(decision.info.parts) + show_size(decision.workload.pod)
    advice = "Add nodes, lower the requests or widen spec.placement"
    if decision.workload.stateful:
        advice = f"It has {belongings(decision.workload)}, so add nodes where it is, or see spec.stateful"
    return (
        f"has no room for {unplaced} of {decision.workload.replicas} replicas "
        f"({size} each). {obstacles(decision, cycle)}. {advice}."
    )


def show_size(pod: PodSpec) -> str:
    amounts = (show(name, amount) for name, amount in sorted(pod.size.items()) if name != "pods")
    return ", ".join(amounts) or "no requests"


def obstacles(decision: Decision, cycle: Cycle) -> str:
    names = sorted(decision.eligibility.allowed, key=lambda name: -decision.split[name])[:MOST_EXPLAINED]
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
    request = request_for(decision, 1, caps, cycle)
    counts = limits(cycle.nodes, request)
    full = replace(
        cycle.free, nodes=cycle.nodes.with_pods(request.replica, bind(cycle.nodes, request.replica, counts))
    )
    return Counter(cycle.layout.by_name(counts)), cycle.having(free=full)


def obstacle(decision: Decision, cluster: str, cycle: Cycle) -> str:
    """The rule or resource that stops one more replica in the cluster. Empty if nothing does."""
    return (
        why_closed(decision, cluster, cycle)
        or misfit(cycle.nodes, cycle.requirements(decision.info), cycle.layout, cluster)
        or policy_obstacle(decision, cluster, cycle)
    )
