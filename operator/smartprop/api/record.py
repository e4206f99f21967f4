"""What must outlive the operator, kept in one annotation and written with the weights."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from smartprop.api.schema import MAX_INT32, Foreign

ANNOTATION = "smartprop.io/memory"
Split = dict[str, int]
# Anyone who may edit a PropagationPolicy may edit the annotation, so every value is checked.
_Count = Annotated[int, Field(ge=0, le=MAX_INT32)]
_Change = Annotated[int, Field(ge=-MAX_INT32, le=MAX_INT32)]
_Time = Annotated[float, Field(ge=0, le=1e11)]


class Step(Foreign):
    """A move of running replicas that is waiting for the new ones to be ready."""

    before: dict[str, _Count]
    # The ready counts that end the step.
    awaits: dict[str, _Count]
    # A cluster whose lower count is not dispatched until then.
    held: str | None = None

    @model_validator(mode="after")
    def _holds_a_cluster_of_its_own(self) -> Self:
        if self.held and self.held not in self.before:
            raise ValueError("the held cluster had no replicas")
        return self


class PlacementRecord(Foreign):
    """Times are Unix seconds."""

    version: Literal[1] = 1
    uid: str = ""
    stateful: bool = False
    # When the split last changed, and its place among those that changed together.
    written_at: _Time = 0
    turn: _Count = 0
    # Clusters that failed to start replicas, and until when they get no more.
    avoid: dict[str, _Time] = {}
    step: Step | None = None
    # Where a rebalance is heading, and the split before an outage.
    target: dict[str, _Count] | None = None
    failback: dict[str, _Count] | None = Field(None, alias="home")
    rebalance_after: _Time = 0
    retry_after: _Time = 0
    # Where others move to make room for this workload, until when that is kept for it, and the next try.
    defrag_cluster: str = Field("", alias="roomIn")
    defrag_until: _Time = Field(0, alias="roomUntil")
    defrag_after: _Time = Field(0, alias="roomAfter")
    # Those tries since one of its pods last found a node, and how many had one then.
    defrag_tries: _Count = Field(0, alias="roomTries")
    defrag_bound: _Count = Field(0, alias="roomBound")
    # What the optimiser's last move added to each cluster, how often a move went against the one before,
    # and until when the workload is therefore not moved for its objective.
    last_move: dict[str, _Change] = {}
    reversals: _Count = 0
    stay_until: _Time = 0
    # A Job that is never dispatched again: it has finished, or its cluster has left.
    ended: bool = False

    def with_values(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def to_annotation(self) -> str:
        unset = {
            name
            for name, field in PlacementRecord.model_fields.items()
            if getattr(self, name) == field.default
        }
        return self.model_dump_json(by_alias=True, exclude=unset - {"version"}, exclude_none=True)
