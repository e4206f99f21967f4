"""An indivisible workload's policy. Once a Job has a pod on a node, a new placement would run it again."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from smartprop.api.propagation import Division, Propagation
from smartprop.api.record import PlacementRecord, Split
from smartprop.api.schema import Json
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.jobs.take_back import has_left, may_have_run, take_back_from
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.output import render
from smartprop.planner.output.writes import Write, is_staged
from smartprop.planner.timing import after_refusal

# A toleration that tolerates nothing more. An admission rule compares its value with the Job's UID.
ONLY_FOR = "smartprop.io/only-for"
# Longer than a write takes, and than clocks differ.
_RESTORED_AFTER = 60


def for_job(decision: Decision, cycle: Cycle) -> Write | None:
    if not decision.workload.runs_to_completion:
        return for_lasting(decision, cycle)
    if not decision.info.has_own_policy:
        return first_policy(decision, cycle)
    return _taking_back(decision, decision.division.weights, cycle) if decision.division else None


def for_lasting(decision: Decision, cycle: Cycle) -> Write | None:
    info, spec = decision.info, decision.policy.spec
    division = decision.division or Division(info.weights)
    if decision.permission.untouchable or spec.hands_off or len(division.weights) != 1:
        return None
    was = info.generated.weights if info.generated else {}
    record = decision.record.with_values(uid=info.workload.uid, stateful=info.workload.stateful)
    if division.weights.keys() - info.weights.keys():
        avoid = _avoided(decision, decision.failing, cycle)
        record = record.with_values(written_at=cycle.now, turn=decision.turn, avoid=avoid)
    record = record.with_values(pinned=dict.fromkeys(sorted(spec.held_clusters), 0))
    suspended = spec.holds_all or is_staged(info, division)
    body = render.divided(
        decision.policy, info.workload, division, record, suspended=suspended, held=record.pinned
    )
    key = info.workload.generated_key
    return Write(key, decision.policy.key, body, info.generated, info.ref, was, division.weights)


def _avoided(decision: Decision, failing: Collection[str], cycle: Cycle) -> dict[str, float]:
    """Each move stops all its pods, so the wait doubles while it fails wherever it goes."""
    record = decision.record
    last_pause = max(record.avoid.values(), default=0) - record.written_at
    until = cycle.now + after_refusal(decision.policy.spec.moves).bounded(2 * last_pause)
    return dict.fromkeys((*record.avoid, *failing), until) if failing else {}


def first_policy(decision: Decision, cycle: Cycle) -> Write | None:
    info = decision.info
    weights = info.weights or dict(+decision.split)
    if decision.permission.untouchable or info.holder or decision.policy.spec.hands_off or len(weights) != 1:
        return None
    record = decision.record.with_values(uid=info.workload.uid, written_at=cycle.now, turn=decision.turn)
    # Its policy was deleted, and with it our note that the member had lost the Job.
    if info.binding and info.binding.in_placeholder and info.weights:
        reports = map(info.report, weights)
        record = record.with_values(ended=not any(each.applied or each.rejected for each in reports))
    return _pinned(decision, weights, record, suspended=record.ended or is_staged(info, Division(weights)))


def _taking_back(decision: Decision, weights: Split, cycle: Cycle) -> Write:
    (home,) = was = decision.info.weights
    record = decision.record.with_values(
        written_at=cycle.now,
        turn=decision.turn,
        avoid=_avoided(decision, was, cycle),
        taken_back=take_back_from(home, decision.info, cycle),
    )
    return replace(_pinned(decision, weights, record, suspended=True), was=was)


def _pinned(decision: Decision, weights: Split, record: PlacementRecord, *, suspended: bool) -> Write:
    info, policy = decision.info, decision.policy
    body = render.pinned(policy, info.workload, weights, record, suspended=suspended)
    body = _only_for(record.uid, body) if record.uid else body
    return Write(info.workload.generated_key, policy.key, body, info.generated, info.ref, split=weights)


def _only_for(uid: str, body: Json) -> Json:
    placement = body["spec"].get("placement", {})
    tolerations = [each for each in placement.get("clusterTolerations", ()) if each.get("key") != ONLY_FOR]
    tolerations.append({"key": ONLY_FOR, "operator": "Equal", "value": uid})
    return body | {"spec": body["spec"] | {"placement": placement | {"clusterTolerations": tolerations}}}


def for_started_jobs(cycle: Cycle) -> Iterator[Write]:
    """Whether or not a smart policy still selects them."""
    for info in cycle.infos:
        generated = info.generated
        if not (generated and info.workload.runs_to_completion) or generated.deleted_at:
            continue
        if not info.has_own_policy:
            if generated.record and generated.record.uid and info.captured and not info.weights:
                yield Write(generated.key, None, _inherited(generated, info, cycle), generated, info.ref)
            continue
        record = _followed(info, cycle)
        # A policy starts out suspended where it follows that of an ended Job of the same name.
        staged = generated.suspended and not info.is_scheduled(generated.division)
        suspended = record.ended or staged or record.taken_back is not None
        if (record, suspended) != (info.record, generated.suspended):
            body = render.with_dispatch(generated, info.workload, record, suspended=suspended)
            yield Write(generated.key, None, body, generated, info.ref)


def _inherited(generated: Propagation, info: WorkloadInfo, cycle: Cycle) -> Json | None:
    """For a policy with another UID, which the admission rule keeps from dispatching the Job.

    That of an earlier Job goes. One that was created long after we wrote it comes from a backup, like its
    Job, which may be running in that cluster.
    """
    assert generated.record is not None
    created = generated.created_at.timestamp() if generated.created_at else 0
    if created < generated.record.written_at + _RESTORED_AFTER:
        return None
    record = generated.record.with_values(uid=info.workload.uid, written_at=cycle.now)
    return _only_for(record.uid, render.with_dispatch(generated, info.workload, record, suspended=False))


def _followed(info: WorkloadInfo, cycle: Cycle) -> PlacementRecord:
    record, taken = info.record, info.record.taken_back
    if record.ended:
        return record
    if _must_not_start_again(info, cycle) or (taken and may_have_run(info, taken, cycle)):
        return record.with_values(ended=True)
    if taken and has_left(info, taken, cycle):
        return record.with_values(taken_back=None, written_at=cycle.now)
    return record


def _must_not_start_again(info: WorkloadInfo, cycle: Cycle) -> bool:
    """Karmada creates a Job anew in a member that joins again, or that no longer has it."""
    clusters = cycle.snapshot.clusters
    homes = info.generated.weights if info.generated else {}
    return info.has_finished or any(name not in clusters or clusters[name].deleted_at for name in homes)
