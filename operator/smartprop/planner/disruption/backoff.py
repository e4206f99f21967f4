"""Pauses that double, so that moves which undo each other or achieve nothing die down."""

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.observe.cycle import Cycle

_DAY = 86400
# Other tenants bear the cost of a try for room, so a policy cannot shorten its pause below this.
_LEAST_ROOM_PAUSE = 1800
_LEAST_STAY, _LONGEST_STAY = 60, 7 * _DAY
_MOST_DOUBLINGS = 20


def room_pause(decision: Decision) -> float:
    cooldown = decision.policy.spec.moves.cooldown_seconds
    doubled = max(cooldown, _LEAST_ROOM_PAUSE) * _doubled(decision.record.room_tries - 1)
    return max(min(doubled, _DAY), cooldown)


def note_move(decision: Decision, before: Split, target: Split, cycle: Cycle) -> None:
    """A move against the last one makes the workload stay, each time for twice as long."""
    record = decision.record
    move = {name: target.get(name, 0) - before.get(name, 0) for name in sorted({*before, *target})}
    forgotten = cycle.now > record.stay_until + max(_stay(decision, record.reversals), _DAY)
    reverses = sum(count * record.last_move.get(name, 0) for name, count in move.items()) < 0
    reversals = 0 if forgotten else record.reversals + reverses
    decision.remember(
        last_move={name: count for name, count in move.items() if count},
        reversals=reversals,
        stay_until=round(cycle.now + _stay(decision, reversals * reverses)),
    )


def _stay(decision: Decision, reversals: int) -> float:
    spec = decision.policy.spec
    usual = max(spec.moves.cooldown_seconds + spec.rebalance.stable_seconds, _LEAST_STAY)
    return min(usual * _doubled(reversals), _LONGEST_STAY) if reversals else 0


def _doubled(times: int) -> float:
    return 2.0 ** min(max(times, 0), _MOST_DOUBLINGS)
