"""Turns decisions into the policies that should exist."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property

from smartprop.api.memory import Split
from smartprop.api.policy import Policy
from smartprop.api.propagation import Propagation, companion_key, generated_name
from smartprop.api.schema import Json
from smartprop.fleet.snapshot import Key
from smartprop.fleet.workloads import Ref
from smartprop.planner import render
from smartprop.planner.case import Case
from smartprop.planner.cycle import Cycle
from smartprop.planner.eligibility import Eligibility
from smartprop.simulator.division import divide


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
    if presence.job:
        return _for_job(case, key, cycle)
    if case.untouchable:
        # A standby would divide the workload, and stop pods, the moment that its holder is deleted.
        hazard = presence.duplicated and presence.holder and presence.generated and not case.recommending
        return Write(key, case.policy.key, None, presence.generated, ref) if hazard else None
    # Even a frozen policy must not leave a cluster cut off from the workload's updates.
    if _hands_off(case.policy) and not (presence.memory.step and presence.memory.step.held):
        return None
    weights = _weights(case, cycle)
    if not weights:
        return None if presence.dispatched else for_absent(case.policy, ref, case.eligibility, cycle)
    _stamp(case, weights, cycle)
    body = render.weighted(case.policy, ref, weights, case.memory, suspended=_is_staged(case, weights))
    return Write(key, case.policy.key, body, presence.generated, ref)


def _for_job(case: Case, key: Key, cycle: Cycle) -> Write | None:
    """Written once for each UID. Any later change could make Karmada run the Job again."""
    presence = case.presence
    weights = presence.weights or dict(+case.split)
    written = presence.generated and presence.memory.uid == case.workload.uid and not cycle.settings.printed
    if written or case.untouchable or presence.holder or _hands_off(case.policy) or len(weights) != 1:
        return None
    case.remember(uid=case.workload.uid, written_at=cycle.now, turn=case.turn)
    body = render.pinned(case.policy, presence.ref, weights, case.memory)
    return Write(key, case.policy.key, body, presence.generated, presence.ref)


def _hands_off(policy: Policy) -> bool:
    return policy.spec.suspend or policy.spec.mode == "Recommend"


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
    was_held = bool(case.presence.memory.step and case.presence.memory.step.held and not case.memory.step)
    if not generated or generated.weights != weights or was_held or not case.memory.written_at:
        avoid = {name: until for name, until in case.memory.avoid.items() if until > cycle.now}
        case.remember(written_at=cycle.now, turn=case.turn, avoid=avoid)


def _is_staged(case: Case, weights: Split) -> bool:
    """Karmada lifts a suspension before it reschedules, which would dispatch the reservation's split."""
    presence, binding = case.presence, case.presence.binding
    suspended = bool(presence.generated and presence.generated.suspended) or bool(
        binding and binding.suspended
    )
    scheduled = binding is not None and binding.weights == weights and binding.split == dict(+case.split)
    return suspended and not scheduled and not presence.holder


def for_absent(policy: Policy, ref: Ref, eligibility: Eligibility, cycle: Cycle) -> Write | None:
    """A reservation, for a workload that has no split yet."""
    key = ref.generated_key
    current = cycle.snapshot.propagations.get(key)
    if (
        _hands_off(policy)
        or not cycle.snapshot.clusters
        or (current and (not current.ours or current.deleted_at))
    ):
        return None
    if ref not in cycle.snapshot.workloads and _must_stay(current, ref, cycle):
        return None
    clusters = eligibility.allowed or list(cycle.snapshot.clusters)
    return Write(key, policy.key, render.reservation(policy, ref, clusters), current, ref)


def _must_stay(current: Propagation | None, ref: Ref, cycle: Cycle) -> bool:
    """A workload that is created again must find its volumes, and one that is still going keeps its pods."""
    return ref in cycle.snapshot.bindings or bool(current and (not current.memory or current.memory.stateful))


def for_companion(policy: Policy, eligibility: Eligibility, cases: list[Case], cycle: Cycle) -> Write | None:
    key = companion_key(policy)
    current = cycle.snapshot.propagations.get(key)
    if _hands_off(policy) or (current and (not current.ours or current.deleted_at)):
        return None
    if all(selector.picks_workloads for selector in policy.spec.resource_selectors):
        return Write(key, policy.key, None, current) if current else None
    in_use = {
        name for case in cases for name in (*+case.split, *case.presence.weights, *case.presence.assigned)
    }
    listed = set(current.cluster_names if current else ())
    draining = {name for case in cases for name in case.presence.pods}
    # It shrinks last: a cluster goes once it is banned and the policy's pods have left it.
    staying = {name for name in listed if name not in eligibility.banned or name in draining}
    clusters = {*eligibility.open, *in_use, *staying} & set(cycle.snapshot.clusters)
    return Write(key, policy.key, render.companion(policy, clusters), current) if clusters else None


def _orphaned_by(generated: Propagation, cycle: Cycle) -> Ref | None:
    """The API's default for deleting a Job leaves its policy behind, to capture the next of that name."""
    if (
        generated.owners
        or generated.deleted_at
        or not (generated.ours and generated.memory and generated.memory.uid)
    ):
        return None
    ref = _selected_by(generated)
    return ref if ref.kind == "Job" and ref not in cycle.snapshot.workloads else None


def _selected_by(generated: Propagation) -> Ref:
    selector = generated.spec["resourceSelectors"][0]
    return Ref(generated.namespace, selector["kind"], selector.get("name", ""))


def for_dropped(selected: Container[Ref], cycle: Cycle) -> list[Write]:
    """Deletes the policies of workloads that their owner no longer selects. Their pods keep running."""
    writes = []
    in_use = {presence.workload.generated_key for presence in cycle.presences if presence.selected}
    for key in sorted(cycle.snapshot.propagations.keys() - in_use):
        generated = cycle.snapshot.propagations[key]
        if job := _orphaned_by(generated, cycle):
            writes.append(Write(key, None, None, generated, job))
        owner = generated.owner and cycle.snapshot.policies.get((generated.namespace, generated.owner.name))
        if not isinstance(owner, Policy) or owner.deleted_at or _hands_off(owner) or generated.deleted_at:
            continue
        ref = _selected_by(generated)
        if ref in selected or generated.name != generated_name(ref.kind, ref.name):
            continue
        may_return = any(item.kind == ref.kind and not item.name for item in owner.spec.resource_selectors)
        if ref in cycle.snapshot.workloads or not (may_return and _must_stay(generated, ref, cycle)):
            writes.append(Write(key, owner.key, None, generated, ref))
    return writes
