"""A move of running replicas, as a pure state machine. Nothing else begins or ends a step.

    IDLE --Started--> SURGING, or VACATING --Vacated--> STOPPING
    any of those --Arrived, Overtaken--> IDLE
                 --Failed--------------> BACKING_OFF --time--> IDLE
    no step --Started by a scale-up--> GUARDING --Applied--> GUARDING --Arrived, Overtaken--> IDLE

A step that held a cluster passes through RELEASING on its way out, until `Confirmed`.
"""

from collections import Counter
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, Self

from smartprop.api.policy import Moves
from smartprop.api.record import PlacementRecord, Split, Step
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.timing import after_move


class Stage(Enum):
    IDLE = auto()
    # The new replicas are starting, and the old ones still run.
    SURGING = auto()
    # The old replicas are stopping, and the clusters of the new ones are held.
    VACATING = auto()
    # The old replicas have been stopped, and the new ones are starting.
    STOPPING = auto()
    # Added replicas are starting, and a scale-down would take ready ones in their place.
    GUARDING = auto()
    # The step is over. Karmada lifts a hold before it divides anew, so that needs a write of its own.
    RELEASING = auto()
    BACKING_OFF = auto()


_STAGES = {"surge": Stage.SURGING, "stop": Stage.STOPPING, "guard": Stage.GUARDING}


@dataclass(frozen=True)
class Move:
    split: Counter[str]
    record: PlacementRecord
    # The clusters that the generated policy holds now.
    held: frozenset[str] = frozenset()

    def stage(self, now: float) -> Stage:
        if self.record.step:
            return Stage.VACATING if self.record.step.vacating else _STAGES[self.record.step.kind]
        if self.held:
            return Stage.RELEASING
        return Stage.BACKING_OFF if self.record.retry_after > now else Stage.IDLE

    @property
    def holds(self) -> frozenset[str]:
        """The clusters that the generated policy should hold."""
        return self.held.union(self.record.step.holds) if self.record.step else self.held

    def recording(self, **changes: Any) -> Self:
        return replace(self, record=self.record.with_values(**changes))


@dataclass(frozen=True)
class Started:
    step: Step


@dataclass(frozen=True)
class Applied:
    """These clusters have their new counts, so they can be held at them."""

    clusters: list[str]


@dataclass(frozen=True)
class Vacated:
    """The old pods have ended, so the new ones may start."""


@dataclass(frozen=True)
class Arrived:
    """The new replicas are ready."""


@dataclass(frozen=True)
class Overtaken:
    """Something else has changed the workload, its policy or its clusters. `split` is the safe way out."""

    split: Counter[str]


@dataclass(frozen=True)
class Failed:
    """The new replicas cannot start or took too long, or the old ones do not stop."""

    split: Counter[str]
    cause: str


@dataclass(frozen=True)
class Confirmed:
    """Karmada has divided into the split that stays."""


@dataclass(frozen=True)
class Aimed:
    """A rebalance will take steps toward this split."""

    target: Split


@dataclass(frozen=True)
class Ended:
    """The rebalance is complete, or is given up. One that had not `begun` earns no cooldown."""

    begun: bool


type MoveEvent = Started | Applied | Vacated | Arrived | Overtaken | Failed | Confirmed | Aimed | Ended


def advance(move: Move, event: MoveEvent, now: float, rules: Moves) -> Move:
    """An event that does not apply to the move's stage changes nothing."""
    step, stage, backoff = move.record.step, move.stage(now), after_move(rules)
    match event:
        case Started(new) if stage is Stage.IDLE or (new.kind == "guard" and not step):
            late = Counter(move.record.late) - (Counter(new.before) - Counter(new.after))
            return replace(move.recording(step=new, late=dict(late)), split=Counter(new.after))
        case Applied(clusters) if step and stage is Stage.GUARDING:
            return move.recording(step=step.changed(held=clusters))
        case Vacated() if step and stage is Stage.VACATING:
            return move.recording(step=step.changed(vacating=False))
        case Arrived() if step:
            return move.recording(step=None)
        case Overtaken(split) if step or stage is Stage.RELEASING:
            return replace(move.recording(step=None), split=split)
        case Failed(split, cause) if step and stage is not Stage.GUARDING:
            tried = () if stage is Stage.VACATING else step.awaits
            avoid = move.record.avoid | dict.fromkeys(tried, now + backoff.pause(1))
            undone = replace(move.recording(step=None, target=None), split=split)
            return undone.recording(avoid=avoid, retry_after=now + backoff.pause(), failure=cause)
        case Confirmed():
            return replace(move, held=frozenset())
        case Aimed(target):
            return move.recording(target=target)
        case Ended(begun):
            due = now + backoff.pause() if begun else move.record.rebalance_after
            return move.recording(target=None, rebalance_after=due)
    return move


def move_of(decision: Decision) -> Move:
    """A hold that the user has taken back is lifted like one of ours."""
    info = decision.info
    held = frozenset((*info.held, *info.record.pinned)).difference(decision.record.pinned)
    return Move(decision.split, decision.record, held)


def after(event: MoveEvent, decision: Decision, now: float) -> Decision:
    move = advance(move_of(decision), event, now, decision.policy.spec.moves)
    return replace(decision, split=move.split, record=move.record)


def new_step(decision: Decision, **fields: Any) -> Step:
    return Step(generation=decision.workload.generation, policy=decision.policy.spec.digest, **fields)
