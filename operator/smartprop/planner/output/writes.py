"""Turns decisions into the policies that should exist."""

from dataclasses import dataclass
from functools import cached_property

from smartprop.api.policy import Policy
from smartprop.api.propagation import Propagation
from smartprop.api.record import PlacementRecord, Split
from smartprop.api.schema import Json
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.eligibility import Eligibility
from smartprop.planner.disruption.following import is_confirmed
from smartprop.planner.disruption.machine import Confirmed, advance, move_of
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.output import render
from smartprop.scheduling.model.division import divide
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
    if decision.policy.spec.hands_off and not (info.generated and info.held):
        return None
    weights = _weights(decision, cycle)
    if not weights:
        return None if info.dispatched else for_absent(decision.policy, ref, decision.eligibility, cycle)
    move = move_of(decision)
    if is_confirmed(info, weights):
        move = advance(move, Confirmed(), cycle.now, decision.policy.spec.moves)
    record, suspended = _stamped(decision, weights, move.holds, cycle.now), is_staged(info, weights)
    body = render.weighted(decision.policy, ref, weights, record, suspended=suspended, held=move.holds)
    return Write(key, decision.policy.key, body, info.generated, ref)


def _weights(decision: Decision, cycle: Cycle) -> Split:
    """Weights that already give the split stay, so that scaling needs no write and races with none."""
    workload, split = decision.workload, dict(+decision.split)
    weights = decision.info.weights
    if not workload.stateful and not decision.frozen:
        # An empty share in a closed cluster would fill at the next scale-up.
        weights = {
            name: weight
            for name, weight in weights.items()
            if name in split or name in decision.eligibility.open
        }
    surviving = all(name in cycle.snapshot.clusters for name in weights) or not workload.replicas
    kept = decision.info.ours_stand or not split
    return (
        weights if kept and surviving and divide(workload.replicas, weights, workload.uid) == split else split
    )


def _stamped(decision: Decision, weights: Split, holds: frozenset[str], now: float) -> PlacementRecord:
    generated, workload = decision.info.generated, decision.workload
    record = decision.record.with_values(uid=workload.uid, stateful=workload.stateful)
    lifts_hold = generated and generated.held and not holds
    if generated and generated.weights == weights and not lifts_hold and record.written_at:
        return record
    avoid = {name: until for name, until in record.avoid.items() if until > now}
    return record.with_values(written_at=now, turn=decision.turn, avoid=avoid)


def is_staged(info: WorkloadInfo, weights: Split) -> bool:
    """Karmada lifts a suspension before it reschedules, which would dispatch the reservation's split."""
    suspended = any(item and item.suspended for item in (info.generated, info.binding))
    return suspended and not info.is_scheduled(weights) and not info.holder


def for_absent(policy: Policy, ref: Ref, eligibility: Eligibility, cycle: Cycle) -> Write | None:
    """A reservation, for a workload that has no split yet."""
    key = ref.generated_key
    current = cycle.snapshot.propagations.get(key)
    if (
        policy.spec.hands_off
        or not cycle.snapshot.clusters
        or (current and (not current.ours or current.deleted_at))
    ):
        return None
    if ref not in cycle.snapshot.workloads and must_stay(current, ref, cycle):
        return None
    clusters = eligibility.allowed or list(cycle.snapshot.clusters)
    return Write(key, policy.key, render.reservation(policy, ref, clusters), current, ref)


def must_stay(current: Propagation | None, ref: Ref, cycle: Cycle) -> bool:
    """A workload that is created again must find its volumes, and one that is still going keeps its pods."""
    return ref in cycle.snapshot.bindings or bool(current and (not current.record or current.record.stateful))
