"""Counts the replicas that cannot start, and says how many fit in each cluster and what stops the next."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smartprop.api.quantity import show
from smartprop.api.record import Split
from smartprop.cluster.arrays import Ints, joined
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.gate import belongings
from smartprop.planner.constrain.limits import request_for, why_closed
from smartprop.planner.constrain.spreading import policy_obstacle
from smartprop.planner.findings import Finding, Reason, Shared, about, show_split
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.place.fault_reports import blocked_rollouts, lasting_faults, report_faults
from smartprop.planner.place.misfit import Obstacle, node_obstacle
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.workloads.pod.spec import PodSpec

MOST_EXPLAINED = 8
_WIDEN, _NO_SURGE = "widen spec.placement", "raise its strategy's maxUnavailable"


class Limits(NamedTuple):
    """For each obstacle, the clusters that have it and how many replicas fit in each before it."""

    clusters: dict[Obstacle, Split]
    unexplained: int
    # The further replicas that these clusters would take.
    spare: int

    def __str__(self) -> str:
        parts = [
            ", ".join(f"{name} fits {count}" for name, count in fits.items())
            + f" ({each.cause})" * bool(each.cause)
            for each, fits in self.clusters.items()
        ]
        return "; ".join([*parts, *[f"and {self.unexplained} more clusters"] * bool(self.unexplained)])

    @property
    def without_counts(self) -> str:
        """The same for workloads of different sizes that the same things stop."""
        parts = (
            f"{', '.join(sorted(fits))}: {each.cause or 'has room'}" for each, fits in self.clusters.items()
        )
        return "; ".join(sorted(parts))

    @property
    def fixes(self) -> list[str]:
        return sorted({*each.fixes for each in self.clusters}, key=lambda fix: (fix == _WIDEN, fix))

    @property
    def reason(self) -> Reason:
        """Where the pod is not refused, the placement keeps it out."""
        refusals = [each.refusal for each in self.clusters if _WIDEN not in each.fixes]
        return Reason.PodsRefused if refusals and all(refusals) else Reason.DoesNotFit


def count_shortage(decision: Decision, cycle: Cycle) -> Decision:
    if decision.info.holder and not decision.permission.advisory:
        return decision
    unplaced = decision.unplaced + decision.waiting.total()
    stranded = {
        name: decision.split[name] for name in decision.lost if decision.split[name] and not decision.queue
    }
    if stranded:
        message = f"has replicas in lost clusters ({show_split(stranded)}) and nowhere to start them. "
        decision = decision.reporting(Reason.ClusterLost, f"{message}{limits_of(decision, cycle)}.")
    faults = lasting_faults(decision, cycle)
    decision = report_faults(decision, faults, cycle)
    # More capacity would not start the replicas that wait in these.
    refusing = {*names for fault, names in faults.items() if fault.reason is not Reason.PodsFailing}
    decision = _report_rollouts(decision, blocked_rollouts(decision) - refusing, cycle)
    short = unplaced - sum(decision.waiting[name] for name in refusing)
    if short and decision.split and not decision.queue:
        decision = replace(decision, findings=(*decision.findings, _shortage(decision, short, cycle)))
    unplaced += sum(stranded.values())
    return decision if unplaced == decision.unplaced else replace(decision, unplaced=unplaced)


def _report_rollouts(decision: Decision, clusters: frozenset[str], cycle: Cycle) -> Decision:
    """The blocked move says why no other cluster helps. This says what stops the rollout where it is."""
    for name in sorted(clusters)[:MOST_EXPLAINED]:
        if found := node_obstacle(cycle.layout.nodes, cycle.requirements(decision.info), cycle.layout, name):
            advice = show_fixes([*found.fixes, _NO_SURGE])
            message = f"has no room for its rollout's next pod in {name} ({found.cause}). {advice}."
            decision = decision.reporting(Reason.MoveBlocked, message)
    return decision


def _shortage(decision: Decision, short: int, cycle: Cycle) -> Finding:
    found, share = limits_of(decision, cycle), f"{short} of {decision.workload.replicas}"
    size = "up to " * bool(decision.info.parts) + show_size(decision.workload.pod)
    lack = "is not admitted for" if found.reason is Reason.PodsRefused else "has no room for"
    if found.spare >= short and not (decision.whole or decision.workload.stateful or _is_held(decision)):
        message = "has replicas that go to another cluster once Karmada and the members have caught up."
        return about(decision.ref, Reason.WaitingForKarmada, message)
    advice = _advice(decision, found, cycle)
    return Finding(
        found.reason,
        f"{decision.ref} {lack} {share} replicas ({size} each). {found}. {advice}.",
        shared=Shared(
            f"{decision.ref} ({share})", f"{lack} those replicas. {found.without_counts}. {advice}."
        ),
    )


def _advice(decision: Decision, found: Limits, cycle: Cycle) -> str:
    workload, fixes = decision.workload, found.fixes
    if workload.stateful and found.reason is Reason.DoesNotFit:
        return f"It has {belongings(workload)}, so make room where it is, or see spec.stateful"
    if found.spare and not decision.whole and _is_held(decision):
        return "They stay where they are while its split is frozen or held"
    if found.reason is Reason.PodsRefused:
        return show_fixes(fixes)
    if _WIDEN not in fixes and len(decision.eligibility.allowed) < len(cycle.snapshot.clusters):
        fixes.append(_WIDEN)
    return show_fixes(fixes)


def _is_held(decision: Decision) -> bool:
    return decision.frozen or bool(decision.record.pinned.keys() & decision.waiting)


def show_fixes(fixes: list[str]) -> str:
    advice = " or ".join(filter(None, [", ".join(fixes[:-1]), *fixes[-1:]])) or "see smartprop explain"
    return advice[0].upper() + advice[1:]


def show_size(pod: PodSpec) -> str:
    amounts = (show(name, amount) for name, amount in sorted(pod.size.items()) if name != "pods")
    return ", ".join(amounts) or "no requests"


def limits_of(decision: Decision, cycle: Cycle) -> Limits:
    names = sorted(decision.eligibility.allowed, key=lambda name: -decision.split[name])
    held, clusters = cycle.layout.by_name(with_nodes(decision, cycle)), defaultdict[Obstacle, Split](dict)
    # The replicas that wait are not what fills a cluster to its limit.
    decision, spare = replace(decision, split=Counter(held)), 0
    for name in names[:MOST_EXPLAINED]:
        more, found = Counter[str](), _obstacle(decision, name, cycle)
        if not found:
            cap = min(decision.limit - decision.split[name], decision.workload.replicas)
            more, full = fill(decision, {name: cap}, cycle)
            found = _obstacle(replace(decision, split=decision.split + more), name, full)
        clusters[found or Obstacle("")][name] = held.get(name, 0) + more[name]
        spare += more.total()
    return Limits(clusters, len(names[MOST_EXPLAINED:]), spare)


def with_nodes(decision: Decision, cycle: Cycle) -> Ints:
    """[clusters]: the replicas of its split that have a node or will get one."""
    layout, info = cycle.layout, decision.info
    seen = {name: info.bound(name) if cycle.sees(name) else info.floor(name) for name in decision.split}
    held = layout.per_cluster({name: count * cycle.is_ready(name) for name, count in seen.items()})
    held = np.minimum(held, cycle.free.kept.get(decision.ref, held))
    coming = cycle.nodes.cluster_of[joined(cycle.free.taken.get(decision.ref, ()))]
    return layout.per_cluster(decision.split).clip(0, held + np.bincount(coming, minlength=len(held)))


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
    found = _obstacle(decision, cluster, cycle)
    return found.cause if found else ""


def _obstacle(decision: Decision, cluster: str, cycle: Cycle) -> Obstacle | None:
    if closed := why_closed(decision, cluster, cycle):
        by_policy = cluster in decision.eligibility.closed or decision.split[cluster] >= decision.limit
        return Obstacle(closed, (_WIDEN,) if by_policy and cycle.is_ready(cluster) else ())
    if found := node_obstacle(cycle.nodes, cycle.requirements(decision.info), cycle.layout, cluster):
        # The nodes of a summary are made up.
        return found._replace(cause="full by Karmada's summary") if cluster in cycle.stale else found
    rule = policy_obstacle(decision, cluster, cycle)
    return Obstacle(rule, (_WIDEN,)) if rule else None
