"""Turns decisions into the policies that should exist."""

from dataclasses import dataclass, field
from functools import cached_property

from smartprop.api.names import intake_serial, is_placeholder_name
from smartprop.api.propagation import Division, Propagation
from smartprop.api.record import PlacementRecord, Split
from smartprop.api.schema import Json
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.following import is_confirmed
from smartprop.planner.disruption.machine import Confirmed, advance, move_of
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.faults import refusals_of
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.output import render
from smartprop.planner.output.division import division_of
from smartprop.scheduling.model.division import counts_under
from smartprop.workloads.workload import Ref


@dataclass(frozen=True)
class Write:
    """A generated policy as it should be. With no body it should not exist."""

    key: Key
    owner: Key | None  # None when no smart policy answers for it
    body: Json | None
    current: Propagation | None
    # The workload whose state this was planned from. A companion has none.
    ref: Ref | None = None
    # For events: its split before and after, and why a step was undone by this write.
    was: Split = field(default_factory=dict)
    split: Split = field(default_factory=dict)
    failure: str = ""

    @property
    def selectors(self) -> list[Json]:
        return (
            self.current.selectors
            if self.current and not self.body
            else (self.body or {})["spec"]["resourceSelectors"]
        )

    @property
    def is_reservation(self) -> bool:
        return is_placeholder_name(self.key[1]) and intake_serial(self.key[1]) is None

    @cached_property
    def needed(self) -> bool:
        return self.body is None or self.current is None or not render.is_current(self.current, self.body)


def for_workload(decision: Decision, cycle: Cycle) -> Write | None:
    info, ref = decision.info, decision.ref
    key = decision.workload.generated_key
    if decision.permission.untouchable:
        # A standby would divide the workload, and stop pods, the moment that its holder is deleted.
        hazard = info.duplicated and info.holder and info.generated and not decision.permission.advisory
        return Write(key, decision.policy.key, None, info.generated, ref) if hazard else None
    # Even a frozen policy must not leave a cluster cut off from the workload's updates.
    spec = decision.policy.spec
    if spec.hands_off and not (info.generated and info.in_transit):
        return None
    division = division_of(decision, cycle)
    # With no cluster open and no replicas, a move's hold must still be lifted.
    division = division if division.weights or not info.in_transit else Division(info.weights)
    if not division.weights:
        return None if info.dispatched or not info.generated else _withdrawal(decision, cycle)
    move = move_of(decision)
    if is_confirmed(info, counts_under(division, info.workload.replicas, info.workload.uid)):
        move = advance(move, Confirmed(), cycle.now, spec.moves)
    record, held = (
        _stamped(decision, division, move.holds, cycle),
        move.holds.union(decision.record.pinned),
    )
    suspended = spec.holds_all or is_staged(info, division)
    body = render.divided(
        decision.policy, decision.workload, division, record, suspended=suspended, held=held
    )
    failure = record.failure if record.retry_after != info.record.retry_after else ""
    was = info.counts if info.generated and info.generated.weights else {}
    return Write(key, decision.policy.key, body, info.generated, ref, was, dict(+decision.split), failure)


def _stamped(decision: Decision, division: Division, holds: frozenset[str], cycle: Cycle) -> PlacementRecord:
    now = cycle.now
    info, generated, workload = decision.info, decision.info.generated, decision.workload
    record = decision.record.with_values(
        uid=workload.uid, stateful=workload.stateful, replicas=workload.replicas
    )
    lifts_hold, begins = info.held and not holds, record.step and (decision.scaled or not info.record.step)
    if generated and generated.division == division and not (lifts_hold or begins) and record.written_at:
        return record
    avoid = {name: until for name, until in record.avoid.items() if until > now}
    failure = record.failure if record.retry_after > now else ""
    refusals = refusals_of(info, avoid, cycle)
    return record.with_values(
        written_at=now, turn=decision.turn, avoid=avoid, refusals=refusals, failure=failure
    )


def is_staged(info: WorkloadInfo, division: Division) -> bool:
    """Karmada lifts a suspension before it reschedules, which would dispatch whatever split it had."""
    binding = info.binding
    # A placeholder has given it no split, and to suspend everything would forget which clusters are held.
    parked = binding and binding.in_placeholder and (info.held or not binding.clusters)
    suspended = (info.generated and info.generated.suspended) or (
        binding and binding.suspended and not parked
    )
    return bool(suspended) and not info.is_scheduled(division) and not info.holder


def _withdrawal(decision: Decision, cycle: Cycle) -> Write | None:
    """Its weights would send the next replica to a cluster that it may not use."""
    policy, workload = decision.policy, decision.workload
    if policy.spec.hands_off or not cycle.snapshot.clusters:
        return None
    body = render.withdrawn(policy, workload, decision.eligibility.allowed or cycle.snapshot.clusters)
    return Write(workload.generated_key, policy.key, body, decision.info.generated, decision.ref)
