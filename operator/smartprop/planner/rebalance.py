"""When a policy that opted in should move replicas, and where to."""

from collections import Counter
from dataclasses import replace

from smartprop.agent.ask import Ask
from smartprop.agent.choice import choose
from smartprop.api.memory import Split
from smartprop.fleet.nodes import PODS, Ints, Nodes
from smartprop.planner.case import Case
from smartprop.planner.cycle import Cycle
from smartprop.planner.room import room_by_name, without
from smartprop.simulator.division import divide
from smartprop.simulator.karmada import imbalance
from smartprop.simulator.scheduler import bind

# Looking costs a decision, so each workload is looked at only this often.
_LOOK_EVERY = 30


def find_target(case: Case, cycle: Cycle) -> Split | None:
    presence = case.presence
    calm = all(
        cycle.has_evidence(presence, name) and not presence.report(name).rolling for name in case.split
    )
    if not calm or presence.blocked:
        return None
    return _way_home(case, cycle) or _better_split(case, cycle)


def _way_home(case: Case, cycle: Cycle) -> Split | None:
    """The split from before an outage, once its clusters are steady and have the room."""
    if not case.memory.home:
        return None
    home = divide(case.workload.replicas, case.memory.home, case.workload.uid)
    returning = Counter(home) - case.split
    if not returning or not set(returning) <= set(case.eligibility.allowed):
        case.remember(home=None)
        return None
    caps, room = (
        _steady_caps(case, cycle),
        room_by_name(cycle.nodes, cycle.layout, cycle.demand(case.presence)),
    )
    return home if all(caps.get(name) and room.get(name) for name in returning) else None


def _better_split(case: Case, cycle: Cycle) -> Split | None:
    """One and the same split must gain in every cycle for stableSeconds. Noise always offers some split."""
    timers, ref, rules = cycle.timers, case.presence.ref, case.policy.spec.rebalance
    if cycle.now < case.memory.rebalance_after:
        return None
    candidate: Split | None = timers.subject("gain", ref)
    if not (candidate and _is_worthwhile(candidate, case, cycle)):
        if timers.age("looked", ref) < min(_LOOK_EVERY, rules.stable_seconds):
            return None
        timers.restart("looked", ref)
        candidate = _fresh_split(case, cycle)
        if not _is_worthwhile(candidate, case, cycle):
            return None
        timers.restart("gain", ref, subject=candidate)
    return candidate if timers.age("gain", ref) >= rules.stable_seconds else None


def _afresh(case: Case, cycle: Cycle) -> tuple[Nodes, Ask]:
    """The fleet without the workload, and the workload as if it were new."""
    caps = case.split + Counter(_steady_caps(case, cycle))
    ask = case.ask(case.workload.replicas, caps, cycle, staying={})
    emptied = without(cycle.nodes, cycle.layout, [case.presence.pods])
    return emptied, replace(ask, demand=replace(ask.demand, resident=None))


def _fresh_split(case: Case, cycle: Cycle) -> Split:
    return cycle.layout.by_name(choose(*_afresh(case, cycle), cycle.table))


def _is_worthwhile(split: Split, case: Case, cycle: Cycle) -> bool:
    emptied, ask = _afresh(case, cycle)
    per_node = bind(emptied, ask.demand, cycle.layout.per_cluster(split).clip(0, ask.cap))
    usable = cycle.layout.per_cluster({name: cycle.sees(name) for name in case.eligibility.open})
    gain = _unevenness(cycle.nodes, usable) - _unevenness(emptied.with_pods(ask.demand, per_node), usable)
    return per_node.sum() == ask.count and gain >= case.policy.spec.rebalance.min_gain_points


def _unevenness(nodes: Nodes, counted: Ints) -> float:
    """Imbalance of load, measured use included, over the counted clusters."""
    load = nodes.requested.copy()
    load[:PODS] += (nodes.excess / nodes.per_cluster(nodes.cluster_of >= 0).clip(1))[:, nodes.cluster_of]
    return imbalance(
        replace(nodes, allocatable=nodes.allocatable * counted[nodes.cluster_of], requested=load)
    )


def _steady_caps(case: Case, cycle: Cycle) -> Split:
    steady_since = cycle.now - case.policy.spec.rebalance.stable_seconds
    return {
        name: cap
        for name, cap in case.caps(cycle).items()
        if cycle.snapshot.clusters[name].since <= steady_since
    }
