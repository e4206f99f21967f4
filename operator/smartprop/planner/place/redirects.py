"""Step: lowers a cluster's count where that stops no pod that we can reach."""

from collections import Counter

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.observe.cycle import Cycle

_LONGEST_AVOIDANCE = 6 * 3600


def _avoid_for(decision: Decision, cycle: Cycle) -> float:
    """Only trying shows that a quota was raised. While no cluster starts the replicas, the wait doubles."""
    record, cooldown = decision.info.record, decision.policy.spec.moves.cooldown_seconds
    if not record.avoid:
        return cooldown
    longer = max(2 * (cycle.now - record.written_at), max(record.avoid.values()) - cycle.now)
    return max(cooldown, min(longer, _LONGEST_AVOIDANCE))


def loosen_blocked(decision: Decision, cycle: Cycle) -> None:
    """Frees the replicas that cannot start, where the evidence is recent enough to act on."""
    info = decision.info
    for cluster, blocked in info.blocked.items():
        # A StatefulSet drops its highest ordinal, running or not, so it leaves only where nothing runs.
        if decision.workload.stateful and not (decision.movable and blocked == decision.split[cluster]):
            continue
        if info.has_answered(cluster) and cycle.has_evidence(info, cluster):
            decision.reassignable[cluster] = blocked


def loosen_unmet(decision: Decision, unmet: Split, cycle: Cycle) -> None:
    info = decision.info
    for cluster, count in unmet.items():
        if not decision.workload.stateful and cycle.sees(cluster) and not info.report(cluster).rolling:
            decision.reassignable[cluster] = max(min(count, decision.split[cluster] - info.floor(cluster)), 0)


def redirect(decision: Decision, found: Counter[str], cycle: Cycle) -> None:
    """Trades loose replicas for the room that was found. Those with no better place stay."""
    remaining = found.total()
    if decision.whole and remaining < sum(decision.reassignable.values()):
        return
    order = sorted(decision.reassignable, key=lambda name: (name in decision.lost, name))
    # Replicas that their own cluster will add nodes for leave last.
    hopeless = [(name, max(decision.reassignable[name] - decision.growing[name], 0)) for name in order]
    for cluster, reassignable in (
        *hopeless,
        *((name, decision.reassignable[name] - count) for name, count in hopeless),
    ):
        taken = min(reassignable, remaining)
        if not taken:
            continue
        remaining -= taken
        decision.split[cluster] -= taken
        # Once a cluster has none of its pods, nothing shows the size that an override gives them there.
        if cluster in decision.info.refused or (decision.info.pod_overridden and not decision.split[cluster]):
            decision.avoid([cluster], cycle.now + _avoid_for(decision, cycle))
        if cluster in decision.lost:
            decision.remember(home=decision.record.home or decision.info.counts, target=None)
    decision.growing -= Counter(decision.info.counts) - decision.split
    decision.split += found
