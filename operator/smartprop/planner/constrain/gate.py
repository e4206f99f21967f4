"""Bounds: whether we may decide for a workload at all."""

from collections import Counter

from smartprop.api.policy import Policy
from smartprop.api.schema import MAX_REPLICAS
from smartprop.planner.constrain.decision import Case
from smartprop.planner.constrain.eligibility import Eligibility
from smartprop.planner.constrain.reach import is_reserved
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import Presence


def open_case(policy: Policy, presence: Presence, eligibility: Eligibility, cycle: Cycle) -> Case:
    case = Case(policy, presence, eligibility, Counter(presence.counts), presence.memory)
    case.untouchable = _is_untouchable(case, cycle)
    case.frozen = any([case.untouchable, _is_held(case), _is_overridden(case), policy.spec.suspend])
    if policy.spec.suspend and not presence.weights and presence.workload.replicas:
        case.report(Reason.Suspended, "is not placed while spec.suspend is true.")
    return case


def _is_untouchable(case: Case, cycle: Cycle) -> bool:
    presence = case.presence
    existing = cycle.snapshot.propagations.get(case.workload.generated_key)
    if existing and not existing.ours:
        message = (
            f"needs the name of PropagationPolicy {existing.name}, which is not smartprop's. Rename that."
        )
        case.report(Reason.NameTaken, message)
    elif existing and existing.memory is None:
        case.report(Reason.NewerFormat, "was last planned by a later smartprop. Upgrade this one.")
    elif is_reserved(presence.ref.namespace):
        case.split, case.unplaced = Counter(), case.workload.replicas
    elif case.workload.replicas > MAX_REPLICAS:
        case.unplaced = 0 if case.split else case.workload.replicas
        case.report(
            Reason.TooManyReplicas,
            f"asks for {case.workload.replicas:,} replicas, and the limit is {MAX_REPLICAS:,}: Karmada's "
            "scheduler would do nothing else while it divided them. Lower the count.",
        )
    elif presence.duplicated and not presence.job and not case.policy.spec.adopt_duplicated:
        case.split = Counter(presence.dispatched)
        case.report(
            Reason.DuplicatedWorkload,
            f"is Duplicated: {case.split.total()} pods run, and dividing it leaves {case.workload.replicas}. "
            f"To keep all, delete {presence.holder or 'its policy'}, then scale it to {case.split.total()}. "
            "To accept the loss, set spec.adoptDuplicated.",
        )
    elif presence.workload.deleted_at or (existing and existing.deleted_at):
        case.report(Reason.WaitingForKarmada, "or its generated policy is being deleted.")
    else:
        return False
    return True


def _is_held(case: Case) -> bool:
    holder = case.presence.holder
    if not holder or case.recommending:
        return False
    if case.presence.job:
        message = f"was dispatched by {holder}, past the queue. Narrow its selectors for the Jobs to come."
        case.report(Reason.HeldByOtherPolicy, message)
    elif not case.untouchable:
        case.report(
            Reason.HeldByOtherPolicy,
            f"is held by {holder}, and Karmada's first claim stands. Delete that policy, or narrow its "
            "selectors, and smartprop takes over at the current split.",
        )
    return True


def _is_overridden(case: Case) -> bool:
    cause = case.presence.count_override
    if not cause or not case.presence.weights or case.presence.job:
        return False
    message = f"keeps its split, because {cause} sets its replicas in the members. Remove that to resume."
    case.report(Reason.ReplicasOverridden, message, ("Degraded",))
    return True
