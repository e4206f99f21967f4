"""The moves under way, as the operator has recorded them in its policies."""

from collections import Counter

from pydantic import Field

from smartprop.api.record import Split
from smartprop.cluster.snapshot import Snapshot
from smartprop.offline.naming import Named
from smartprop.planner.findings import show_time
from smartprop.planner.observe.workloads import WorkloadInfo, info_of


class MoveUnderWay(Named):
    # Of the step that is being taken. Between two steps they are the same.
    before: Split = Field(serialization_alias="from")
    after: Split = Field(serialization_alias="to")
    since: str
    # By cluster, the new replicas that are not ready yet.
    waits_for: Split
    # Where a rebalance will end.
    target: Split | None = None


def moves_under_way(snapshot: Snapshot) -> list[MoveUnderWay]:
    generated = (
        (each, snapshot.propagations.get(each.generated_key)) for each in snapshot.workloads.values()
    )
    recorded = (
        each for each, own in generated if own and own.record and (own.record.step or own.record.target)
    )
    infos = sorted((info_of(each, {}, True, snapshot) for each in recorded), key=lambda info: info.ref)
    return [move for info in infos if (move := _move_of(info))]


def _move_of(info: WorkloadInfo) -> MoveUnderWay | None:
    record = info.record
    # A guard belongs to a scale-up, and moves nothing.
    step = record.step if record.step and record.step.kind != "guard" else None
    if not (step or record.target):
        return None
    awaited = Counter(step.awaits if step else {})
    return MoveUnderWay(
        **info.ref._asdict(),
        before=step.before if step else info.counts,
        after=step.after if step else info.counts,
        since=show_time(record.written_at),
        waits_for=awaited - Counter({name: info.report(name).ready for name in awaited}),
        target=record.target,
    )
