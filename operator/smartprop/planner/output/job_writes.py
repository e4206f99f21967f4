"""A Job's generated policy. Its placement is written once, since any change would run the Job again."""

from collections.abc import Iterator

from smartprop.planner.constrain.decision import Case
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import Presence
from smartprop.planner.output import render
from smartprop.planner.output.writes import Write, is_staged


def for_job(case: Case, cycle: Cycle) -> Write | None:
    presence = case.presence
    weights = presence.weights or dict(+case.split)
    written = presence.has_own_policy and not cycle.settings.printed
    if written or case.untouchable or presence.holder or case.policy.spec.hands_off or len(weights) != 1:
        return None
    case.remember(uid=case.workload.uid, written_at=cycle.now, turn=case.turn)
    body = render.pinned(
        case.policy, presence.ref, weights, case.memory, suspended=is_staged(presence, weights)
    )
    return Write(case.workload.generated_key, case.policy.key, body, presence.generated, presence.ref)


def for_started_jobs(cycle: Cycle) -> Iterator[Write]:
    """Whether or not a smart policy still selects them."""
    for presence in cycle.presences:
        generated = presence.generated
        if not (generated and presence.job and presence.has_own_policy) or generated.deleted_at:
            continue
        ended = presence.memory.ended or _must_not_start_again(presence, cycle)
        # A policy starts out suspended where it follows that of an ended Job of the same name.
        staged = generated.suspended and not presence.is_scheduled(generated.weights)
        if (ended, ended or staged) != (presence.memory.ended, generated.suspended):
            memory = presence.memory.model_copy(update={"ended": ended})
            body = render.with_dispatch(generated, presence.ref, memory, suspended=ended or staged)
            yield Write(generated.key, None, body, generated, presence.ref)


def _must_not_start_again(presence: Presence, cycle: Cycle) -> bool:
    """Karmada creates a Job anew in a member that joins again, or that no longer has it."""
    clusters = cycle.snapshot.clusters
    homes = presence.generated.weights if presence.generated else {}
    return presence.has_finished or any(name not in clusters or clusters[name].deleted_at for name in homes)
