"""Why running replicas should move: a changed policy, a stuck rollout, or a rebalance."""

from collections import Counter
from dataclasses import dataclass

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.spreading import better_spread, breaks_rules
from smartprop.planner.findings import show_split
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import capacity_by_name, without
from smartprop.planner.observe.unschedulable import rollout_is_stuck


@dataclass(frozen=True)
class Move:
    cause: str
    # How many replicas should leave each cluster, and the most that each other one may take.
    surplus: Split
    caps: Split
    # A workload is Ready during a move that it could do without.
    optional: bool = False
    # A stuck rollout does not queue behind other moves.
    urgent: bool = False


def required_move(decision: Decision, cycle: Cycle) -> Move | None:
    return (
        _unstick_rollout(decision, cycle) or _obey_placement(decision, cycle) or _obey_spread(decision, cycle)
    )


def toward(target: Split, decision: Decision, cycle: Cycle) -> Move:
    wanted = Counter(target) - decision.split
    caps = {name: min(cap, wanted[name]) for name, cap in _calm_caps(decision, cycle).items()}
    return Move(
        f"rebalance toward {show_split(target)}", decision.split - Counter(target), caps, optional=True
    )


def _obey_placement(decision: Decision, cycle: Cycle) -> Move | None:
    # A workload that goes whole cannot shed what is over its limit.
    surplus = {
        name: count
        if name in decision.eligibility.banned
        else (count - decision.limit) * (not decision.whole)
        for name, count in decision.split.items()
        if cycle.is_ready(name)
    }
    surplus = +Counter(surplus)
    if not surplus:
        return None
    return Move(
        f"move {show_split(surplus)}, which its placement no longer allows",
        surplus,
        _calm_caps(decision, cycle),
    )


def _obey_spread(decision: Decision, cycle: Cycle) -> Move | None:
    if not breaks_rules(decision, cycle):
        return None
    target = better_spread(decision, _calm_caps(decision, cycle), cycle)
    if not target:
        return None
    move = toward(target, decision, cycle)
    surplus = {name: count for name, count in move.surplus.items() if cycle.is_ready(name)}
    return Move(f"meet its spread rules with {show_split(target)}", surplus, move.caps) if surplus else None


def _unstick_rollout(decision: Decision, cycle: Cycle) -> Move | None:
    info = decision.info
    stuck = [name for name in decision.split if rollout_is_stuck(info, name, cycle)]
    if not stuck:
        return None
    emptied = without(cycle.layout.nodes, cycle.layout, [info.pods])
    holds = capacity_by_name(emptied, cycle.layout, cycle.replica(info))
    # Where all the new pods would fit, one replica less is enough to make room for the surge.
    surplus = {name: max(decision.split[name] - holds.get(name, 0), 1) for name in stuck}
    cause = f"make room for its rollout in {', '.join(stuck)}"
    return Move(cause, surplus, _calm_caps(decision, cycle), urgent=True)


def _calm_caps(decision: Decision, cycle: Cycle) -> Split:
    """Even during an outage: a step into a rollout could not be undone safely."""
    return {name: cap for name, cap in decision.caps(cycle).items() if not decision.info.report(name).rolling}
