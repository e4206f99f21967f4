"""Which workloads the optimiser may move, and the way home after an outage."""

from collections import Counter
from dataclasses import replace

import numpy as np

from smartprop.api.record import Split
from smartprop.cluster.proposal import Shift
from smartprop.planner.constrain.decision import Case
from smartprop.planner.constrain.spreading import breaks_rules
from smartprop.planner.disruption.availability import least_ready
from smartprop.planner.disruption.voluntary.excess import excess_of
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import room_by_name
from smartprop.scheduling.model.division import divide
from smartprop.scheduling.request import Ask
from smartprop.scheduling.search.tenants import Relocation, Tenant


def opted_in(case: Case) -> bool:
    return case.policy.spec.rebalance.enabled and case.movable and not case.frozen


def way_home(case: Case, cycle: Cycle) -> Split | None:
    """The split from before an outage, once its clusters are steady and have the room."""
    if not case.memory.home or case.presence.blocked or not _is_seen_at_rest(case, cycle):
        return None
    home = divide(case.workload.replicas, case.memory.home, case.workload.uid)
    returning = Counter(home) - case.split
    if (
        not returning
        or not set(returning) <= set(case.eligibility.allowed)
        or breaks_rules(case, cycle, home)
    ):
        case.remember(home=None)
        return None
    caps = _steady_caps(case, cycle, case.policy.spec.rebalance.stable_seconds)
    room = room_by_name(cycle.nodes, cycle.layout, cycle.demand(case.presence))
    # The optimiser could undo a part of the way, which would then be tried again for ever.
    fits = all(min(caps.get(name, 0), room.get(name, 0)) >= count for name, count in returning.items())
    return home if fits else None


def has_settled(case: Case, cycle: Cycle) -> bool:
    """Its pods are where its split says, all ready, and the source shows no others."""
    presence = case.presence
    shown = {name: presence.bound(name) + presence.terminating(name) for name in presence.pods}
    if Counter(shown) != case.split or any(map(presence.terminating, presence.pods)):
        return False
    if cycle.settings.printed and not presence.binding:
        return True
    ready = all(presence.report(name).ready >= count for name, count in case.split.items())
    return ready and not case.memory.step and _is_seen_at_rest(case, cycle)


def may_move(case: Case, cycle: Cycle) -> bool:
    """A printed plan shows what the operator would do once its waits are over."""
    memory, replicas = case.memory, case.workload.replicas
    waits = memory.target or max(memory.rebalance_after, memory.retry_after) > cycle.now
    benched = case.presence.ref in (cycle.timers.subject("benched") or ())
    if not cycle.settings.printed and (waits or benched or not case.in_force or case.refusal(cycle)):
        return False
    if not (opted_in(case) and replicas and case.split.total() == replicas and has_settled(case, cycle)):
        return False
    return replicas - least_ready(case, cycle)[0] >= (replicas if case.whole else 1)


def tenant_of(case: Case, cycle: Cycle, *, for_room: bool) -> Tenant | None:
    """Making room does not wait for a cluster to have been Ready for stableSeconds, or for a stay to end."""
    if case.memory.stay_until > cycle.now and not (for_room or cycle.settings.printed):
        return None
    rules, split = case.policy.spec.rebalance, cycle.layout.per_cluster(case.split)
    caps = _steady_caps(case, cycle, 0 if for_room else rules.stable_seconds)
    ask = case.ask(case.workload.replicas, caps, cycle, staying={})
    pods = ask.demand.resident
    # Pods on nodes that are cordoned or not Ready are not in the arrays.
    if pods is None or not np.array_equal(cycle.nodes.per_cluster(pods), split):
        return None
    ranked = case.workload.kind == "Deployment"
    tenant = Tenant(case.presence.ref, ask, pods, split, rules.min_gain_points, ranked)
    if (excess := excess_of(case.presence, ask.demand, pods, cycle)) is None:
        return tenant
    return replace(tenant, ask=replace(ask, demand=replace(ask.demand, excess=excess[1])), doubt=excess[::2])


def relocation_of(shift: Shift, case: Case | None, cycle: Cycle, *, for_room: bool) -> Relocation | None:
    """A proposed shift in this snapshot's terms, if the workload is still as it was and may still move."""
    if case is None or case.split != Counter(shift.before) or not may_move(case, cycle):
        return None
    tenant = None if breaks_rules(case, cycle, shift.after) else tenant_of(case, cycle, for_room=for_room)
    return Relocation(tenant, cycle.layout.per_cluster(shift.after)) if tenant else None


def wants_room(case: Case, cycle: Cycle) -> bool:
    """Replicas that a member refuses, or that wait for new nodes, do not lack room that a move could make."""
    presence = case.presence
    if not (case.unplaced and case.split) or case.frozen or case.recommending or presence.job:
        return False
    if case.refusal(cycle):
        return False
    lacks_room = presence.blocked.keys() - presence.refused.keys() - case.growing.keys()
    return cycle.settings.printed or (bool(lacks_room) and case.memory.room_after <= cycle.now)


def need_of(case: Case, cycle: Cycle) -> Ask:
    """The replicas that have no room. They may start where they wait, which a redirect would not try."""
    waiting = Counter(case.presence.blocked)
    staying = case.split - waiting
    caps = {
        name: case.limit - staying[name]
        for name in (case.split if case.workload.stateful else case.eligibility.allowed)
        if cycle.sees(name) and name not in case.presence.refused
        if name in waiting or not case.obstacle(name, cycle)
    }
    return case.ask(case.unplaced, caps, cycle, staying)


def _is_seen_at_rest(case: Case, cycle: Cycle) -> bool:
    presence = case.presence
    return all(
        cycle.has_evidence(presence, name) and not presence.report(name).rolling for name in +case.split
    )


def _steady_caps(case: Case, cycle: Cycle, seconds: float) -> Split:
    return {
        name: cap
        for name, cap in case.caps(cycle).items()
        if cycle.settings.printed or cycle.snapshot.clusters[name].since <= cycle.now - seconds
    }
