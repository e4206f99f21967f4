"""Lowers a cluster's count where that stops no pod that we can reach."""

from collections import Counter
from dataclasses import replace

from smartprop.api.propagation import Division
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.spreading import breaks_rules
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.timing import after_refusal
from smartprop.scheduling.model.division import divide


def redirect(decision: Decision, found: Counter[str], cycle: Cycle) -> Decision:
    """Trades reassignable replicas for the capacity that was found. Those with no better place stay."""
    info, reassignable, remaining = decision.info, decision.reassignable, found.total()
    if decision.whole and remaining < sum(reassignable.values()):
        return decision
    order = sorted(reassignable, key=lambda name: (name in decision.lost, name))
    # Replicas that their own cluster will add nodes for leave last.
    hopeless = [(name, max(reassignable[name] - decision.growing[name], 0)) for name in order]
    leaving = Counter[str]()
    for cluster, count in (*hopeless, *((name, reassignable[name] - count) for name, count in hopeless)):
        leaving[cluster] += min(count, remaining - leaving.total())
    staying = decision.split - leaving
    decision = _avoiding(decision, staying, cycle)
    if decision.lost.intersection(+leaving):
        decision = decision.recording(failback=decision.record.failback or info.counts, target=None)
    growing = decision.growing - (Counter(info.counts) - staying)
    still_reassignable, waiting = Counter(reassignable) - leaving, decision.waiting - leaving
    return replace(
        decision, split=staying + found, growing=growing, reassignable=still_reassignable, waiting=waiting
    )


def park(decision: Decision, cycle: Cycle) -> Decision:
    """Replicas that have no place anywhere wait where a scale-down will take them first."""
    stuck = Counter(decision.reassignable) & decision.waiting
    if not stuck or decision.frozen or decision.lost or decision.added:
        return decision
    running, workload = decision.split - stuck, decision.workload
    unchanged = decision.split == Counter(decision.info.counts)
    if unchanged and divide(running.total(), decision.info.weights, workload.uid) == running:
        return decision
    parked = in_proportion(decision, running, cycle)
    return replace(parked, record=_avoiding(decision, parked.split, cycle).record) if parked else decision


def in_proportion(decision: Decision, running: Counter[str], cycle: Cycle) -> Decision | None:
    """With the running counts as weights, Karmada gives those at their total, and no less above it."""
    workload, info = decision.workload, decision.info
    # Beside free headroom they would start, and a cluster adds nodes only for pods that wait in it.
    others = decision.growing or decision.overflowing or decision.policy.spec.placement.headroom_percent
    if not running or workload.stateful or others:
        return None
    split = Counter(divide(workload.replicas, running, workload.uid))
    closed = {
        *decision.eligibility.closed,
        *decision.policy.spec.held_clusters,
        *cycle.stale,
        *cycle.disruptions.kept,
    }
    for name in split - decision.split:
        if name in closed or split[name] > decision.limit or info.report(name).rolling:
            return None
    if breaks_rules(decision, cycle, split) and not breaks_rules(decision, cycle):
        return None
    return replace(decision, split=split, division=Division(dict(running)) if len(running) > 1 else None)


def _avoiding(decision: Decision, staying: Counter[str], cycle: Cycle) -> Decision:
    """Backs off from the clusters that replicas leave because they did not start there."""
    # Once a cluster has none of its pods, nothing shows the size that an override gives them there.
    failed = [
        name
        for name in decision.split - staying
        if name in decision.refused or (decision.info.pod_overridden and not staying[name])
    ]
    until = cycle.now + _avoid_for(decision, cycle)
    return (
        decision.recording(avoid=decision.record.avoid | dict.fromkeys(failed, until)) if failed else decision
    )


def _avoid_for(decision: Decision, cycle: Cycle) -> float:
    """Only trying shows that a quota was raised. While no cluster starts the replicas, the wait doubles."""
    record, backoff = decision.info.record, after_refusal(decision.policy.spec.moves)
    if not record.avoid:
        return backoff.first
    return backoff.bounded(max(2 * (cycle.now - record.written_at), max(record.avoid.values()) - cycle.now))
