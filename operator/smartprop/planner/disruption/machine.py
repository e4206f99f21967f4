"""A move of running replicas, as a pure state machine. Nothing else begins or ends a step.

    IDLE --Started--> STEPPING or HOLDING --Arrived, Overtaken--> IDLE
                                          --Failed-------------> BACKING_OFF --time--> IDLE

A step that held a cluster passes through RELEASING on its way out, until `Confirmed`.
"""

from collections import Counter
from dataclasses import dataclass, replace
from enum import Enum, auto

from smartprop.api.policy import Moves
from smartprop.api.record import PlacementRecord, Split, Step
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.timing import after_move


class Stage(Enum):
    IDLE = auto()
    # The lower count has been sent, and the new replicas are starting.
    STEPPING = auto()
    # The same, but the source cluster is kept from hearing of its lower count.
    HOLDING = auto()
    # The step is over. Karmada lifts a hold before it divides anew, so that needs a write of its own.
    RELEASING = auto()
    BACKING_OFF = auto()


@dataclass(frozen=True)
class Move:
    split: Counter[str]
    record: PlacementRecord
    # The clusters that the generated policy holds now.
    held: frozenset[str] = frozenset()

    def stage(self, now: float) -> Stage:
        if self.record.step:
            return Stage.HOLDING if self.record.step.held else Stage.STEPPING
        if self.held:
            return Stage.RELEASING
        return Stage.BACKING_OFF if self.record.retry_after > now else Stage.IDLE

    @property
    def holds(self) -> frozenset[str]:
        """The clusters that the generated policy should hold."""
        step = self.record.step
        return self.held | {step.held} if step and step.held else self.held


@dataclass(frozen=True)
class Started:
    source: str
    arriving: Counter[str]
    # The ready replicas that the destinations have already.
    ready: Split
    holds_source: bool


@dataclass(frozen=True)
class Arrived:
    """The new replicas are ready."""


@dataclass(frozen=True)
class Overtaken:
    """Something else has changed the workload or its clusters. `split` has the unready replicas returned."""

    split: Counter[str]


@dataclass(frozen=True)
class Failed:
    """The new replicas cannot start, or took too long."""

    split: Counter[str]


@dataclass(frozen=True)
class Confirmed:
    """Karmada has divided by the weights that stay."""


@dataclass(frozen=True)
class Aimed:
    """A rebalance will take steps toward this split."""

    target: Split


@dataclass(frozen=True)
class Ended:
    """The rebalance is complete, or is given up. One that had not `begun` earns no cooldown."""

    begun: bool


type MoveEvent = Started | Arrived | Overtaken | Failed | Confirmed | Aimed | Ended


def advance(move: Move, event: MoveEvent, now: float, rules: Moves) -> Move:
    """An event that does not apply to the move's stage changes nothing."""
    record, backoff = move.record, after_move(rules)
    match move.stage(now), event:
        case Stage.IDLE, Started(source, arriving, ready, holds_source):
            awaits = {name: ready[name] + count for name, count in arriving.items()}
            step = Step(before=dict(move.split), awaits=awaits, held=source if holds_source else None)
            split = move.split + arriving - Counter({source: arriving.total()})
            return replace(move, split=split, record=record.with_values(step=step))
        case Stage.STEPPING | Stage.HOLDING, Arrived():
            return replace(move, record=record.with_values(step=None))
        case Stage.STEPPING | Stage.HOLDING, Overtaken(split):
            return replace(move, split=split, record=record.with_values(step=None))
        case Stage.STEPPING | Stage.HOLDING, Failed(split) if record.step:
            avoid = record.avoid | dict.fromkeys(record.step.awaits, now + backoff.pause(1))
            record = record.with_values(
                step=None, target=None, avoid=avoid, retry_after=now + backoff.pause()
            )
            return replace(move, split=split, record=record)
        case _, Confirmed():
            return replace(move, held=frozenset())
        case _, Aimed(target):
            return replace(move, record=record.with_values(target=target))
        case _, Ended(begun):
            due = now + backoff.pause() if begun else record.rebalance_after
            return replace(move, record=record.with_values(target=None, rebalance_after=due))
    return move


def move_of(decision: Decision) -> Move:
    return Move(decision.split, decision.record, frozenset(decision.info.held))


def after(event: MoveEvent, decision: Decision, now: float) -> Decision:
    move = advance(move_of(decision), event, now, decision.policy.spec.moves)
    return replace(decision, split=move.split, record=move.record)
