"""A move against the last one makes a workload stay, each time for twice as long."""

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.timing import after_reversal

_DAY = 86400


def noting_direction(decision: Decision, before: Split, target: Split, now: float) -> Decision:
    record, backoff = decision.record, after_reversal(decision.policy.spec)

    def stay(reversals: int) -> float:
        return backoff.pause(reversals) if reversals else 0

    change = {name: target.get(name, 0) - before.get(name, 0) for name in sorted({*before, *target})}
    forgotten = now > record.stay_until + max(stay(record.reversals), _DAY)
    reverses = sum(count * record.last_move.get(name, 0) for name, count in change.items()) < 0
    reversals = 0 if forgotten else record.reversals + reverses
    return decision.recording(
        last_move={name: count for name, count in change.items() if count},
        reversals=reversals,
        stay_until=round(now + stay(reversals * reverses)),
    )
