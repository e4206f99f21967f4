"""Finalises each policy's status, in one place. Nothing in it ages, so a quiet fleet leaves it alone."""

from collections import Counter
from itertools import chain, islice

from smartprop.api.policy import Policy, PolicyRecord
from smartprop.api.status import MAX_LISTED_WORKLOADS, Condition, ConditionType, Status, WorkloadStatus
from smartprop.planner.constrain.decision import Case
from smartprop.planner.findings import Finding, Reason, show_split, show_time
from smartprop.planner.jobs.times import history_of
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.pod_rules import unverified_rules
from smartprop.workloads.workload import Workload

_MOST_MESSAGES = 5
_MOST_SPLIT_CHARACTERS = 200


def status_of(
    policy: PolicyRecord,
    findings: list[Finding],
    cases: list[Case],
    unplanned: list[Workload],
    sources: dict[str, list[str]],
    cycle: Cycle,
) -> Status:
    findings = _by_importance(findings)
    listed = chain(
        (_unplanned_status(workload, cycle) for workload in unplanned),
        (_workload_status(case, cycle) for case in sorted(cases, key=_urgency)),
    )
    wanted = sum(
        case.split.total() if case.presence.job and not case.queue else case.workload.replicas
        for case in cases
    )
    wanted += sum(workload.replicas for workload in unplanned)
    placed = sum(_placed(case, cycle) for case in cases if case.split)
    split = show_split(sum((case.split for case in cases), Counter[str]()))
    if len(split) > _MOST_SPLIT_CHARACTERS:
        split = split[:_MOST_SPLIT_CHARACTERS].rpartition(" ")[0] + " ..."
    kinds: tuple[ConditionType, ...] = ("Ready", "Degraded", "Moving")
    return Status(
        observed_generation=policy.generation,
        conditions=[_condition(kind, policy, findings, cycle.now) for kind in kinds],
        placed=f"{placed}/{wanted}",
        split=split,
        sources=sources or None,
        job_history=history_of(policy, cases, cycle.snapshot),
        workloads=list(islice(listed, MAX_LISTED_WORKLOADS)),
    )


def _placed(case: Case, cycle: Cycle) -> int:
    """Replicas in a cluster that is not Ready may not be running. Those in a lost one count as unplaced."""
    unreachable = sum(
        count for name, count in case.split.items() if not cycle.is_ready(name) and name not in case.lost
    )
    return max(min(case.split.total(), case.workload.replicas) - case.unplaced - unreachable, 0)


def _unplanned_status(workload: Workload, cycle: Cycle) -> WorkloadStatus:
    binding = cycle.snapshot.bindings.get(workload.ref)
    return WorkloadStatus(
        kind=workload.kind,
        name=workload.name,
        replicas=workload.replicas,
        split=binding.split if binding else {},
        unplaced=0,
        reason=Reason.PlanningFailed.name,
    )


def _urgency(case: Case) -> tuple[bool, bool, int]:
    untroubled = not any("Ready" in finding.conditions for finding in case.findings)
    return case.presence.has_finished, untroubled, case.queue.place if case.queue else 0


def _by_importance(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.reason.value)


def _workload_status(case: Case, cycle: Cycle) -> WorkloadStatus:
    split = dict(sorted((+case.split).items()))
    if case.presence.job:
        split = case.presence.weights or split
    faults = [finding for finding in _by_importance(case.findings) if "Ready" in finding.conditions]
    unverified = unverified_rules(case.workload, cycle.layout, split)
    return WorkloadStatus(
        kind=case.workload.kind,
        name=case.workload.name,
        replicas=case.workload.replicas,
        split=split,
        unplaced=case.unplaced,
        reason=faults[0].reason.name if faults else _untroubled(case),
        queue=case.queue,
        profile=cycle.profiles.status(case.presence.ref),
        target=case.memory.target,
        unverified=unverified or None,
    )


def _untroubled(case: Case) -> str:
    if case.presence.has_finished:
        return "Finished"
    return "Suspended" if case.presence.job and case.presence.job.suspended else "Placed"


def _condition(kind: ConditionType, policy: PolicyRecord, findings: list[Finding], now: float) -> Condition:
    relevant = [finding for finding in findings if kind in finding.conditions]
    if relevant:
        reason, message = relevant[0].reason.name, _joined(relevant)
        holds = kind == "Degraded" or (
            kind == "Moving" and any(f.reason != Reason.MoveBlocked for f in relevant)
        )
    else:
        holds = kind == "Ready"
        reason, message = _all_well(kind, policy)
    earlier: dict[str, str] = next(
        (item for item in policy.status.get("conditions", ()) if item["type"] == kind), {}
    )
    unchanged = earlier.get("status") == str(holds)
    return Condition(
        type=kind,
        status="True" if holds else "False",
        reason=reason,
        message=message,
        observed_generation=policy.generation,
        last_transition_time=earlier["lastTransitionTime"] if unchanged else show_time(now),
    )


def _joined(findings: list[Finding]) -> str:
    more = len(findings) - _MOST_MESSAGES
    shown = " ".join(finding.message[:2000] for finding in findings[:_MOST_MESSAGES])
    return f"{shown} And {more} more." if more > 0 else shown


def _all_well(kind: ConditionType, policy: PolicyRecord) -> tuple[str, str]:
    if kind == "Degraded":
        return "Healthy", "Nothing limits planning."
    if kind == "Moving":
        return "Settled", "No running replica needs to move."
    if isinstance(policy, Policy) and policy.spec.mode == "Recommend":
        return "Recommended", "The status shows what would be done. No policy is written."
    if isinstance(policy, Policy) and policy.spec.suspend:
        return "Suspended", "The generated policies are frozen."
    return "Placed", "Karmada has the split, and every replica has room."
