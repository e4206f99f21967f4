"""An indivisible workload's policy. A Job's placement is written once: any change would run it again."""

from collections.abc import Iterator

from smartprop.api.propagation import Division
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.output import render
from smartprop.planner.output.writes import Write, is_staged
from smartprop.planner.timing import after_refusal


def for_job(decision: Decision, cycle: Cycle) -> Write | None:
    if not decision.workload.runs_to_completion:
        return for_lasting(decision, cycle)
    return None if decision.info.has_own_policy else first_policy(decision, cycle)


def for_lasting(decision: Decision, cycle: Cycle) -> Write | None:
    info, spec = decision.info, decision.policy.spec
    division = decision.division or Division(info.weights)
    if decision.permission.untouchable or spec.hands_off or len(division.weights) != 1:
        return None
    was = info.generated.weights if info.generated else {}
    record = decision.record.with_values(uid=info.workload.uid, stateful=info.workload.stateful)
    if division.weights.keys() - info.weights.keys():
        record = record.with_values(written_at=cycle.now, turn=decision.turn, avoid=_avoided(decision, cycle))
    record = record.with_values(pinned=dict.fromkeys(sorted(spec.held_clusters), 0))
    suspended = spec.holds_all or is_staged(info, division)
    body = render.divided(
        decision.policy, info.workload, division, record, suspended=suspended, held=record.pinned
    )
    key = info.workload.generated_key
    return Write(key, decision.policy.key, body, info.generated, info.ref, was, division.weights)


def _avoided(decision: Decision, cycle: Cycle) -> dict[str, float]:
    """Each move stops all its pods, so the wait doubles while it is unhealthy wherever it goes."""
    record = decision.record
    last_pause = max(record.avoid.values(), default=0) - record.written_at
    until = cycle.now + after_refusal(decision.policy.spec.moves).bounded(2 * last_pause)
    return dict.fromkeys((*record.avoid, *decision.failing), until) if decision.failing else {}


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
    body = render.pinned(
        decision.policy,
        info.workload,
        weights,
        record,
        suspended=record.ended or is_staged(info, Division(weights)),
    )
    return Write(
        decision.workload.generated_key, decision.policy.key, body, info.generated, info.ref, split=weights
    )


def for_started_jobs(cycle: Cycle) -> Iterator[Write]:
    """Whether or not a smart policy still selects them."""
    for info in cycle.infos:
        generated = info.generated
        if (
            not (generated and info.workload.runs_to_completion and info.has_own_policy)
            or generated.deleted_at
        ):
            continue
        ended = info.record.ended or _must_not_start_again(info, cycle)
        # A policy starts out suspended where it follows that of an ended Job of the same name.
        staged = generated.suspended and not info.is_scheduled(generated.division)
        if (ended, ended or staged) != (info.record.ended, generated.suspended):
            record = info.record.with_values(ended=ended)
            body = render.with_dispatch(generated, info.workload, record, suspended=ended or staged)
            yield Write(generated.key, None, body, generated, info.ref)


def _must_not_start_again(info: WorkloadInfo, cycle: Cycle) -> bool:
    """Karmada creates a Job anew in a member that joins again, or that no longer has it."""
    clusters = cycle.snapshot.clusters
    homes = info.generated.weights if info.generated else {}
    return info.has_finished or any(name not in clusters or clusters[name].deleted_at for name in homes)
