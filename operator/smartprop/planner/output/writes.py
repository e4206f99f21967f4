"""Turns decisions into the policies that should exist."""

from dataclasses import dataclass
from functools import cached_property

from smartprop.api.policy import Policy
from smartprop.api.propagation import Propagation
from smartprop.api.record import Split
from smartprop.api.schema import Json
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Case
from smartprop.planner.constrain.eligibility import Eligibility
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import Presence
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


def for_case(case: Case, cycle: Cycle) -> Write | None:
    presence, ref = case.presence, case.presence.ref
    key = case.workload.generated_key
    if case.untouchable:
        # A standby would divide the workload, and stop pods, the moment that its holder is deleted.
        hazard = presence.duplicated and presence.holder and presence.generated and not case.recommending
        return Write(key, case.policy.key, None, presence.generated, ref) if hazard else None
    # Even a frozen policy must not leave a cluster cut off from the workload's updates.
    if case.policy.spec.hands_off and not (presence.generated and presence.held):
        return None
    weights = _weights(case, cycle)
    if not weights:
        return None if presence.dispatched else for_absent(case.policy, ref, case.eligibility, cycle)
    _stamp(case, weights, cycle)
    body = render.weighted(
        case.policy,
        ref,
        weights,
        case.memory,
        suspended=is_staged(presence, weights),
        held=_held(case, weights),
    )
    return Write(key, case.policy.key, body, presence.generated, ref)


def _weights(case: Case, cycle: Cycle) -> Split:
    """Weights that already give the split stay, so that scaling needs no write and races with none."""
    workload, split = case.workload, dict(+case.split)
    weights = case.presence.weights
    if cycle.settings.printed and not weights and not workload.replicas:
        return dict.fromkeys(case.eligibility.open[: 1 if case.whole else None], 1)
    if not workload.stateful and not case.frozen:
        # An empty share in a closed cluster would fill at the next scale-up.
        weights = {
            name: weight for name, weight in weights.items() if name in split or name in case.eligibility.open
        }
    surviving = all(name in cycle.snapshot.clusters for name in weights) or not workload.replicas
    kept = case.presence.ours_stand or not split
    return (
        weights if kept and surviving and divide(workload.replicas, weights, workload.uid) == split else split
    )


def _stamp(case: Case, weights: Split, cycle: Cycle) -> None:
    generated = case.presence.generated
    case.remember(uid=case.workload.uid, stateful=case.workload.stateful)
    lifts_hold = generated and generated.held and not _held(case, weights)
    if not generated or generated.weights != weights or lifts_hold or not case.memory.written_at:
        avoid = {name: until for name, until in case.memory.avoid.items() if until > cycle.now}
        case.remember(written_at=cycle.now, turn=case.turn, avoid=avoid)


def is_staged(presence: Presence, weights: Split) -> bool:
    """Karmada lifts a suspension before it reschedules, which would dispatch the reservation's split."""
    suspended = any(item and item.suspended for item in (presence.generated, presence.binding))
    return suspended and not presence.is_scheduled(weights) and not presence.holder


def _held(case: Case, weights: Split) -> set[str]:
    """The same goes for a hold. So it is lifted in a write of its own, once Karmada has the new counts."""
    presence, step = case.presence, case.memory.step
    # A binding that lacks the hold is still to get the step's weights, whatever it shows now.
    confirmed = presence.binding and presence.binding.held == presence.held and presence.is_scheduled(weights)
    unchanged = not presence.generated or presence.generated.weights == weights
    lingering = () if confirmed and unchanged else presence.held
    return {*lingering, *([step.held] if step and step.held else ())}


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
    return ref in cycle.snapshot.bindings or bool(current and (not current.memory or current.memory.stateful))
