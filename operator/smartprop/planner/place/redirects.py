"""Lowers a cluster's count where that stops no pod that we can reach."""

from collections import Counter
from dataclasses import replace

from smartprop.planner.constrain.decision import Decision
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.timing import after_refusal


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
    # Once a cluster has none of its pods, nothing shows the size that an override gives them there.
    failed = [
        name for name in +leaving if name in decision.refused or (info.pod_overridden and not staying[name])
    ]
    if failed:
        avoid = decision.record.avoid | dict.fromkeys(failed, cycle.now + _avoid_for(decision, cycle))
        decision = decision.recording(avoid=avoid)
    if decision.lost.intersection(+leaving):
        decision = decision.recording(failback=decision.record.failback or info.counts, target=None)
    growing = decision.growing - (Counter(info.counts) - staying)
    return replace(decision, split=staying + found, growing=growing)


def _avoid_for(decision: Decision, cycle: Cycle) -> float:
    """Only trying shows that a quota was raised. While no cluster starts the replicas, the wait doubles."""
    record, backoff = decision.info.record, after_refusal(decision.policy.spec.moves)
    if not record.avoid:
        return backoff.first
    return backoff.bounded(max(2 * (cycle.now - record.written_at), max(record.avoid.values()) - cycle.now))
