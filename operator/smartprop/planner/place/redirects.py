"""Step: lowers a cluster's count where that stops no pod that we can reach."""

from collections import Counter

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Case
from smartprop.planner.observe.cycle import Cycle

_LONGEST_AVOIDANCE = 6 * 3600


def _avoid_for(case: Case, cycle: Cycle) -> float:
    """Only trying shows that a quota was raised. While no cluster starts the replicas, the wait doubles."""
    memory, cooldown = case.presence.memory, case.policy.spec.moves.cooldown_seconds
    if not memory.avoid:
        return cooldown
    longer = max(2 * (cycle.now - memory.written_at), max(memory.avoid.values()) - cycle.now)
    return max(cooldown, min(longer, _LONGEST_AVOIDANCE))


def loosen_blocked(case: Case, cycle: Cycle) -> None:
    """Frees the replicas that cannot start, where the evidence is recent enough to act on."""
    presence = case.presence
    for cluster, blocked in presence.blocked.items():
        # A StatefulSet drops its highest ordinal, running or not, so it leaves only where nothing runs.
        if case.workload.stateful and not (case.movable and blocked == case.split[cluster]):
            continue
        if presence.has_answered(cluster) and cycle.has_evidence(presence, cluster):
            case.loose[cluster] = blocked


def loosen_unmet(case: Case, unmet: Split, cycle: Cycle) -> None:
    presence = case.presence
    for cluster, count in unmet.items():
        if not case.workload.stateful and cycle.sees(cluster) and not presence.report(cluster).rolling:
            case.loose[cluster] = max(min(count, case.split[cluster] - presence.floor(cluster)), 0)


def redirect(case: Case, found: Counter[str], cycle: Cycle) -> None:
    """Trades loose replicas for the room that was found. Those with no better place stay."""
    remaining = found.total()
    if case.whole and remaining < sum(case.loose.values()):
        return
    order = sorted(case.loose, key=lambda name: (name in case.lost, name))
    # Replicas that their own cluster will add nodes for leave last.
    hopeless = [(name, max(case.loose[name] - case.growing[name], 0)) for name in order]
    for cluster, loose in (*hopeless, *((name, case.loose[name] - count) for name, count in hopeless)):
        taken = min(loose, remaining)
        if not taken:
            continue
        remaining -= taken
        case.split[cluster] -= taken
        # Once a cluster has none of its pods, nothing shows the size that an override gives them there.
        if cluster in case.presence.refused or (case.presence.pod_overridden and not case.split[cluster]):
            case.avoid([cluster], cycle.now + _avoid_for(case, cycle))
        if cluster in case.lost:
            case.remember(home=case.memory.home or case.presence.counts, target=None)
    case.growing -= Counter(case.presence.counts) - case.split
    case.split += found
