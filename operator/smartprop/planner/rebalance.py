"""When a policy that opted in should move replicas, and where to."""

from collections import Counter
from dataclasses import replace

from smartprop.agent.choice import choose
from smartprop.api.memory import Split
from smartprop.fleet.nodes import PODS, Nodes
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
    if not all(caps.get(name) and room.get(name) for name in returning):
        return None
    case.remember(home=None)
    return home


def _better_split(case: Case, cycle: Cycle) -> Split | None:
    """A gain counts only if it is there at every look for stableSeconds, which noise is not."""
    timers, ref, rules = cycle.timers, case.presence.ref, case.policy.spec.rebalance
    if cycle.now < case.memory.rebalance_after:
        return None
    if timers.age("looked", ref) < min(_LOOK_EVERY, rules.stable_seconds):
        if timers.running("gain", ref):
            timers.age("gain", ref)
        return None
    timers.restart("looked", ref)
    split, gain = _fresh_split(case, cycle)
    worthwhile = sum(split.values()) == case.workload.replicas and gain >= rules.min_gain_points
    return split if worthwhile and timers.age("gain", ref) >= rules.stable_seconds else None


def _fresh_split(case: Case, cycle: Cycle) -> tuple[Split, float]:
    emptied = without(cycle.nodes, cycle.layout, [case.presence.pods])
    caps = case.split + Counter(_steady_caps(case, cycle))
    ask = case.ask(case.workload.replicas, caps, cycle)
    ask = replace(ask, demand=replace(ask.demand, resident=None))
    counts = choose(emptied, ask, cycle.table)
    after = emptied.with_pods(ask.demand, bind(emptied, ask.demand, counts))
    usable = [name for name in case.eligibility.open if cycle.sees(name)]
    return cycle.layout.by_name(counts), _unevenness(cycle.nodes, usable) - _unevenness(after, usable)


def _unevenness(nodes: Nodes, clusters: list[str]) -> float:
    """Imbalance of load, measured use included, over these clusters alone."""
    counted = [nodes.clusters[index] in clusters for index in range(len(nodes.clusters))]
    allocatable = nodes.allocatable * [counted[index] for index in nodes.cluster_of]
    sizes = nodes.per_cluster(nodes.cluster_of >= 0)[nodes.cluster_of]
    load = nodes.requested.copy()
    load[:PODS] += nodes.excess[:, nodes.cluster_of] / sizes
    return imbalance(replace(nodes, allocatable=allocatable, requested=load))


def _steady_caps(case: Case, cycle: Cycle) -> Split:
    steady_since = cycle.now - case.policy.spec.rebalance.stable_seconds
    return {
        name: cap
        for name, cap in case.caps(cycle).items()
        if cycle.snapshot.clusters[name].since <= steady_since
    }
