"""Whether a workload is still enough to be moved."""

from collections import Counter

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import caps_of
from smartprop.planner.observe.cycle import Cycle

# Members report a change within this, so a report is not mistaken for the result of a newer write.
_SETTLING = 2


def opted_in(decision: Decision) -> bool:
    return decision.policy.spec.rebalance.enabled and decision.movable and not decision.frozen


def is_calm(decision: Decision, cycle: Cycle) -> bool:
    """Its last write has had its effect, and nothing in this cycle has changed its split."""
    info = decision.info
    if info.record.step or decision.split != Counter(info.counts) or not decision.in_force:
        return False
    answered = all(info.has_answered(name) for name in decision.split if cycle.is_ready(name))
    return answered and cycle.now - info.record.written_at > _SETTLING


def is_seen_at_rest(decision: Decision, cycle: Cycle) -> bool:
    info = decision.info
    return all(cycle.has_evidence(info, name) and not info.report(name).rolling for name in +decision.split)


def has_settled(decision: Decision, cycle: Cycle) -> bool:
    """Its pods are where its split says, all ready, and the source shows no others."""
    info = decision.info
    shown = {name: info.bound(name) + info.terminating(name) for name in info.pods}
    if Counter(shown) != decision.split or any(map(info.terminating, info.pods)):
        return False
    # Without a binding, as in a file, the pods are all that there is to go by.
    if not info.binding:
        return True
    ready = all(info.report(name).ready >= count for name, count in decision.split.items())
    return ready and not decision.record.step and is_seen_at_rest(decision, cycle)


def steady_caps(decision: Decision, cycle: Cycle, seconds: float) -> Split:
    """For the clusters that have been Ready for this long."""
    clusters, caps = cycle.snapshot.clusters, caps_of(decision, cycle)
    return {name: cap for name, cap in caps.items() if clusters[name].since <= cycle.now - seconds}
