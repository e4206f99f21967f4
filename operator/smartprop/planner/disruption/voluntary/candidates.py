"""Which workloads the optimiser may move, and the way home after an outage."""

from collections import Counter
from dataclasses import replace

import numpy as np

from smartprop.api.record import Split
from smartprop.cluster.proposal import Shift
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.spreading import breaks_rules
from smartprop.planner.disruption.availability import least_ready
from smartprop.planner.disruption.voluntary.excess import excess_of
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import capacity_by_name
from smartprop.scheduling.model.division import divide
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.search.tenants import Relocation, Tenant


def opted_in(decision: Decision) -> bool:
    return decision.policy.spec.rebalance.enabled and decision.movable and not decision.frozen


def way_home(decision: Decision, cycle: Cycle) -> Split | None:
    """The split from before an outage, once its clusters are steady and have the room."""
    if not decision.record.home or decision.info.blocked or not _is_seen_at_rest(decision, cycle):
        return None
    home = divide(decision.workload.replicas, decision.record.home, decision.workload.uid)
    returning = Counter(home) - decision.split
    if (
        not returning
        or not set(returning) <= set(decision.eligibility.allowed)
        or breaks_rules(decision, cycle, home)
    ):
        decision.remember(home=None)
        return None
    caps = _steady_caps(decision, cycle, decision.policy.spec.rebalance.stable_seconds)
    room = capacity_by_name(cycle.nodes, cycle.layout, cycle.replica(decision.info))
    # The optimiser could undo a part of the way, which would then be tried again for ever.
    fits = all(min(caps.get(name, 0), room.get(name, 0)) >= count for name, count in returning.items())
    return home if fits else None


def has_settled(decision: Decision, cycle: Cycle) -> bool:
    """Its pods are where its split says, all ready, and the source shows no others."""
    info = decision.info
    shown = {name: info.bound(name) + info.terminating(name) for name in info.pods}
    if Counter(shown) != decision.split or any(map(info.terminating, info.pods)):
        return False
    if cycle.settings.printed and not info.binding:
        return True
    ready = all(info.report(name).ready >= count for name, count in decision.split.items())
    return ready and not decision.record.step and _is_seen_at_rest(decision, cycle)


def may_move(decision: Decision, cycle: Cycle) -> bool:
    """A printed plan shows what the operator would do once its waits are over."""
    record, replicas = decision.record, decision.workload.replicas
    waits = record.target or max(record.rebalance_after, record.retry_after) > cycle.now
    benched = decision.info.ref in (cycle.timers.subject("benched") or ())
    if not cycle.settings.printed and (waits or benched or not decision.in_force or decision.refusal(cycle)):
        return False
    if not (
        opted_in(decision)
        and replicas
        and decision.split.total() == replicas
        and has_settled(decision, cycle)
    ):
        return False
    return replicas - least_ready(decision, cycle)[0] >= (replicas if decision.whole else 1)


def tenant_of(decision: Decision, cycle: Cycle, *, defragmenting: bool) -> Tenant | None:
    """Making room does not wait for a cluster to have been Ready for stableSeconds, or for a stay to end."""
    if decision.record.stay_until > cycle.now and not (defragmenting or cycle.settings.printed):
        return None
    rules, split = decision.policy.spec.rebalance, cycle.layout.per_cluster(decision.split)
    caps = _steady_caps(decision, cycle, 0 if defragmenting else rules.stable_seconds)
    request = decision.request(decision.workload.replicas, caps, cycle, staying={})
    pods = request.replica.resident
    # Pods on nodes that are cordoned or not Ready are not in the arrays.
    if pods is None or not np.array_equal(cycle.nodes.per_cluster(pods), split):
        return None
    ranked = decision.workload.ranks_pods
    tenant = Tenant(decision.info.ref, request, pods, split, rules.min_gain_points, ranked)
    if (excess := excess_of(decision.info, request.replica, pods, cycle)) is None:
        return tenant
    return replace(
        tenant,
        request=replace(request, replica=replace(request.replica, excess=excess[1])),
        doubt=excess[::2],
    )


def relocation_of(
    shift: Shift, decision: Decision | None, cycle: Cycle, *, defragmenting: bool
) -> Relocation | None:
    """A proposed shift in this snapshot's terms, if the workload is still as it was and may still move."""
    if decision is None or decision.split != Counter(shift.before) or not may_move(decision, cycle):
        return None
    tenant = (
        None
        if breaks_rules(decision, cycle, shift.after)
        else tenant_of(decision, cycle, defragmenting=defragmenting)
    )
    return Relocation(tenant, cycle.layout.per_cluster(shift.after)) if tenant else None


def wants_room(decision: Decision, cycle: Cycle) -> bool:
    """Replicas that a member refuses, or that wait for new nodes, do not lack room that a move could make."""
    info = decision.info
    if not (decision.unplaced and decision.split) or decision.frozen or decision.recommending or info.job:
        return False
    if decision.refusal(cycle):
        return False
    lacks_room = info.blocked.keys() - info.refused.keys() - decision.growing.keys()
    return cycle.settings.printed or (bool(lacks_room) and decision.record.room_after <= cycle.now)


def need_of(decision: Decision, cycle: Cycle) -> PlacementRequest:
    """The replicas that have no room. They may start where they wait, which a redirect would not try."""
    waiting = Counter(decision.info.blocked)
    staying = decision.split - waiting
    caps = {
        name: decision.limit - staying[name]
        for name in (decision.split if decision.workload.stateful else decision.eligibility.allowed)
        if cycle.sees(name) and name not in decision.info.refused
        if name in waiting or not decision.obstacle(name, cycle)
    }
    return decision.request(decision.unplaced, caps, cycle, staying)


def _is_seen_at_rest(decision: Decision, cycle: Cycle) -> bool:
    info = decision.info
    return all(cycle.has_evidence(info, name) and not info.report(name).rolling for name in +decision.split)


def _steady_caps(decision: Decision, cycle: Cycle, seconds: float) -> Split:
    return {
        name: cap
        for name, cap in decision.caps(cycle).items()
        if cycle.settings.printed or cycle.snapshot.clusters[name].since <= cycle.now - seconds
    }
