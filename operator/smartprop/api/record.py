"""What must outlive the operator, kept in one annotation and written with the weights."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from smartprop.api.schema import MAX_INT32, Foreign

ANNOTATION = "smartprop.io/memory"
Split = dict[str, int]
# Anyone who may edit a PropagationPolicy may edit the annotation, so every value is checked.
_Count = Annotated[int, Field(ge=0, le=MAX_INT32)]
_Change = Annotated[int, Field(ge=-MAX_INT32, le=MAX_INT32)]
_Time = Annotated[float, Field(ge=0, le=1e11)]


VERSION = 2


class Step(Foreign):
    """A change of split that is waiting for its new replicas to be ready."""

    # surge: they start before the old ones stop. stop: the other way round. guard: a scale-up added them.
    kind: Literal["surge", "stop", "guard"]
    before: dict[str, _Count]
    after: dict[str, _Count]
    # The ready counts that end the step.
    awaits: dict[str, _Count]
    # Clusters that hear of no new count until then.
    held: list[str] = []
    # For a stop: the old pods have not ended yet, so the clusters in `awaits` are held.
    vacating: bool = False
    # The workload's generation and the policy's digest when it began. Version 1 kept neither.
    generation: int | None = None
    policy: str | None = None
    # For a guard, which may take over the last one's holds: the pods' template, and when the first began.
    template: int | None = None
    since: _Time = 0

    @property
    def holds(self) -> list[str]:
        return sorted(self.awaits) if self.vacating else self.held

    def held_at(self, cluster: str) -> int:
        """The count that one of its held clusters keeps."""
        if self.vacating:
            return self.before.get(cluster, 0)
        return max(self.before[cluster], self.after.get(cluster, 0))

    @model_validator(mode="after")
    def _holds_clusters_of_its_own(self) -> Self:
        if not self.before.keys() >= set(self.held):
            raise ValueError("a held cluster had no replicas")
        return self


class TakeBack(Foreign):
    """A Job has been removed from a cluster, and is suspended until it is known not to have run there."""

    cluster: str
    # The nodes there that seemed able to take one of its pods, and did not.
    open_nodes: _Count


class QuotedFault(Foreign):
    """What a cluster said of replicas that did not start there."""

    reason: Literal["ApplyFailed", "PodsRefused", "Unschedulable", "PodsFailing"]
    words: str = Field(max_length=500)


class PlacementRecord(Foreign):
    """Times are Unix seconds."""

    uid: str = ""
    stateful: bool = False
    # The count that the weights were written for, and when that last changed.
    replicas: _Count | None = None
    scaled_at: _Time = 0
    # It was scaled down with replicas in overflow clusters, which are yet to be emptied.
    shrunk: bool = False
    # Replicas that a scale-up added to clusters in mid-rollout. They are placed once that ends.
    late: dict[str, _Count] = {}
    # The clusters that spec.suspension holds, each with the count that it had then.
    pinned: dict[str, _Count] = {}
    # When the split last changed, and its place among those that changed together.
    written_at: _Time = 0
    turn: _Count = 0
    # Clusters that failed to start replicas, and until when they get no more.
    avoid: dict[str, _Time] = {}
    refusals: dict[str, QuotedFault] = {}
    # The digest of a template whose pods were ready neither before a step nor after it.
    unready_template: int | None = None
    step: Step | None = None
    # Where a rebalance is heading, and the split before an outage.
    target: dict[str, _Count] | None = None
    failback: dict[str, _Count] | None = Field(None, alias="home")
    rebalance_after: _Time = 0
    retry_after: _Time = 0
    # Why the last step was undone.
    failure: str = Field("", max_length=500)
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
    # Under Lazy activation: the workload as last seen, and the placement that applied when it last changed.
    seen: int | None = None
    activated: int | None = None
    # A Job that is never dispatched again: it has finished, its cluster has left, or it may have run.
    ended: bool = False
    taken_back: TakeBack | None = None

    def with_values(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def to_annotation(self) -> str:
        """Only a step or a take-back needs the later version, so a rollback can read every other record."""
        stored = self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        version = VERSION if self.step or self.taken_back else 1
        return json.dumps({"version": version, **stored}, separators=(",", ":"))


def read_record(annotation: str, weights: Split) -> PlacementRecord | None:
    """None when a later release wrote it. A damaged one is forgotten: the weights are what matters."""
    try:
        stored: Any = json.loads(annotation)
        if stored["version"] > VERSION:
            return None
        if stored["version"] == 1 and (step := stored.get("step")):
            # Its weights were the split that it led to, and it held one cluster at most.
            held = [step["held"]] if step.get("held") else []
            stored["step"] = step | {"kind": "surge" if held else "stop", "after": weights, "held": held}
        return PlacementRecord.model_validate(stored)
    except ValueError, TypeError, KeyError, AttributeError, RecursionError:
        return PlacementRecord()
