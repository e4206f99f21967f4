"""Why a workload's replicas are where they are, from the checks and the costs that placed them."""

from collections import Counter
from dataclasses import replace

import numpy as np

from smartprop.api.quantity import Amounts
from smartprop.api.schema import Model
from smartprop.cluster.arrays import Ints, joined
from smartprop.offline.explain.runner_up import Pricing
from smartprop.offline.explain.verdict import Priced, verdict
from smartprop.offline.naming import Named
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import caps_of, request_for
from smartprop.planner.constrain.spreading import may_join
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.fleet.sources import Origin, origin_of
from smartprop.planner.observe.pod_rules import unverified_rules
from smartprop.planner.observe.requirements import without
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.place.shortage import fill, obstacle, with_nodes
from smartprop.scheduling.choice import PRICED_REPLICAS
from smartprop.scheduling.mask import limits


class InCluster(Model):
    name: str
    replicas: int
    ready: int
    # How many of the workload's replicas it can hold in all, and what keeps out one more than that.
    fit: int
    limit: str
    data: Origin


class Explanation(Named):
    replicas: int
    unplaced: int
    request: Amounts
    notes: list[str]
    # Rules of its pods that are assumed to hold.
    unverified: list[str]
    clusters: list[InCluster]
    # Why this split and not the next. Absent if it has no replica to price, or too many.
    why: str | None = None
    chosen: Priced | None = None
    runner_up: Priced | None = None


def explain(decision: Decision, cycle: Cycle) -> Explanation:
    why, chosen, runner_up = _priced(decision, cycle)
    return Explanation(
        namespace=decision.ref.namespace,
        kind=decision.ref.kind,
        name=decision.workload.name,
        replicas=decision.workload.replicas,
        unplaced=decision.unplaced,
        request={
            name: amount for name, amount in sorted(decision.workload.pod.size.items()) if name != "pods"
        },
        notes=[item.message for item in decision.findings if _is_news(item.reason, decision)],
        unverified=unverified_rules(decision.workload, cycle.layout, decision.eligibility.open),
        clusters=_clusters(decision, cycle),
        why=why,
        chosen=chosen,
        runner_up=runner_up,
    )


def _is_news(reason: Reason, decision: Decision) -> bool:
    """Karmada cannot have applied what is only being tried out."""
    return reason != Reason.WaitingForKarmada or bool(decision.policy.uid)


def _clusters(decision: Decision, cycle: Cycle) -> list[InCluster]:
    """Fills every cluster with the workload's replicas, and asks what keeps out the next."""
    caps = {name: cap for name, cap in caps_of(decision, cycle).items() if _may_grow(decision, name, cycle)}
    more, full = fill(decision, caps, cycle)
    fits = with_nodes(decision, cycle) + cycle.layout.per_cluster(more)
    return [
        InCluster(
            name=name,
            replicas=decision.split[name],
            ready=_ready(decision.info, name),
            fit=int(fits[index]),
            limit=_limit(decision, name, more[name], full),
            data=origin_of(name, cycle.snapshot, cycle.stale),
        )
        for name, index in cycle.layout.cluster_index.items()
    ]


def _ready(info: WorkloadInfo, cluster: str) -> int:
    """A Job reports only its active pods, Pending ones included."""
    report = info.report(cluster)
    return max(report.ready, min(report.active, info.bound(cluster)))


def _limit(decision: Decision, cluster: str, more: int, full: Cycle) -> str:
    filled = replace(decision, split=decision.split + Counter({cluster: more}))
    return obstacle(filled, cluster, full) or "replicas are already waiting there"


def _may_grow(decision: Decision, cluster: str, cycle: Cycle) -> bool:
    return bool(decision.split[cluster]) or decision.whole or may_join(decision, cluster, cycle)


def _taken(decision: Decision, cycle: Cycle) -> Ints:
    """[nodes]: its replicas that are assumed or newly placed."""
    nodes = joined(cycle.free.taken.get(decision.ref, ()))
    return np.bincount(nodes, minlength=len(cycle.nodes.cluster_of))


def _priced(decision: Decision, cycle: Cycle) -> tuple[str | None, Priced | None, Priced | None]:
    """As if the workload were new, and everything else stayed. Only what has capacity can be priced."""
    layout, caps = cycle.layout, decision.split + Counter(caps_of(decision, cycle))
    request = request_for(decision, decision.split.total(), caps, cycle, staying={})
    unassumed = cycle.nodes.with_pods(request.replica, -_taken(decision, cycle))
    nodes = without(unassumed, layout, [decision.info.pods])
    request = replace(request, replica=replace(request.replica, resident=None))
    split = np.minimum(layout.per_cluster(decision.split), limits(nodes, request))
    if not 0 < split.sum() <= PRICED_REPLICAS:
        return None, None, None
    pricing = Pricing(nodes, replace(request, count=int(split.sum())), cycle.table)

    def priced(counts: Ints) -> Priced:
        terms = pricing.terms(counts)
        return Priced(split=layout.by_name(counts), terms=terms, total=sum(terms.values()))

    other = pricing.runner_up(split)
    chosen, runner_up = priced(split), None if other is None else priced(other)
    outranked = not np.array_equal(pricing.best, split)
    return (
        verdict(chosen, runner_up, outranked=outranked, spreads=request.soft_cap is not None),
        chosen,
        runner_up,
    )
