"""Why running replicas should move: a changed policy, a stuck rollout, or a rebalance."""

from collections import Counter
from dataclasses import dataclass

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Case
from smartprop.planner.constrain.spreading import better_spread, breaks_rules
from smartprop.planner.findings import show_split
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.requirements import room_by_name, without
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


def required_move(case: Case, cycle: Cycle) -> Move | None:
    return _unstick_rollout(case, cycle) or _obey_placement(case, cycle) or _obey_spread(case, cycle)


def toward(target: Split, case: Case, cycle: Cycle) -> Move:
    wanted = Counter(target) - case.split
    caps = {name: min(cap, wanted[name]) for name, cap in _calm_caps(case, cycle).items()}
    return Move(f"rebalance toward {show_split(target)}", case.split - Counter(target), caps, optional=True)


def _obey_placement(case: Case, cycle: Cycle) -> Move | None:
    # A workload that goes whole cannot shed what is over its limit.
    surplus = {
        name: count if name in case.eligibility.banned else (count - case.limit) * (not case.whole)
        for name, count in case.split.items()
        if cycle.is_ready(name)
    }
    surplus = +Counter(surplus)
    if not surplus:
        return None
    return Move(
        f"move {show_split(surplus)}, which its placement no longer allows", surplus, _calm_caps(case, cycle)
    )


def _obey_spread(case: Case, cycle: Cycle) -> Move | None:
    if not breaks_rules(case, cycle):
        return None
    target = better_spread(case, _calm_caps(case, cycle), cycle)
    if not target:
        return None
    move = toward(target, case, cycle)
    surplus = {name: count for name, count in move.surplus.items() if cycle.is_ready(name)}
    return Move(f"meet its spread rules with {show_split(target)}", surplus, move.caps) if surplus else None


def _unstick_rollout(case: Case, cycle: Cycle) -> Move | None:
    presence = case.presence
    stuck = [name for name in case.split if rollout_is_stuck(presence, name, cycle)]
    if not stuck:
        return None
    emptied = without(cycle.layout.nodes, cycle.layout, [presence.pods])
    holds = room_by_name(emptied, cycle.layout, cycle.demand(presence))
    # Where all the new pods would fit, one replica less is enough to make room for the surge.
    surplus = {name: max(case.split[name] - holds.get(name, 0), 1) for name in stuck}
    cause = f"make room for its rollout in {', '.join(stuck)}"
    return Move(cause, surplus, _calm_caps(case, cycle), urgent=True)


def _calm_caps(case: Case, cycle: Cycle) -> Split:
    """Even during an outage: a step into a rollout could not be undone safely."""
    return {name: cap for name, cap in case.caps(cycle).items() if not case.presence.report(name).rolling}
