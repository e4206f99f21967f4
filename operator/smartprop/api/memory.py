"""What must outlive the operator, kept in one annotation and written with the weights."""

from typing import Literal

from smartprop.api.schema import Foreign

ANNOTATION = "smartprop.io/memory"
Split = dict[str, int]


class Step(Foreign):
    """A move of running replicas that is waiting for the new ones to be ready."""

    before: Split
    # The ready counts that end the step.
    awaits: Split
    # A cluster whose lower count is not dispatched until then.
    held: str | None = None


class Memory(Foreign):
    """Times are Unix seconds."""

    version: Literal[1] = 1
    uid: str = ""
    stateful: bool = False
    # When the split last changed, and its place among those that changed together.
    written_at: float = 0
    turn: int = 0
    # Clusters that failed to start replicas, and until when they get no more.
    avoid: dict[str, float] = {}
    step: Step | None = None
    # Where a rebalance is heading, and the split before an outage.
    target: Split | None = None
    home: Split | None = None
    rebalance_after: float = 0
    retry_after: float = 0
    # Where others move to make room for this workload, until when that room is kept, and the next try.
    room_in: str = ""
    room_until: float = 0
    room_after: float = 0
    # Tries for room since one of its pods last found a node, and how many had one then.
    room_tries: int = 0
    room_bound: int = 0
    # What the optimiser's last move added to each cluster, how often a move went against the one before,
    # and until when the workload is therefore not moved for its objective.
    last_move: Split = {}
    reversals: int = 0
    stay_until: float = 0

    def to_annotation(self) -> str:
        unset = {name for name, field in Memory.model_fields.items() if getattr(self, name) == field.default}
        return self.model_dump_json(by_alias=True, exclude=unset - {"version"}, exclude_none=True)
