"""Which workloads the optimiser may move, and which wait for it to make room."""

from collections import Counter
from dataclasses import replace

import numpy as np

from smartprop.cluster.arrays import Ints, before_in_group, starts_of
from smartprop.cluster.proposal import Shift
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import request_for, why_closed
from smartprop.planner.constrain.spreading import breaks_rules
from smartprop.planner.disruption.readiness import (
    may_rebalance,
    steady_caps,
)
from smartprop.planner.disruption.voluntary.excess import excess_of
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.search.tenants import Relocation, Tenant


def is_short(decision: Decision) -> bool:
    placed_in_part = bool(decision.unplaced and decision.split) and not decision.workload.indivisible
    return placed_in_part and decision.permission.takes_effect


def wants_defragmentation(decision: Decision, cycle: Cycle) -> bool:
    """Replicas that a member refuses, or that wait for new nodes, lack nothing that a move could free."""
    if not is_short(decision) or decision.record.defrag_after > cycle.now:
        return False
    return bool(decision.unschedulable.keys() - decision.refused.keys() - decision.growing.keys())


def tenant_of(decision: Decision, cycle: Cycle, *, defragmenting: bool) -> Tenant | None:
    """Defragmentation waits for neither stableSeconds nor a stay to end, and outranks the default spread."""
    if decision.record.stay_until > cycle.now and not defragmenting:
        return None
    rules, split = decision.policy.spec.rebalance, cycle.layout.per_cluster(decision.split)
    caps = steady_caps(decision, cycle, 0 if defragmenting else rules.stable_seconds)
    request = request_for(decision, decision.workload.replicas, caps, cycle, staying={})
    if defragmenting:
        request = replace(request, soft_cap=None)
    pods = request.replica.resident
    # Pods on nodes that are cordoned or not Ready are not in the arrays.
    if pods is None or not np.array_equal(cycle.nodes.per_cluster(pods), split):
        return None
    ranked = decision.workload.ranks_pods
    tenant = Tenant(decision.ref, request, pods, split, rules.min_gain_points, ranked)
    tenant = replace(tenant, deletion_costs=deletion_costs(decision.info, pods, cycle))
    if (excess := excess_of(decision.info, request.replica, pods, cycle)) is None:
        return tenant
    return replace(
        tenant,
        request=replace(request, replica=replace(request.replica, excess=excess[1])),
        excess_range=excess[::2],
    )


def deletion_costs(info: WorkloadInfo, pods: Ints, cycle: Cycle) -> Ints | None:
    priced = [
        (cycle.layout.node_index[cluster, node], cost)
        for cluster, groups in info.pods.items()
        for group in groups
        for node, cost in group.deletion_costs
    ]
    if not priced:
        return None
    node, cost = np.array(priced).T
    costs = np.zeros(pods.sum(), np.int64)
    costs[starts_of(pods)[node] + before_in_group(node, np.ones_like(node))] = cost
    return costs


def relocation_of(
    shift: Shift, decision: Decision | None, cycle: Cycle, *, defragmenting: bool
) -> Relocation | None:
    """A proposed shift in this snapshot's terms, if the workload is still as it was and may still move."""
    if decision is None or decision.split != Counter(shift.before) or not may_rebalance(decision, cycle):
        return None
    if decision.policy.spec.placement.aggregated and len(+Counter(shift.after)) > len(+decision.split):
        return None
    tenant = (
        None
        if breaks_rules(decision, cycle, shift.after)
        else tenant_of(decision, cycle, defragmenting=defragmenting)
    )
    return Relocation(tenant, cycle.layout.per_cluster(shift.after)) if tenant else None


def need_of(decision: Decision, cycle: Cycle) -> PlacementRequest:
    """The replicas that have no capacity. They may start where they wait, which a redirect would not try."""
    waiting = Counter(decision.unschedulable)
    staying = decision.split - waiting
    caps = {
        name: decision.limit - staying[name]
        for name in (decision.split if decision.workload.stateful else decision.eligibility.allowed)
        if cycle.sees(name) and name not in decision.refused
        if name in waiting or not why_closed(decision, name, cycle)
    }
    return request_for(decision, decision.unplaced, caps, cycle, staying)
