"""Why a workload's replicas are where they are, from the checks and the costs that placed them."""

from collections import Counter
from dataclasses import replace

import numpy as np

from smartprop.api.quantity import Amounts
from smartprop.api.record import Split
from smartprop.api.schema import Model
from smartprop.cluster.arrays import joined
from smartprop.cluster.nodes import Ints
from smartprop.offline.runner_up import Pricing
from smartprop.planner.constrain.decision import Case
from smartprop.planner.constrain.spreading import may_join
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.pod_rules import unverified_rules
from smartprop.planner.observe.requirements import without
from smartprop.planner.origin import Origin, origin_of
from smartprop.planner.place.shortage import fill, obstacle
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


class Priced(Model):
    split: Split
    terms: dict[str, float]
    total: float


class Explanation(Model):
    kind: str
    name: str
    replicas: int
    unplaced: int
    request: Amounts
    notes: list[str]
    # Rules of its pods that are assumed to hold.
    unverified: list[str]
    clusters: list[InCluster]
    chosen: Priced | None = None
    runner_up: Priced | None = None


def explain(case: Case, cycle: Cycle) -> Explanation:
    chosen, runner_up = _priced(case, cycle)
    return Explanation(
        kind=case.workload.kind,
        name=case.workload.name,
        replicas=case.workload.replicas,
        unplaced=case.unplaced,
        request={name: amount for name, amount in sorted(case.workload.pod.size.items()) if name != "pods"},
        notes=[item.message for item in case.findings if _is_news(item.reason, case)],
        unverified=unverified_rules(case.workload, cycle.layout, case.eligibility.open),
        clusters=_clusters(case, cycle),
        chosen=chosen,
        runner_up=runner_up,
    )


def _is_news(reason: Reason, case: Case) -> bool:
    """Karmada cannot have applied what is only being tried out."""
    return reason != Reason.WaitingForKarmada or bool(case.policy.uid)


def _clusters(case: Case, cycle: Cycle) -> list[InCluster]:
    """Fills every cluster with the workload's replicas, and asks what keeps out the next."""
    caps = {name: cap for name, cap in case.caps(cycle).items() if _may_grow(case, name, cycle)}
    more, full = fill(case, caps, cycle)
    fits = _with_nodes(case, cycle) + cycle.layout.per_cluster(more)
    return [
        InCluster(
            name=name,
            replicas=case.split[name],
            ready=case.presence.report(name).ready,
            fit=int(fits[index]),
            limit=_limit(case, name, more[name], full),
            data=origin_of(name, cycle.snapshot, cycle.doubts),
        )
        for name, index in cycle.layout.cluster_index.items()
    ]


def _limit(case: Case, cluster: str, more: int, full: Cycle) -> str:
    filled = replace(case, split=case.split + Counter({cluster: more}))
    return obstacle(filled, cluster, full) or "replicas are already waiting there"


def _may_grow(case: Case, cluster: str, cycle: Cycle) -> bool:
    return bool(case.split[cluster]) or case.whole or may_join(case, cluster, cycle)


def _taken(case: Case, cycle: Cycle) -> Ints:
    """[nodes]: its replicas that are promised or newly placed."""
    nodes = joined(cycle.taken.get(case.presence.ref, ()))
    return np.bincount(nodes, minlength=len(cycle.nodes.cluster_of))


def _with_nodes(case: Case, cycle: Cycle) -> Ints:
    """[clusters]: the replicas of its split that have a node or will get one."""
    layout, presence = cycle.layout, case.presence
    seen = {name: presence.bound(name) if cycle.sees(name) else presence.floor(name) for name in case.split}
    held = layout.per_cluster({name: count * cycle.is_ready(name) for name, count in seen.items()})
    coming = cycle.nodes.per_cluster(_taken(case, cycle)).astype(np.int64)
    return layout.per_cluster(case.split).clip(0, held + coming)


def _priced(case: Case, cycle: Cycle) -> tuple[Priced | None, Priced | None]:
    """As if the workload were new, and everything else stayed. Only what has room can be priced."""
    layout, caps = cycle.layout, case.split + Counter(case.caps(cycle))
    ask = case.ask(case.split.total(), caps, cycle, staying={})
    unpromised = cycle.nodes.with_pods(ask.demand, -_taken(case, cycle))
    nodes = without(unpromised, layout, [case.presence.pods])
    ask = replace(ask, demand=replace(ask.demand, resident=None))
    split = np.minimum(layout.per_cluster(case.split), limits(nodes, ask))
    if not 0 < split.sum() <= PRICED_REPLICAS:
        return None, None
    pricing = Pricing(nodes, replace(ask, count=int(split.sum())), cycle.table)

    def priced(counts: Ints) -> Priced:
        terms = pricing.terms(counts)
        return Priced(split=layout.by_name(counts), terms=terms, total=sum(terms.values()))

    other = pricing.runner_up(split)
    return priced(split), None if other is None else priced(other)
