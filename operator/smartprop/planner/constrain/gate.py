"""Bounds: whether we may decide for a workload at all."""

from collections import Counter

from smartprop.api.policy import Policy
from smartprop.api.schema import MAX_REPLICAS
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.eligibility import Eligibility
from smartprop.planner.constrain.reach import is_reserved
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import WorkloadInfo


def open_case(policy: Policy, info: WorkloadInfo, eligibility: Eligibility, cycle: Cycle) -> Decision:
    decision = Decision(policy, info, eligibility, Counter(info.counts), info.record)
    decision.untouchable = _is_untouchable(decision, cycle)
    decision.frozen = any(
        [decision.untouchable, _is_held(decision), _is_overridden(decision), policy.spec.suspend]
    )
    if policy.spec.suspend and not info.weights and info.workload.replicas:
        decision.report(Reason.Suspended, "is not placed while spec.suspend is true.")
    return decision


def _is_untouchable(decision: Decision, cycle: Cycle) -> bool:
    info = decision.info
    existing = cycle.snapshot.propagations.get(decision.workload.generated_key)
    if existing and not existing.ours:
        message = (
            f"needs the name of PropagationPolicy {existing.name}, which is not smartprop's. Rename that."
        )
        decision.report(Reason.NameTaken, message)
    elif existing and existing.record is None:
        decision.report(Reason.NewerFormat, "was last planned by a later smartprop. Upgrade this one.")
    elif is_reserved(info.ref.namespace):
        decision.split, decision.unplaced = Counter(), decision.workload.replicas
    elif decision.workload.replicas > MAX_REPLICAS:
        decision.unplaced = 0 if decision.split else decision.workload.replicas
        decision.report(
            Reason.TooManyReplicas,
            f"asks for {decision.workload.replicas:,} replicas, and the limit is {MAX_REPLICAS:,}: Karmada's "
            "scheduler would do nothing else while it divided them. Lower the count.",
        )
    elif info.duplicated and not info.job and not decision.policy.spec.adopt_duplicated:
        decision.split = Counter(info.dispatched)
        decision.report(
            Reason.DuplicatedWorkload,
            f"is Duplicated: {decision.split.total()} pods run, and dividing it leaves {decision.workload.replicas}. "
            f"To keep all, delete {info.holder or 'its policy'}, then scale it to {decision.split.total()}. "
            "To accept the loss, set spec.adoptDuplicated.",
        )
    elif info.workload.deleted_at or (existing and existing.deleted_at):
        decision.report(Reason.WaitingForKarmada, "or its generated policy is being deleted.")
    else:
        return False
    return True


def _is_held(decision: Decision) -> bool:
    holder = decision.info.holder
    if not holder or decision.recommending:
        return False
    if decision.info.job:
        message = f"was dispatched by {holder}, past the queue. Narrow its selectors for the Jobs to come."
        decision.report(Reason.HeldByOtherPolicy, message)
    elif not decision.untouchable:
        decision.report(
            Reason.HeldByOtherPolicy,
            f"is held by {holder}, and Karmada's first claim stands. Delete that policy, or narrow its "
            "selectors, and smartprop takes over at the current split.",
        )
    return True


def _is_overridden(decision: Decision) -> bool:
    cause = decision.info.count_override
    if not cause or not decision.info.weights or decision.info.job:
        return False
    message = f"keeps its split, because {cause} sets its replicas in the members. Remove that to resume."
    decision.report(Reason.ReplicasOverridden, message, ("Degraded",))
    return True
